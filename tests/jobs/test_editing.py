"""From an editor's files to stems that drop back in: parts, names, FLAC, time references and dual mono."""

import os
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile as sf

from bss_cli.io.audio import AudioFile, AudioWriter
from bss_cli.jobs.fingerprint import contents_of, fingerprint
from bss_cli.jobs.inputs import Inputs
from bss_cli.options.declare import seconds
from bss_cli.options.methods import SOS
from bss_cli.options.separate_files import check_options
from tests.recordings import contents, mixture, report, save, save_sources, stems
from tests.voices import RATE, voices

MATRIX = ["-n", 2, "--method", "jacobi"]
CLOSE = np.array([[1, 0.1], [0.1, 1]]) @ voices(2, 1.5)


def written(folder):
    return [output["file"] for output in report(folder)["outputs"]]


@pytest.mark.parametrize(("typed", "value"), [("90", 90), (1.5, 1.5), ("90:30", 5430), ("1:02:03.5", 3723.5)])
def test_times_as_people_write_them(typed, value):
    assert seconds(typed) == value


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        *(("--start", time, "is not a time") for time in ("1:75", "1:60:00", "0:01:02:03")),
        ("--start", "-1", "under the limit"),
        ("--duration", "0", "too short"),
        *(("--names", names, "reserved") for names in ("a,Noise", "turns", "source_2")),
        *(("--names", names, "cannot be the name") for names in ("../a,b", "a, ,b", "nul", ".a")),
        ("--names", "Anna,anna.wav", "twice"),
        ("--names", "tracks", "needs --tracks"),
    ],
)
def test_mistakes_are_refused_before_any_work(bss, flag, value, cause):
    assert cause in bss("separate", "a.wav", flag, value, code=2).stderr


