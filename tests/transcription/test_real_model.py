"""With a real model, in the folder that BSS_TEST_WHISPER names. `.ci/transcribe` makes one and runs these."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile as sf

from bss_cli.io.transcripts import read_transcript
from bss_cli.io.whisper import Whisper
from tests.recordings import save
from tests.voices import RATE, SAMPLES

MODEL = os.environ.get("BSS_TEST_WHISPER")
pytestmark = pytest.mark.skipif(not MODEL, reason="BSS_TEST_WHISPER names no model")

SAID = {
    "cori": "The ferry leaves at seven, unless the fog comes back. Bring a warm jacket and something to read. We "
    "should reach the island just before lunch. My cousin keeps sheep there, and she makes a very sharp cheese. You "
    "will either love it or ask for toast.",
    "john": "I fixed the old radio last night. One loose wire was causing all that buzzing. Now it picks up jazz from "
    "three hundred miles away. Next week I might try the kitchen clock, which has been wrong since June. Nobody else "
    "seems to mind.",
    "lj": "Plant the beans in a sunny corner, and water them each morning. Tomatoes need a little more patience. If "
    "the leaves turn yellow, check the soil first. By August you should have enough to share with the whole street. "
    "Save a few seeds for spring.",
}


def plain(text):
    return re.sub(r"[^a-z0-9 ]", "", text.lower())


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    """A phone's stereo AAC of three people in a room. Each starts before the last has finished."""
    import pyroomacoustics as pra

    room = pra.ShoeBox([5, 4, 2.7], fs=RATE, materials=pra.Material(0.45), max_order=12)
    for k, (name, place) in enumerate(zip(SAID, ([1.6, 2.3], [2.5, 3], [3.4, 2.3]), strict=True)):
        room.add_source([*place, 1.2], signal=sf.read(SAMPLES / f"voices/{name}.flac")[0], delay=12 * k)
    room.add_microphone_array(np.transpose([[2.43, 2, 0.8], [2.57, 2, 0.8]]))
    room.simulate()
    audio, path = room.mic_array.signals, tmp_path_factory.mktemp("phone") / "interview.m4a"
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(0.5 * audio / np.abs(audio).max(), np.float32), "fltp")
    frame.sample_rate = RATE
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", 44_100, bit_rate=192_000)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def test_an_interview_from_a_phone_becomes_a_transcript_that_meeteval_scores(bss, interview):
    bss("separate", interview)
    assert "the language is en" in bss("transcribe", "separated/interview", "--model", MODEL).stderr
    lines = read_transcript(Path("separated/interview"))
    speakers = [{line.speaker for line in lines if word in plain(line.text)} for word in ("jacket", "radio", "morning")]
    assert sorted(map(sorted, speakers)) == [["source_1"], ["source_2"], ["source_3"]]
    assert next(line.start for line in lines if "radio" in line.text) == pytest.approx(12.15, abs=0.5)

    meeteval = pytest.importorskip("meeteval")
    truth = [{"session_id": "interview", "speaker": name, "words": text} for name, text in SAID.items()]
    Path("truth.json").write_text(json.dumps(truth))
    files = "truth.json", "separated/interview/transcript.json"
    assert meeteval.wer.cpwer(*files, normalizer="lower,rm(.?!,)")["interview"].error_rate < 0.25


def test_a_stem_of_chords_and_one_of_only_leaks_get_no_words(bss):
    speech = sf.read(SAMPLES / "voices/john.flac")[0][: 12 * RATE]
    times = np.arange(len(speech)) / RATE
    chords = sum(np.sin(2 * np.pi * hertz * (1 + times // 2 / 8) * times) for hertz in (220, 277, 330))
    sources = np.array([speech, 0.05 * chords * np.exp(-(times % 2))])
    hiss = np.random.default_rng(0).normal(0, 3e-4, (3, len(speech)))
    save("show.wav", [[1, 0.1], [0.2, 1], [0.2, 0.1]] @ sources + hiss)
    bss("separate", "show.wav", "--method", "bleed")
    bss("transcribe", "separated/show", "--model", MODEL, "--language", "en")
    assert {line.speaker for line in read_transcript(Path("separated/show"))} == {"source_1"}


def test_decoding_ends_with_the_voice(monkeypatch):
    def segments():
        yield SimpleNamespace(end=2.0, words=[SimpleNamespace(word=" night.", start=1.7, end=2.0)])
        pytest.fail("the silence after the last word was decoded")

    whisper, speech = (
        Whisper(MODEL, "cpu", 1, print),
        sf.read(SAMPLES / "voices/john.flac", 2 * RATE, dtype="float32")[0],
    )
    monkeypatch.setattr(whisper._model, "transcribe", lambda *_, **__: (segments(), None))
    assert [word.text for word in whisper.words(np.pad(speech, (0, RATE)), "en")] == [" night."]


def test_a_download_is_announced_first_and_a_cached_model_needs_none(monkeypatch):
    events = []

    def download(name, local_files_only=False):
        if not local_files_only:
            events.append("downloaded")
        if "downloaded" not in events:
            raise FileNotFoundError(name)
        return MODEL

    monkeypatch.setattr("faster_whisper.download_model", download)
    for _ in range(2):
        Whisper("large-v3-turbo", "cpu", 1, events.append)
    assert events[0].startswith("downloading the model large-v3-turbo (1.6 GB)") and events[1:] == ["downloaded"]


@pytest.mark.parametrize(
    ("model", "cause"), [("smal", "small.en, small"), ("./gone", "is no folder"), ("separated", "has no model.bin")]
)
def test_a_wrong_model_is_named(bss, model, cause):
    bss("separate", SAMPLES / "mixtures/matrix.wav")
    assert cause in bss("transcribe", "separated", "--model", model, code=2).stderr
