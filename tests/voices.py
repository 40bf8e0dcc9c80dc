"""The sample voices as arrays, for tests to mix."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile as sf
from scipy.signal import resample_poly

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
RATE = 16_000


@cache
def _all_voices():
    return [sf.read(path)[0] for path in sorted((SAMPLES / "voices").glob("*.flac"))]


def voices(count, seconds=4.0):
    """`(count, samples)` at an RMS of 0.05. Past the number of files, the voices return at later passages."""
    files, samples = _all_voices(), int(seconds * RATE)
    rows = [np.roll(files[k % len(files)], -(k // len(files)) * 37_000) for k in range(count)]
    speech = np.array([np.resize(row, samples) for row in rows])
    return 0.05 * speech / speech.std(axis=1, keepdims=True)


def different_voices(count, seconds):
    """The same, but a voice that returns is slower or faster, so that it is plainly someone else's."""
    speeds = [(10, 12, 8, 14)[k // len(_all_voices()) % 4] for k in range(count)]
    rows = zip(voices(count, 1.3 * seconds), speeds, strict=True)
    return np.array([resample_poly(row, speed, 10)[: int(seconds * RATE)] for row, speed in rows])
