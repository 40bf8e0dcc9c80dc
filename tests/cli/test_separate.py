"""The separating commands, from files to files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from bss_cli.io.reports.as_json import item_from_json
from bss_cli.io.results import is_complete, own_files, read_report
from tests.platforms import posix_only
from tests.recordings import contents, mixture, report, save, save_batch, save_sources, stems
from tests.voices import RATE, ROOT, voices

STORED = ROOT / "tests/stored/separation"
FILTERS = np.array([[[1.0, 0.2], [0.3, 0.1]], [[0.4, -0.1], [1.0, 0.3]]])  # a source, a mic, a tap


def test_stems_keep_rate_length_and_level_loudest_first(bss):
    audio = np.array([[0.3, 1.0], [0.6, 0.4]]) @ voices(2, 2)
    result = bss("separate-sos", save("talk.wav", audio))
    assert result.stdout == "separated/talk/source_1.wav\nseparated/talk/source_2.wav\n"
    assert "talk.wav: read 2.00 s (32000 samples), 2 channels at 16000 Hz" in result.stderr
    assert "auto chose spectral" in result.stderr
    np.testing.assert_allclose(stems("separated/talk"), [[1.0], [0.3]] * voices(2, 2)[::-1], atol=3e-3)
    info = sf.info("separated/talk/source_1.wav")
    assert (info.samplerate, info.subtype, info.format) == (RATE, "FLOAT", "WAV")


def test_the_report_says_what_ran(bss):
    bss("separate-sos", save("a.wav"), "--seed", 5, "--channel", 2)
    said = report("separated/a")
    assert (said["format"], said["input"], said["method"], said["converged"]) == (1, "a.wav", "spectral", True)
    assert (said["sample_rate"], said["channels"], said["samples"]) == (RATE, 2, 24_000)
    assert (said["options"]["seed"], said["options"]["sources"]) == (5, 2)
    assert [output["channel"] for output in said["outputs"]] == [2, 2]
    assert said["reason"] and said["cost"] and said["seconds"] > 0


def test_a_stored_report_is_still_read(bss):
    """The stored folder never changes: every later release must know it as its own."""
    folder = Path(shutil.copytree(STORED, "separated/matrix", copy_function=shutil.copy))
    stored = read_report(folder)
    for output in stored["outputs"]:
        (folder / output["file"]).write_bytes(bytes(output["bytes"]))
    assert is_complete(folder, stored)
    assert own_files(folder) == {"report.json", "source_1.wav", "source_2.wav", "source_3.wav"}
    assert [source.estimate for source in item_from_json(stored["scores"]).sources] == [
        source["estimate"] for source in stored["scores"]["sources"]
    ]
    (folder / "report.json").touch()  # a run writes it last
    bss("separate-sos", save(stored["input"]), "--resume")
    assert not (folder / "source_3.wav").exists()
    fresh = report(folder)
    assert all(type(fresh[key]) is type(stored[key]) for key in stored.keys() - {"scores"})


@pytest.mark.parametrize(
    ("encoding", "subtype", "step"), [("float32", "FLOAT", 0), ("pcm24", "PCM_24", 2**-23), ("pcm16", "PCM_16", 2**-15)]
)
@pytest.mark.parametrize("level", [1, 3e4])
def test_one_reported_gain_keeps_integers_from_clipping(bss, encoding, subtype, step, level):
    audio = level * mixture()
    result = bss("separate-sos", save("a.wav", audio), "--format", encoding)
    said, written = report("separated/a"), stems("separated/a")
    assert sf.info("separated/a/source_1.wav").subtype == subtype
    assert (said["gain"] < 1) == (level > 1 and step > 0) == ("does not clip" in result.stderr)
    rounding = 3e-7 * level * said["gain"]
    np.testing.assert_allclose(written, said["unmixing"] @ audio, rtol=0, atol=step / 2 + rounding)
    np.testing.assert_allclose(written.sum(0), said["gain"] * audio[0], rtol=0, atol=step + rounding)


def test_integers_too_coarse_for_a_faint_recording_are_noted(bss):
    assert "too faint for pcm16" in bss("separate-sos", save("a.wav", 1e-6 * mixture()), "--format", "pcm16").stderr


def test_images_sum_to_the_mixture(bss):
    bss("separate-sos", save("a.wav"), "--stems", "images")
    np.testing.assert_allclose(stems("separated/a").sum(0), mixture(), atol=1e-6)


def test_bytes_do_not_depend_on_jobs_or_on_the_batch(bss):
    save_batch("in")
    save("in/long.wav", mixture(seconds=20))
    for jobs in (1, 2):
        bss("separate-sos", "in", "-j", jobs, "-o", f"batch{jobs}")
    bss("separate-sos", "in/long.wav", "-j", 2)
    assert contents("batch1", "*.wav") == contents("batch2", "*.wav")
    assert contents("separated/long", "*.wav") == contents("batch1/long", "*.wav")


def test_a_tree_is_mirrored_whatever_its_names(bss):
    names = ["a", "a/inner", "two words/café [1].take.2", "录音/=1+1 &"]
    names += ["<b>|" + os.fsdecode(b"latin-\xe9"), "esc\x1b[2J"] if os.name == "posix" else ["100%d", "#;'"]
    for name in names:
        save(f"in/{name}.WAV")
    result = bss("separate-sos", "in", "-o", "in/out")
    assert [report(f"in/out/{name}")["input"] for name in names] == [str(Path(f"in/{name}.WAV")) for name in names]
    assert result.stderr.endswith("6 done, 0 skipped, 0 failed\n")
    assert names[-1].replace("\x1b", "\\x1b") in result.stdout
    assert "0 done, 6 skipped, 0 failed" in bss("separate-sos", "in", "-o", "in/out", "--resume").stderr


def test_a_name_of_dots_stays_in_the_output_folder(bss):
    bss("separate-sos", save("...wav", format="WAV"))
    assert Path("separated/...wav/source_1.wav").exists()


def with_nan():
    audio = mixture()
    audio[1, 20_000] = np.nan
    return audio


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "cannot be read"),
        (Path.touch, "it is empty"),
        (lambda path: path.write_text("words " * 100), "not audio"),
        (Path.mkdir, "found no audio files"),
        pytest.param(lambda path: os.mkfifo(path), "a pipe", marks=posix_only),
        (lambda path: save(path, np.zeros((2, 0))), "no samples"),
        (lambda path: save(path, with_nan()), "NaN in channel 2 at 1.250 s"),
        (lambda path: save(path, mixture()[:1]), "mono"),
        (lambda path: save(path, [[1], [-0.3]] * voices(1, 1), subtype="PCM_16"), "dual mono"),
        (lambda path: save(path, np.zeros((2, RATE))), "silent"),
        (lambda path: save(path, mixture(seconds=0.4)), "0.400 s"),
        (lambda path: save(path, np.zeros((33, 10))), "limit of 32"),
        (lambda path: save(path, rate=400_000), "limit of 384000"),
    ],
)
def test_what_cannot_be_separated_is_named_with_its_cause(bss, make, cause):
    make(Path("bad.wav"))
    error = bss("separate-sos", "bad.wav", "-q", code=1).stderr
    assert cause in error
    assert error.count("bad.wav") == error.count("\n") == 1
    assert not Path("separated").exists()


def test_one_bad_file_does_not_stop_a_batch(bss):
    save_batch("in")
    Path("in/b.wav").write_text("not audio")
    result = bss("separate-sos", "in", "missing.wav", "-q", code=1)
    assert result.stderr.endswith("2 done, 0 skipped, 2 failed:\n  in/b.wav\n  missing.wav\n")
    assert sorted(path.name for path in Path("separated").iterdir()) == ["a", "c"]


def test_a_cut_wav_is_separated_as_far_as_it_goes(bss):
    path = save("a.wav", mixture(seconds=2), subtype="PCM_16")
    os.truncate(path, 44 + 4 * RATE + 3)
    assert "read 1.00 s" in bss("separate-sos", path).stderr
    assert stems("separated/a").shape == (2, RATE)


def test_tracks_are_one_recording_padded_at_the_end(bss):
    audio = mixture()
    audio[1, -160:] = 0
    result = bss("separate-sos", "--tracks", save("host.wav", audio[:1]), save("guest.wav", audio[1:, :-160]))
    assert "guest.wav lasts 1.49 s, so it is padded at the end by 160 samples" in result.stderr
    assert report("separated/host")["tracks"] == ["host.wav", "guest.wav"]
    bss("separate-sos", save("both.wav", audio))
    assert contents("separated/host", "*.wav") == contents("separated/both", "*.wav")


def test_tracks_at_another_rate(bss):
    tracks = save("a.wav", voices(1, 1)), save("b.wav", voices(1, 1), 8000)
    bss("separate-sos", "--tracks", *tracks)
    assert report("separated/a")["sample_rate"] == 16_000


def filtered(filters):
    sources = voices(2, 1.5)
    return sum(np.array([np.convolve(s, h)[: len(s)] for h in hs]) for s, hs in zip(sources, filters, strict=True))


def test_filters_come_from_their_own_folder_or_a_parent_and_set_the_order(bss):
    for name, filters in (("a", FILTERS), ("deep/b", FILTERS[:, ::-1])):
        save(f"in/{name}.wav", filtered(filters))
        save_sources(f"filters/{name}", filters)
    save("in/c.wav")
    result = bss("separate-underdetermined", "in", "--filters", "filters", "--stems", "dry", code=1)
    assert "in/c.wav: found no audio files in filters/c or filters" in result.stderr
    for name in ("a", "deep/b"):
        assert np.std(stems(f"separated/{name}") - voices(2, 1.5)) < 0.005
    bss("separate-underdetermined", "in/a.wav", "--filters", "filters/a", "--stems", "dry", "-o", "own")
    assert contents("own/a", "*.wav") == contents("separated/a", "*.wav")


@pytest.mark.parametrize(
    ("filters", "rate", "cause"),
    [
        (FILTERS, 8000, "at 8000 Hz, but the recording is at 16000 Hz"),
        (np.ones((2, 3, 4)), RATE, "for 3 mics, but the recording has 2 channels"),
        (np.ones((17, 2, 4)), RATE, "limit of 16"),
    ],
)
def test_filters_that_do_not_fit(bss, filters, rate, cause):
    save_sources("filters", filters, rate)
    assert cause in bss("separate-underdetermined", save("a.wav"), "--filters", "filters", code=1).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("separate-sos", "at least one audio file"),
        ("separate-sos a.wav --overwrite --resume", "choose one"),
        ("separate-sos a.wav --metric gain", "--metric: says how to score, so it needs --references"),
        ("separate-sos a.wav --method panned", "belongs to separate-underdetermined"),
        ("separate-sos a.wav --frame-ms 0", "--frame-ms: 0 is under the limit"),
        ("separate-sos a.wav -j 0", "--jobs"),
        ("separate-sos --tracks" + " a.wav" * 33, "limit of 32"),
        ("separate a.wav --channels 1,1", "--channels"),
        ("separate a.wav --channels 1,2 --channel 3", "--channel"),
    ],
)
def test_wrong_usage(bss, words, cause):
    assert cause in bss(*words.split(), code=2).stderr


def test_a_config_names_paths_from_where_it_is_and_a_flag_beats_it(bss):
    save("job/a.wav")
    Path("job/run.yaml").write_text("inputs: a.wav\noutput: out\nformat: pcm16\nframe-ms: 32\nquiet: true\n")
    assert bss("separate-sos", "-c", "job/run.yaml", "--format", "pcm24").stderr == ""
    said = report("job/out/a")
    assert (said["encoding"], said["options"]["frame_ms"]) == ("pcm24", 32)
