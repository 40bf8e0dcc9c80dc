"""Conversations of any length, from a folder with a file per talker."""

import numpy as np
import soundfile as sf
from scipy.signal import resample_poly

from tests.voices import RATE


def load_speech(folder):
    clips = [
        sf.read(path, always_2d=True) for path in sorted(folder.iterdir()) if path.suffix in (".flac", ".ogg", ".wav")
    ]
    speech = [resample_poly(clip[:, 0], RATE, rate) for clip, rate in clips]
    return [0.05 * clip / clip.std() for clip in speech]


def write_talk(speech, talkers, seconds):
    """A dry file per talker: turns of 2 to 6 s that overlap a little. A shorter talk is the start of a longer one."""
    random, samples = np.random.default_rng(0), int(seconds * RATE)
    talk, start, talker = np.zeros((talkers, samples), np.float32), 0, 0
    while start < samples:
        voice, length = speech[talker % len(speech)], int(random.uniform(2, 6) * RATE)
        turn = np.take(voice, random.integers(len(voice)) + np.arange(length), mode="wrap")
        turn *= np.minimum(np.hanning(length) * 1000, 1) * random.uniform(0.6, 1)
        talk[talker, start : start + length] += turn[: samples - start]
        start += length - int(random.uniform(0, 1) * RATE)
        talker = (talker + (1 if start < 20 * RATE else random.integers(1, talkers))) % talkers
    for number, dry in enumerate(talk):
        sf.write(f"dry{number}.wav", dry, RATE, "FLOAT")
    return " ".join(f"dry{number}.wav" for number in range(talkers))
