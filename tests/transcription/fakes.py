"""A recogniser that needs no model, and an interview to give it."""

from pathlib import Path

import numpy as np

from bss_cli.core.kernels.arrays import runs
from bss_cli.core.transcription.lines import Word
from bss_cli.jobs import transcribe
from tests.recordings import save
from tests.voices import RATE, voices

TURNS = {"anna": [(0, 2.2), (5.5, 7)], "ben": [(1.8, 4.5)]}


class Hearer:
    """Gives a word for each tenth of a second that holds sound."""

    languages = ("de", "en")
    text = " wörd"

    def __init__(self, *_):
        pass

    def language_of(self, passages, count):
        return ("en", 0.9) if next(passages, None) is not None else None

    def words(self, audio, language):
        sounding = audio[: len(audio) // 1600 * 1600].reshape(-1, 1600).std(1) > 0.02
        return [Word(self.text, k / 10, (k + 1) / 10) for start, stop in runs(sounding) for k in range(start, stop)]


def use_hearer(monkeypatch):
    monkeypatch.setattr(transcribe, "Whisper", Hearer)
    monkeypatch.setattr(transcribe, "require_whisper", lambda: None)


def separate_interview(bss, *words, code=0):
    """Two close mics, on which anna and ben speak at the times of `TURNS`."""
    times = np.arange(7 * RATE) / RATE
    speaking = [sum((start <= times) & (times < stop) for start, stop in turns) for turns in TURNS.values()]
    if not Path("talk.wav").exists():
        save("talk.wav", [[1, 0.2], [0.2, 1]] @ (voices(2, 7) * speaking))
    return bss("separate", "talk.wav", "--method", "bleed", "--names", "anna,ben", *words, code=code)
