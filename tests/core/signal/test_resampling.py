import numpy as np
import pytest

from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.resampling import Resampled

RATES = [(44_100, 16_000), (16_000, 11_025), (8_000, 48_000), (16_000, 8_000), (16_001, 16_000)]


def tone(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)[None]


@pytest.mark.parametrize(("old", "new"), RATES)
def test_a_tone_keeps_its_pitch_level_and_timing(old, new):
    hertz = 0.44 * min(old, new)
    resampled = Resampled(ArrayRecording(tone(hertz, old), old), new)
    assert resampled.samples == new
    np.testing.assert_allclose(resampled.read(0, new)[:, 2000:-2000], tone(hertz, new)[:, 2000:-2000], atol=1e-6)


def test_what_the_new_rate_cannot_hold_is_removed():
    resampled = Resampled(ArrayRecording(tone(8_050, 44_100), 44_100), 16_000)
    assert np.abs(resampled.read(2000, 14_000)).max() < 1e-6


@pytest.mark.parametrize(("old", "new"), RATES)
def test_ranges_join_without_a_seam(old, new):
    resampled = Resampled(ArrayRecording(np.random.default_rng(0).standard_normal((1, old)), old), new)
    pieces = [resampled.read(start, stop) for start, stop in [(0, 1), (1, 3333), (3333, 6333), (6333, new)]]
    np.testing.assert_allclose(np.hstack(pieces), resampled.read(0, new), atol=1e-6)
