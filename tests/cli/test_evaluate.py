import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bss_cli import evaluate
from tests.scored import images, report_of, save, save_item, save_sources, spoiled
from tests.voices import voices


def column(report, key, item=0):
    return [source[key] for source in report["items"][item]["sources"]]


def test_the_table_gives_pairs_scores_means_and_the_length(bss):
    save_item("talk")
    lines = bss("evaluate", "refs", "ests", "--mixtures", "mixes").stdout.splitlines()
    assert "1.00 s at 16000 Hz, metric sources (512 taps)" in lines[0]
    assert lines[1].split() == ["reference", "estimate", "SDR", "SIR", "SAR", "SI-SDR", "SDRi", "SI-SDRi"]
    assert lines[2].split()[:2] == ["source_1.wav", "source_2.wav"]
    assert [line.split()[0] for line in lines[4:6]] == ["mean", "mixture"]


@pytest.mark.parametrize("sides", ["refs ests", "refs/talk ests/talk", "refs/talk ests", "refs ests/talk"])
def test_an_item_may_be_named_by_its_folder_or_its_parent(bss, sides):
    save_item("talk")
    report = report_of(bss, *sides.split(), "--mixtures", "mixes")
    assert [item["name"] for item in report["items"]] == ["talk"]
    assert report["mean"]["improvement"]["sdr"] > 15


def test_parents_match_at_any_depth_and_jobs_change_nothing(bss):
    for name in ("a/x", "b/x", "été [1].5"):
        save_item(name)
    save_sources("ests/extra", voices(2, 1))
    report = report_of(bss, "refs", "ests", "--mixtures", "mixes", "-j", 1)
    assert [item["name"] for item in report["items"]] == ["a/x", "b/x", "été [1].5"]
    assert report == report_of(bss, "refs", "ests", "--mixtures", "mixes", "-j", 2)
    assert "no references for the estimates in extra" in bss("evaluate", "refs", "ests", "--taps", 1).stderr
    assert len(report_of(bss, "refs", "ests/été [1].5")["items"]) == 1


def test_two_files_hold_a_channel_a_source(bss):
    references = voices(3, 1)
    save("true.wav", references)
    save("found.wav", spoiled(references)[[1, 2, 0]])
    report = report_of(bss, "true.wav", "found.wav")
    assert (report["metric"], column(report, "estimate")) == ("sources", ["channel 3", "channel 1", "channel 2"])


def test_named_stems_pair_by_name_and_the_mixture_is_no_source(bss):
    references = images(voices(2, 1))
    save_sources("musdb/song", [*references, references.sum(0)], ["drums", "vocals", "mixture"])
    save_sources("htdemucs/song", spoiled(references)[::-1], ["drums", "vocals"])
    report = report_of(bss, "musdb", "htdemucs", "--mixtures", "musdb")
    assert (report["metric"], column(report, "estimate")) == ("images", ["drums.wav", "vocals.wav"])
    assert report["mean"]["improvement"]["sdr"] < 0 < report["mean"]["isr"] + 10


@pytest.mark.parametrize("estimates", ["by_source", "by_item"])
def test_the_librimix_layout_is_read_on_either_side(bss, estimates):
    references = voices(2, 1)
    for name in ("19_26", "40_83"):
        for folder, signal in zip(("s1", "s2", "mix_clean"), (*references, references.sum(0)), strict=True):
            save(f"test/{folder}/{name}.wav", signal)
        for k, signal in enumerate(spoiled(references)[::-1], 1):
            save(f"by_source/s{k}/{name}.wav", signal)
            save(f"by_item/{name}/source_{k}.wav", signal)
    report = report_of(bss, "test", estimates, "--mixtures", "test/mix_clean")
    assert column(report, "reference", 1) == ["s1/40_83.wav", "s2/40_83.wav"]
    assert report["mean"]["improvement"]["sdr"] > 15
    assert report == report_of(bss, "test", estimates, "--mixtures", "test/mix_clean", "--layout", "by-source")


def test_by_source_takes_named_folders_when_asked(bss):
    for side in ("true", "found"):
        for name, signal in zip(("music", "speech"), voices(2, 1), strict=True):
            save(f"{side}/{name}/clip.wav", signal)
    item = report_of(bss, "true", "found", "--layout", "by-source")["items"][0]
    assert (item["name"], item["paired_by"]) == ("clip", "name")


@pytest.mark.parametrize(
    ("flags", "reported", "channels"),
    [
        ("", None, [1, 1]),
        ("--channel 2", None, [2, 2]),
        ("--channel own", None, [1, 2]),
        ("--channel 1", [3, 2], [2, 3]),
    ],
)
def test_a_multichannel_reference_counts_by_the_right_channel(bss, flags, reported, channels):
    references = images(voices(2, 1), channels=3)
    heard = references[[0, 1], np.subtract(channels, 1)]
    save_sources("refs", references)
    save_sources("ests", spoiled(heard)[::-1])
    save("mix.wav", references.sum(0))
    if reported:
        outputs = [{"file": f"source_{k}.wav", "channel": channel} for k, channel in enumerate(reported, 1)]
        Path("ests/report.json").write_text(json.dumps({"outputs": outputs}))
    report = report_of(bss, "refs", "ests", "--mixtures", "mix.wav", *flags.split())
    assert column(report, "channel") == channels
    np.testing.assert_allclose(column(report, "sir"), evaluate(heard, spoiled(heard), taps=16).sir, atol=1e-3)
    untouched = evaluate(heard[1], references.sum(0)[channels[1] - 1], taps=16)
    assert column(report, "mixture")[1]["sdr"] == pytest.approx(untouched.sdr[0], abs=1e-3)


