"""`bss transcribe` with a stand-in for the model, and what later runs do to a transcript."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bss_cli.io import whisper
from bss_cli.io.transcripts import read_transcript
from bss_cli.jobs import transcribe
from tests.recordings import contents, report, save
from tests.transcription.fakes import TURNS, Hearer, separate_interview, use_hearer
from tests.voices import RATE, voices

RESULT = Path("separated/talk")
TEXT = RESULT / "transcript.txt"


@pytest.fixture(autouse=True)
def interview(bss, monkeypatch):
    use_hearer(monkeypatch)
    separate_interview(bss)


def assert_in_turns(lines, turns):
    """Each line lies in a turn, and the lines fill most of each turn."""
    inside = [
        [line for line in lines if start - 0.25 <= line.start and line.stop <= stop + 0.25] for start, stop in turns
    ]
    assert sum(map(len, inside)) == len(lines)
    for own, (start, stop) in zip(inside, turns, strict=True):
        assert sum(line.stop - line.start for line in own) > 0.5 * (stop - start)


def test_each_speaker_has_lines_in_their_own_turns_even_where_they_overlap(bss):
    run = bss("transcribe", RESULT)
    assert list(map(Path, run.stdout.split())) == [RESULT / f"transcript.{kind}" for kind in ("txt", "srt", "json")]
    lines = read_transcript(RESULT)
    assert [line.start for line in lines] == sorted(line.start for line in lines)
    for name, turns in TURNS.items():
        assert_in_turns([line for line in lines if line.speaker == name], turns)
    assert report(RESULT)["transcript"]["language"] == "en"


def test_stems_without_turns_are_transcribed_where_they_speak(bss):
    audio = voices(2, 6)
    audio[0, 2 * RATE :] = 0
    bss("separate", save("mix.wav", 1e-3 * ([[1, 0.5], [0.4, 1]] @ audio)), "--method", "spectral", "-n", 2)
    bss("transcribe", "separated/mix")
    lines = read_transcript(Path("separated/mix"))
    always = lines[-1].speaker
    assert_in_turns([line for line in lines if line.speaker == always], [(0, 6)])
    assert_in_turns([line for line in lines if line.speaker != always], [(0, 2)])


def test_a_parent_is_searched_and_one_failure_stops_nothing(bss):
    for name in ("a", "deep/b"):
        shutil.copytree(RESULT, f"separated/{name}", copy_function=shutil.copyfile)
    Path("separated/a/ben.wav").rename("separated/a/Benjamin.wav")
    run = bss("transcribe", "separated", RESULT, code=1)
    assert "ben.wav is missing" in run.stderr and "2 done, 0 skipped, 1 failed" in run.stderr
    assert Path("separated/deep/b/transcript.srt").exists()


def test_resume_skips_what_stands_without_the_model_and_redoes_the_rest(bss, monkeypatch):
    bss("transcribe", "separated")
    assert "already a transcript" in bss("transcribe", "separated", code=2).stderr
    with monkeypatch.context() as patch:
        patch.setattr(transcribe, "Whisper", None)
        assert "skipped" in bss("transcribe", "separated", "--resume", "--language", "en-GB").stderr
    for words in (["--language", "de"], ["--model", "small"]):
        assert "skipped" not in bss("transcribe", "separated", "--resume", *words).stderr
    TEXT.unlink()
    bss("transcribe", "separated", "--resume", "--model", "small")
    assert TEXT.exists()
    save(RESULT / "ben.wav", voices(1, 7))
    assert "skipped" not in bss("transcribe", "separated", "--resume", "--model", "small").stderr
    assert not list(RESULT.glob("*earlier*"))


@pytest.mark.parametrize("ours", [True, False], ids=["edited", "the user's own"])
def test_an_edited_transcript_is_never_lost(bss, ours):
    if ours:
        bss("transcribe", RESULT)
    TEXT.write_text("mine")
    before = contents(RESULT)
    bss("transcribe", RESULT, "--resume", code=0 if ours else 2)
    assert "you have changed transcript.txt" in bss("transcribe", RESULT, "--resume", "--model", "x", code=2).stderr
    assert contents(RESULT) == before
    for number, text in enumerate(["mine", "mine again"], 1):
        TEXT.write_text(text)
        assert f"transcript-earlier-{number}.txt" in bss("transcribe", RESULT, "--overwrite").stderr
    assert contents(RESULT, "*earlier*.txt") == {
        "transcript-earlier-1.txt": b"mine",
        "transcript-earlier-2.txt": b"mine again",
    }
    assert "anna: wörd" in TEXT.read_text("utf-8")


def test_an_edit_during_the_run_is_kept(bss, monkeypatch):
    bss("transcribe", RESULT)
    monkeypatch.setattr(Hearer, "words", lambda *_: TEXT.write_text("mine") and [])
    bss("transcribe", RESULT, "--resume", "--model", "x", code=2)
    assert TEXT.read_text() == "mine"


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
@pytest.mark.parametrize("hidden_files", ["kept", "lost"])
def test_new_stems_set_the_transcript_aside(bss, flag, hidden_files):
    bss("transcribe", RESULT)
    before = contents(RESULT, "transcript.*")
    separate_interview(bss, "--resume")
    assert contents(RESULT, "transcript*") == before
    if hidden_files == "lost":
        (RESULT / ".bss-results").unlink()
    assert "transcript-earlier-1.txt" in separate_interview(bss, flag, "--format", "flac").stderr
    separate_interview(bss, "--overwrite")
    assert contents(RESULT, "transcript*") == {name.replace(".", "-earlier-1."): text for name, text in before.items()}
    assert "transcript" not in report(RESULT)
    bss("transcribe", RESULT)


def test_an_edited_transcript_stops_resume_from_redoing_the_stems(bss):
    bss("transcribe", RESULT)
    TEXT.write_text("mine")
    assert "transcript.txt" in separate_interview(bss, "--resume", "--format", "flac", code=2).stderr
    separate_interview(bss, "--overwrite")
    assert (RESULT / "transcript-earlier-1.txt").read_text() == "mine"


def test_edited_turns_and_an_empty_transcript_get_a_warning(bss, monkeypatch):
    (RESULT / "turns.txt").write_text("0\t1\tAnna\n")
    monkeypatch.setattr(Hearer, "words", lambda *_: [])
    warnings = bss("transcribe", RESULT, "-q").stderr
    assert "with --turns" in warnings and "no speech was found" in warnings
    assert read_transcript(RESULT) == []


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ([], 2, "give at least one folder"),
        (["talk.wav"], 1, "separate a recording first"),
        (["nowhere"], 1, "no such folder"),
        ([RESULT, "--language", "German"], 2, "--language: 'german' is not a code that this model knows: de, en"),
        ([RESULT, "--resume", "--overwrite"], 2, "choose one"),
    ],
)
def test_mistakes_are_named(bss, words, code, cause):
    assert cause in bss("transcribe", *words, code=code).stderr
    assert not TEXT.exists()


def test_a_missing_extra_is_named(bss, monkeypatch):
    monkeypatch.setattr(transcribe, "require_whisper", whisper.require_whisper)
    monkeypatch.setattr(whisper, "find_spec", lambda package: None)
    assert "[transcribe]" in bss("transcribe", RESULT, code=2).stderr


def test_separating_loads_nothing_of_transcription():
    code = "import sys, bss_cli.cli.batch; print([m for m in sys.modules if 'transcri' in m or 'whisper' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
