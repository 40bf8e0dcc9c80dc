from itertools import pairwise
from math import inf

import numpy as np
import pytest

from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.warping import Piece, TimeMap, Warped

KNOTS = np.linspace(0, 1, 6)
WANDERING = TimeMap(KNOTS, 0.0123 + KNOTS * (1 + 500e-6) + 5e-6 * np.sin(3 * KNOTS))


def noise(rate, channels=1):
    return ArrayRecording(np.random.default_rng(0).standard_normal((channels, rate)), rate)


@pytest.mark.parametrize(("old", "new"), [(48_000, 48_000), (44_100, 48_000), (8_000, 48_000), (44_100, 8_000)])
@pytest.mark.parametrize("share", [0.02, 0.45])
def test_a_tone_follows_the_map_to_60_db(old, new, share):
    turns = 2 * np.pi * share * min(old, new)
    warped = Warped(ArrayRecording(np.sin(turns * np.arange(old) / old)[None], old), WANDERING, new)
    start, stop = new // 10, new - new // 10
    expected = np.sin(turns * np.interp(np.arange(start, stop) / new, KNOTS, WANDERING.positions))
    assert np.std(warped.read(start, stop)[0] - expected) < 1e-3 * np.std(expected)


def test_what_the_new_rate_cannot_hold_is_removed():
    tone = ArrayRecording(np.sin(2 * np.pi * 4_020 * np.arange(48_000) / 48_000)[None], 48_000)
    assert np.abs(Warped(tone, TimeMap.linear(), 8_000).read(1000, 7000)).max() < 2e-4


def test_ranges_join_without_a_seam():
    broken = TimeMap(KNOTS, WANDERING.positions, (Piece(-inf, 0.3), Piece(0.35, inf, -0.05)))
    warped = Warped(noise(44_100, 2), broken, 48_000)
    edges = [0, 1, 3333, 14_400, 14_401, 16_000, 40_000, warped.samples]
    pieces = [warped.read(start, stop) for start, stop in pairwise(edges)]
    np.testing.assert_allclose(np.hstack(pieces), warped.read(0, warped.samples), atol=3e-6)


def test_whole_samples_are_copied_and_a_gap_is_silent():
    recording = noise(1000)
    pieces = (Piece(-inf, 0.5), Piece(0.6, inf, -0.1))
    warped = Warped(recording, TimeMap(KNOTS, KNOTS, pieces).delayed(0.02), 1000)
    expected = np.hstack([recording.read(-20, 500), np.zeros((1, 100)), recording.read(500, 1000)])
    np.testing.assert_array_equal(warped.read(0, warped.samples), expected)