@pytest.mark.parametrize("stereo", [False, True])
def test_a_reference_that_the_first_channel_barely_hears_counts_by_its_best(bss, stereo):
    dry = voices(2, 1)
    references = np.array([[0.2, 1], [0.05, 1]])[..., None] * dry[:, None]
    save_sources("refs", references)
    save_sources("ests", spoiled(references if stereo else dry, noise=1e-4)[::-1])
    report = report_of(bss, "refs", "ests", "--metric", "sources")
    assert column(report, "channel") == [1, 2]
    assert min(column(report, "sdr")) > 15


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: save(path, voices(1, 1), rate=8000), ["8000 Hz", "16000 Hz"]),
        (lambda path: save(path, voices(1, 0.9)), ["14400", "16000", "--trim"]),
        (lambda path: save(path, np.r_[np.ones(8000), np.full(8000, np.nan)]), ["source_2.wav", "NaN", "0.500 s"]),
        (lambda path: save(path, np.zeros(0)), ["source_2.wav has no samples"]),
        (lambda path: path.write_text("hello"), ["source_2.wav", "not audio"]),
        (lambda path: path.unlink(), ["estimates (1)", "references (2)"]),
        (lambda path: shutil.rmtree(path.parent), ["no estimates"]),
        (lambda path: path.with_name("report.json").write_text("{"), ["report.json"]),
    ],
)
def test_a_bad_item_is_named_with_its_cause_and_the_rest_are_scored(bss, damage, words):
    save_item("bad")
    save_item("good")
    damage(Path("ests/bad/source_2.wav"))
    result = bss("evaluate", "refs", "ests", "--taps", 16, "--report", "out.json", code=1)
    assert all(word in result.stderr for word in ["error: bad: ", *words]), result.stderr
    assert [len(item["sources"]) for item in json.loads(Path("out.json").read_text("utf-8"))["items"]] == [0, 2]


def test_a_file_that_was_cut_short_is_named(bss):
    save_item("talk")
    path = Path("ests/talk/source_1.wav")
    path.write_bytes(path.read_bytes()[:40_000])
    assert report_of(bss, "refs", "ests", "--trim")["items"][0]["warnings"][0].startswith(f"{path} is cut short")
    assert bss("evaluate", "refs", "ests", "--trim", "-q").stderr.startswith(
        f"warning: talk: {path.as_posix()} is cut short"
    )


def test_a_mixture_that_was_cut_short_is_named(bss):
    save("mix/talk.wav", save_item("talk").sum(0))
    path = Path("mix/talk.wav")
    path.write_bytes(path.read_bytes()[:40_000])
    shown = bss("evaluate", "refs", "ests", "--mixtures", "mix", "--trim", "-q", "--report", "a.md").stderr
    assert f"{path.as_posix()} is cut short" in shown and "is cut short" in Path("a.md").read_text("utf-8")


def test_trim_cuts_to_the_shorter_and_spares_are_listed(bss):
    references = save_item("talk")
    save("ests/talk/source_3.wav", references.sum(0)[:9000])
    report = report_of(bss, "refs", "ests", "--trim")
    assert (report["items"][0]["samples"], report["items"][0]["spare"]) == (9000, ["source_3.wav"])
    expected = evaluate(references[:, :9000], spoiled(references)[:, :9000], taps=16).sdr
    np.testing.assert_allclose(column(report, "sdr"), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("refs", 2, "ESTIMATES: is missing"),
        ("refs ests --report x.txt", 2, "must end in"),
        ("refs ests --min-sdr nan", 2, "not a number"),
        ("refs ests --tolerance 1", 2, "needs a baseline"),
        (". ests", 1, "no item is on both sides: . has mixes, refs/talk, but ests has talk"),
        ("refs nowhere", 1, "nowhere does not exist"),
        ("refs ests --mixtures refs", 1, "found no mixture"),
        ("refs ests --mixtures nowhere", 1, "nowhere does not exist"),
    ],
)
def test_mistakes_are_named(bss, words, code, message):
    save_item("talk")
    assert message in bss("evaluate", *words.split(), code=code).stderr


def test_a_config_gives_paths_relative_to_itself(bss):
    save_item("talk")
    Path("ci").mkdir()
    Path("ci/gate.yaml").write_text("references: ../refs\nestimates: ../ests\nmin-sdr: 99\nreport: [a.json, b.csv]\n")
    bss("evaluate", "-c", "ci/gate.yaml", code=3)
    bss("evaluate", "-c", "ci/gate.yaml", "--min-sdr", 0)
    assert json.loads(Path("ci/a.json").read_text("utf-8"))["gate"]["passed"]


def test_scoring_loads_no_scipy(bss):
    save_item("talk")
    command = [sys.executable, "-X", "importtime", "-m", "bss_cli", "evaluate", "refs", "ests", "--report", "x.json"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports
    assert not any(package in imports for package in ("scipy", "matplotlib", "mir_eval"))
