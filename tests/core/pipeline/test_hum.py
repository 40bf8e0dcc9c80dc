"""Mains hum goes to the noise stem."""

import numpy as np
import pytest
from scipy.signal import resample_poly

from bss_cli.core.models.hum import Hum, find_mains
from bss_cli.core.signal.recording import ArrayRecording
from scripts import synthetic_sounds
from tests.draws import close
from tests.scenes import room, snr, track_snr
from tests.voices import RATE, voices


def planted(hertz, seconds, rate=RATE):
    """At unit variance, with a frequency that wanders as a grid's does."""
    time, harmonics = np.arange(seconds * rate) / rate, np.arange(1, 9)[:, None]
    hum = np.sum(np.sin(harmonics * (2 * np.pi * hertz * time + 0.3 * np.sin(time / 4) + harmonics)) / harmonics, 0)
    return hum / hum.std()


@pytest.mark.parametrize(("hertz", "rate"), [(50, RATE), (60.03, RATE), (49.95, 11_025)])
def test_hum_is_fitted_under_speech_and_not_in_digital_silence(hertz, rate):
    hum = 0.2 * planted(hertz, 16, rate) * np.array([[1], [-0.5]])
    audio = 20 * resample_poly(voices(2, 16), rate, RATE, axis=1) + hum
    audio[1, : 2 * rate] = hum[1, : 2 * rate] = 0
    recording = ArrayRecording(audio, rate)
    fitted = Hum(recording, find_mains(recording))
    found = fitted.read(0, recording.samples)
    assert track_snr(hum, found).min() > 15
    assert not found[1, : 2 * rate].any()
    close(fitted.read(63_000, 70_000), found[:, 63_000:70_000])


@pytest.mark.parametrize("seed", range(4))
def test_speech_and_music_have_no_hum(seed):
    music = synthetic_sounds.instrument(np.random.default_rng(seed), 8 * RATE)
    for audio in music[None], voices(4, 8)[[seed]]:
        assert find_mains(ArrayRecording(audio / audio.std(), RATE)) is None


def test_hum_goes_to_the_noise_stem_and_the_stems_still_sum_to_the_recording():
    scene = room(seconds=10)
    hum = 0.2 * scene.mixture.std() * planted(50, 10)
    result = scene.separate("full-rank", scene.mixture + hum)
    assert abs(result.stems.sum(0) @ hum) < 0.1 * (hum @ hum)
    assert snr(scene.references, result.stems).mean() > scene.score("full-rank") - 2
    close(result.stems.sum(0) + result.noise, scene.mixture[0] + hum, atol=1e-5)
    assert scene.separate("full-rank", scene.mixture + hum, noise=False).noise is None
