"""The index shows what is in the output folder now."""

from pathlib import Path

from tests.recordings import mixture, save


def test_the_index_follows_each_later_run(bss):
    for name in "ab":
        save(f"in/day/{name}.wav", mixture(seconds=0.6))
    Path("in/b&d.wav").write_text("not audio")
    index = Path("separated/index.html")
    bss("separate-sos", "in", "--html", code=1)
    assert "day/a/report.html" in index.read_text("utf-8") and ">jacobi<" not in index.read_text("utf-8")

    bss("separate-sos", "in/day/a.wav", "-o", "separated/day", "--overwrite", "--html", "--method", "jacobi")
    assert ">jacobi<" in index.read_text("utf-8")
    assert "b&amp;d.wav: not audio" in index.read_text("utf-8")

    bss("separate-sos", "in/day/b.wav", "-o", "separated/day", "--overwrite")
    assert "day/a/report.html" in index.read_text("utf-8") and "day/b/" not in index.read_text("utf-8")

    save("in/b&d.wav")
    bss("separate-sos", "in", "--overwrite")
    assert sorted(path.name for path in Path("separated").iterdir()) == ["b&d", "day"]
