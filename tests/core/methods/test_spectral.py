import numpy as np

from tests.paper_scenes import at_first_mic, blind, by_matrix, fitted, sir
from tests.voices import RATE, voices


def worst_sir(sources, **mixing):
    problem = blind(by_matrix(sources, **mixing), len(sources))
    fit = fitted("spectral", problem)
    assert fit.converged and fit.iterations < 30
    return sir(sources, at_first_mic(fit, problem)).min()


def test_sensor_noise_does_not_pull_on_the_matrix():
    assert worst_sir(voices(3, 10), snr=20) > 60


def test_a_steady_hiss_from_one_place_is_a_source():
    hiss = 0.05 * np.random.default_rng(1).standard_normal((1, 4 * RATE))
    assert worst_sir(np.vstack([voices(1), hiss])) > 60


def test_steady_tones_are_told_apart_by_their_spectra():
    assert worst_sir(np.sin(2 * np.pi * np.outer([440, 1000], np.arange(RATE) / RATE))) > 110
