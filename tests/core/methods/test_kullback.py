import numpy as np
import pytest

from bss_cli.core.methods.kullback import natural_gradient
from bss_cli.core.models.instantaneous.covariances import hadamard_cost
from tests.paper_scenes import by_matrix, sir
from tests.voices import voices


def windows(mixture, size=320):
    blocks = mixture.reshape(len(mixture), -1, size).swapaxes(0, 1)
    return blocks @ blocks.swapaxes(1, 2) / size


def test_the_printed_divergence_only_whitens():
    sources = voices(2)
    mixture = np.array([[1, 0.9], [-0.6, 1]]) @ sources / 0.05
    w = np.eye(2)
    for step in np.geomspace(0.02, 0.0005, 40):
        for covariance in windows(mixture):
            w -= step * (w @ covariance @ w.T - np.eye(2)) @ w
    np.testing.assert_allclose(np.cov(w @ mixture), np.eye(2), atol=0.05)
    assert sir(sources, w @ mixture).mean() < 10


def test_the_natural_gradient_agrees_with_finite_differences():
    covariances = windows(by_matrix(voices(3, 1), snr=30))
    w, direction = np.random.default_rng(0).standard_normal((2, 3, 3))
    doubled, move = hadamard_cost(covariances), 1e-6 * direction @ w
    slope = (doubled(w + move) - doubled(w - move)) / 4e-6
    assert np.vdot(natural_gradient(w, covariances), direction) == pytest.approx(slope, rel=1e-6)
