"""What the recogniser is given, and how its words get back onto the stems' clock."""

import json

import numpy as np
import pytest

from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.turns import Turn
from bss_cli.core.transcription.lines import Line, Word, lines_of
from bss_cli.core.transcription.passages import RATE, Speech, pack
from bss_cli.io.transcripts import read_transcript, write_transcript


def noise(seconds, rng):
    return Speech(ArrayRecording(rng.normal(size=(1, seconds * RATE)), RATE))


def test_a_monologue_is_cut_in_its_pauses_and_loses_nothing(rng):
    audio = rng.normal(size=(1, 70 * RATE))
    for pause in (20, 45):
        audio[:, pause * RATE : pause * RATE + RATE // 4] *= 0.01
    passages = pack(Speech(ArrayRecording(audio, RATE)), 0, [Turn(0, 0, 70)])
    spans = np.array([span for passage in passages for span in passage.spans])
    np.testing.assert_allclose(spans / RATE, [[0, 20.1], [20.1, 45.1], [45.1, 70]], atol=0.06)
    assert list(spans[1:, 0]) == list(spans[:-1, 1])


def test_short_turns_share_passages_that_fit_the_model(rng):
    turns = [Turn(k % 2, 1.5 * k, 1.5 * k + 1) for k in range(1, 80)]
    passages = pack(noise(120, rng), 1, turns)
    assert [len(passage.spans) for passage in passages] == [16, 16, 8]
    assert max(len(passage.audio()) for passage in passages) <= 30 * RATE


def test_a_faint_stem_at_another_rate_is_heard_by_its_loudest_channel():
    tone = np.sin(2 * np.pi * 440 * np.arange(2 * 44_100) / 44_100)
    (passage,) = pack(Speech(ArrayRecording(np.outer([0, 1e-4, -1e-4], tone), 44_100)), 0, [Turn(0, 0, 2)])
    audio = passage.audio()
    assert audio.std() == pytest.approx(0.05, rel=0.01)
    assert np.abs(np.fft.rfft(audio[:RATE])).argmax() == 440


def test_words_return_to_their_turns_even_if_they_take_in_the_pause(rng):
    (passage,) = pack(noise(100, rng), 0, [Turn(0, 10, 11), Turn(0, 90, 92)])
    words = [Word(" Yes", 0.2, 1.2), Word(" Later", 1.2, 2.2), Word(" on.", 2.2, 3.9), Word(" ...", 3.9, 4)]
    assert list(lines_of(passage, words, "a")) == [Line("a", 10, 11, "Yes"), Line("a", 89.8, 92.1, "Later on. ...")]
    assert not list(lines_of(passage, words[-1:], "a"))


def test_a_long_turn_becomes_subtitles_at_its_sentences_and_commas(rng):
    said = [
        "Yes. We met on Monday.",
        "After a very long and rather tiring day at the harbour,",
        "everyone agreed to put the whole question off.",
    ]
    (passage,) = pack(noise(10, rng), 0, [Turn(0, 0, 10)])
    words = [Word(f" {text}", k / 4, (k + 1) / 4) for k, text in enumerate(" ".join(said).split())]
    assert [line.text for line in lines_of(passage, words, "a")] == said


def test_the_three_formats(tmp_path):
    lines = [Line("Zoë", 3599.5, 3602, "Well."), Line("Zoë", 3602.25, 3605, "And so"), Line("Bo", 3604, 3604.5, "Mm.")]
    write_transcript(tmp_path, lines, "talk")
    assert (tmp_path / "transcript.txt").read_text("utf-8") == "[59:59] Zoë: Well. And so\n\n[1:00:04] Bo: Mm.\n"
    assert (tmp_path / "transcript.srt").read_text("utf-8").split("\n\n")[:2] == [
        "1\n00:59:59,500 --> 01:00:02,000\nZoë: Well.",
        "2\n01:00:02,250 --> 01:00:05,000\nZoë: And so",
    ]
    last = {"session_id": "talk", "speaker": "Bo", "start_time": 3604, "end_time": 3604.5, "words": "Mm."}
    assert json.loads((tmp_path / "transcript.json").read_bytes())[-1] == last
    assert read_transcript(tmp_path) == lines


def test_a_sentence_stays_whole_through_another_speakers_word(tmp_path):
    said = [
        ("a", 0, 2, "We went"),
        ("b", 1.5, 2, "Mm."),
        ("a", 2.2, 4, "home."),
        ("b", 4, 5, "Why?"),
        ("a", 4.5, 6, "Rain."),
    ]
    write_transcript(tmp_path, [Line(*line) for line in said], "talk")
    paragraphs = (tmp_path / "transcript.txt").read_text().strip().split("\n\n")
    assert paragraphs == ["[0:00] a: We went home.", "[0:01] b: Mm. Why?", "[0:04] a: Rain."]