def test_a_part_gives_the_stems_scores_and_page_of_a_file_cut_to_it(bss):
    for name, part in (("whole", slice(None)), ("cut", slice(RATE // 2, 3 * RATE // 2))):
        save(f"{name}.wav", mixture(seconds=2)[:, part])
        save_sources(f"true/{name}", voices(2, 2)[:, part])
    Path("c.yaml").write_text("start: 0:00.5\nduration: 1")
    bss("separate", "whole.wav", "-c", "c.yaml", "--references", "true", "--html", *MATRIX)
    bss("separate", "cut.wav", "--references", "true", "--html", *MATRIX)
    names = ("whole", "cut")
    np.testing.assert_array_equal(stems("separated/whole"), stems("separated/cut"))
    assert report("separated/whole")["scores"]["sources"] == report("separated/cut")["scores"]["sources"]
    heard = [re.findall("data:audio[^ ]*", Path(f"separated/{name}/report.html").read_text("utf-8")) for name in names]
    assert len(heard[0]) == 3 and heard[0] == heard[1]
    assert "lasts 1.00 s" in bss("separate", "cut.wav", "--start", 1, "--overwrite", code=1).stderr


@pytest.mark.parametrize("encoding", ["float32", "pcm24"])
def test_the_time_reference_is_kept_and_moved_by_start(bss, encoding):
    with AudioWriter(Path("a.wav"), RATE, *mixture().shape, time_reference=576_000_000) as writer:
        writer.write(mixture())
    bss("separate", "a.wav", "--start", 0.25, "--format", encoding, *MATRIX)
    for name in written("separated/a"):
        with AudioFile(Path("separated/a", name)) as stem:
            assert stem.time_reference == 576_000_000 + RATE // 4


def test_named_flac_stems_are_scored_drawn_resumed_and_replaced(bss):
    words = ["separate", save("a.wav"), *MATRIX, "--names", "Anna Lee,1", "--format", "flac", "--resume"]
    bss(*words, "--html")
    assert written("separated/a") == ["Anna Lee.flac", "1.flac"]
    info, flac = sf.info("separated/a/1.flac"), stems("separated/a") / report("separated/a")["gain"]
    assert (info.format, info.subtype) == ("FLAC", "PCM_24")
    assert "Anna Lee.flac" in Path("separated/a/report.html").read_text("utf-8")
    assert "skipped" in bss(*words).stderr
    save_sources("true/a", voices(2, 1.5))
    assert "Anna Lee.flac" in bss("evaluate", "true", "separated", "--min-sdr", 15).stdout
    bss("separate", "a.wav", *MATRIX, "--resume")
    assert contents("separated/a").keys() == {".bss-results", "report.json", "source_1.wav", "source_2.wav"}
    np.testing.assert_allclose(flac, stems("separated/a"), atol=1e-6)


@pytest.mark.parametrize(("names", "files"), [("x", ["x.wav", "source_2.wav"]), ("x,y,z", ["x.wav", "y.wav"])])
def test_another_number_of_names_loses_no_stem_and_warns(bss, names, files):
    shown = bss("separate", save("a.wav"), *MATRIX, "--names", names, "-q").stderr
    assert written("separated/a") == files
    assert shown == f"warning: a.wav: {report('separated/a')['warnings'][0]}\n"


@pytest.mark.parametrize(("name", "subtype"), [("anna.wav", "PCM_16"), ("anna.ogg", "OPUS")])
def test_a_dual_mono_file_is_one_track_and_names_its_stem(bss, name, subtype):
    tracks = [save("noise.wav", CLOSE[:1]), save(name, np.array([[0.6], [1]]) * CLOSE[1], subtype=subtype)]
    run = bss("separate", "--tracks", *tracks, "--names", "tracks", "--method", "bleed")
    assert "counts as one track" in run.stderr
    assert written("separated/noise") == ["noise (channel 1).wav", "anna.wav"]
    assert np.corrcoef(stems("separated/noise")[1], voices(2, 1.5)[1])[0, 1] > 0.95


def test_tracks_are_aligned_before_a_part_is_cut_and_an_earlier_one_moves_the_time_reference(bss):
    host, guest = np.array([[1, 0.2], [0.2, 1]]) @ voices(2, 6)
    with AudioWriter(Path("host.wav"), RATE, 1, 5 * RATE, time_reference=100 * RATE) as writer:
        writer.write(host[None, RATE:])
    words = ["separate", "--tracks", "host.wav", save("guest.wav", guest), "--start", 2, "--resume", *MATRIX]
    assert "guest.wav: starts 1.000 s earlier" in bss(*words).stderr
    first, second = report("separated/host")["alignment"]
    unmoved = {"offset_seconds": 0, "ppm": 0, "gaps": [], "matched": True, "inverted": False, "continues": None}
    assert first == {"file": "host.wav", **unmoved}
    assert (second["file"], second["offset_seconds"]) == ("guest.wav", pytest.approx(-1, abs=1e-4))
    np.testing.assert_allclose(stems("separated/host").sum(0)[: 3 * RATE], host[2 * RATE : 5 * RATE], atol=0.02)
    with AudioFile(Path("separated/host/source_1.wav")) as stem:
        assert stem.time_reference == pytest.approx(101 * RATE, abs=1)
    assert "skipped" in bss(*words).stderr
    assert "padded at the end" in bss(*words, "--no-sync").stderr
    assert report("separated/host")["alignment"] is None


def test_a_stereo_track_keeps_its_channels(bss):
    bss("separate", "--tracks", save("a.wav", mixture(3)[:2]), save("b.wav", mixture(3)[2:]), *MATRIX)
    assert report("separated/a")["channels"] == 3


def test_new_options_at_their_defaults_keep_the_fingerprint_of_format_1(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"audio")
    files, request = check_options(SOS, {"inputs": ["a.wav"], "start": 0})
    inputs = Inputs([tmp_path / "a.wav"], [], [], [])
    read = SimpleNamespace(timeline=SimpleNamespace(moved=False, groups=[(0, 1)]), files=[SimpleNamespace(stream=1)])
    assert fingerprint(contents_of(inputs), request, files, read, None)[:16] == "fe3b362c7cf9b1d1"


def test_the_closing_count_tells_of_damage_and_of_files_passed_over(bss):
    os.truncate(save("in/a.wav"), 150_000)
    save("in/b.wav")
    Path("in/notes.txt").touch()
    shown = bss("separate", "in", *MATRIX, "-q").stderr
    assert shown.startswith("warning: in/a.wav: a.wav is cut short at 1.17 s")
    assert shown.endswith("2 done, 0 skipped, 0 failed, 1 with warnings; passed over 1 file (1 .txt):\n  in/a.wav\n")


@pytest.mark.parametrize("inputs", [["test"], ["test/x/mixture.wav", "test/y/mixture.wav"], ["test/x", "test/y"]])
def test_a_data_sets_mixtures_are_named_after_their_folders(bss, inputs):
    for name in "xy":
        save(f"test/{name}/mixture.wav")
        save_sources(f"test/{name}", voices(2, 1.5))
    bss("separate", *inputs, *MATRIX, "--references", "test")
    assert sorted(contents("separated", "report.json")) == ["x/report.json", "y/report.json"]


@pytest.mark.parametrize("pattern", ["true/s{}/a.wav", "true/a_s{}.wav"])
def test_references_in_the_layouts_of_data_sets(bss, pattern):
    for number, voice in enumerate(voices(2, 1.5), 1):
        save(pattern.format(number), voice)
    bss("separate", save("a.wav"), *MATRIX, "--references", "true")
    assert [source["sdr"] > 15 for source in report("separated/a")["scores"]["sources"]] == [True, True]


def test_separate_sos_offers_no_dry_stems(bss):
    assert "mic|images " in bss("separate-sos", "-h").stdout


def test_images_of_chosen_tracks_are_named_after_those_tracks(bss):
    tracks = [save(f"{name}.wav", mic[None]) for name, mic in zip("abc", [CLOSE.sum(0), *CLOSE], strict=True)]
    chosen = ["--channels", "3,2", "--stems", "images", "--names", "tracks", "--method", "bleed"]
    shown = bss("separate", "--tracks", *tracks, "--no-sync", *chosen).stderr
    assert [output["file"] for output in report("separated/a")["outputs"]] == ["b.wav", "c.wav"]
    assert stems("separated/a").std(-1).argmax(1).tolist() == [1, 2]
    assert "the images are silent on the channels that --channels leaves out" in shown
