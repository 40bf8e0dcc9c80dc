import tracemalloc

import numpy as np
import pytest
from scipy.linalg import convolution_matrix
from scipy.signal import resample

from bss_cli.core.scoring import correlations as summing
from bss_cli.core.scoring import projection
from bss_cli.core.scoring.correlations import correlate
from bss_cli.core.scoring.projection import projected_energy, projection_filters
from bss_cli.core.signal.recording import ArrayRecording, Recording
from tests.scored import images
from tests.voices import voices

SAMPLES, TAPS, LOADING = 4000, 64, 1e-13


def plain_residual(references, estimates):
    """What least squares on the delayed references leaves of each estimate, by QR and with no correlations."""
    delayed = np.hstack([convolution_matrix(x / np.linalg.norm(x), TAPS) for x in references])
    unknowns = delayed.shape[1]
    loaded = np.vstack([delayed, LOADING**0.5 * np.eye(unknowns)])
    triangle = np.linalg.qr(np.hstack([loaded, np.pad(estimates, ((0, 0), (0, TAPS - 1 + unknowns))).T]), mode="r")
    return np.sum(triangle[unknowns:, unknowns:] ** 2, axis=0)


def references_of(kind):
    speech = voices(2, 1)[:, 8000 : 8000 + SAMPLES]
    fade = np.hanning(SAMPLES)
    narrow = resample(speech[:, ::3], SAMPLES, axis=1) * fade
    return {
        "speech": speech,
        "empty top band": narrow,
        "panned": np.vstack([0.3 * speech, 0.8 * speech]).astype(np.float32).astype(float),
        "anti-phase": np.vstack([speech, -speech]),
        "filtered images": images(narrow).reshape(4, -1),
        "sines": np.sin(np.outer([0.1, 0.37], np.arange(SAMPLES))) * fade,
    }[kind]


@pytest.mark.parametrize("kind", ["speech", "empty top band", "panned", "anti-phase", "filtered images", "sines"])
def test_the_recursion_agrees_with_least_squares_down_to_the_ceiling(kind):
    references = references_of(kind)
    noise = np.random.default_rng(0).standard_normal(SAMPLES) * references[0].std()
    estimates = references[0] + 0.3 * references[1] + np.outer([1, 1e-2, 1e-5], noise)
    correlations, energy = correlate(ArrayRecording(np.vstack([references, estimates]), 1), len(references), TAPS)
    residual = energy[len(references) :] - projected_energy(correlations[None])[0]
    assert 10 * np.log10(residual / plain_residual(references, estimates)) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("kind", ["speech", "empty top band", "panned", "filtered images", "sines"])
@pytest.mark.parametrize("rows", [1, None])
def test_doubling_agrees_with_single_steps_down_to_the_ceiling(kind, rows, monkeypatch):
    references = references_of(kind)[:rows]
    noise = np.random.default_rng(0).standard_normal(SAMPLES) * references[0].std()
    estimates = references[0] + np.outer([1, 1e-2, 1e-5], noise)
    correlations, energy = correlate(ArrayRecording(np.vstack([references, estimates]), 1), len(references), 333)
    stepped = energy[len(references) :] - projected_energy(correlations[None])[0]
    monkeypatch.setattr(projection, "MAX_PLAIN_TAPS", 200)
    doubled = energy[len(references) :] - projected_energy(correlations[None])[0]
    assert 10 * np.log10(doubled / stepped) == pytest.approx(0, abs=0.01)


def test_planted_filters_are_found():
    rng = np.random.default_rng(0)
    references, filters = np.pad(references_of("speech"), [(0, 0), (0, 8)]), rng.standard_normal((2, 8))
    estimate = sum(np.convolve(x, h)[: len(x)] for x, h in zip(references, filters, strict=True))
    correlations, _ = correlate(ArrayRecording(np.vstack([references, estimate]), 1), 2, 8)
    np.testing.assert_allclose(projection_filters(correlations[None])[0, ..., 0], filters, atol=1e-6)


@pytest.mark.parametrize("rounding", [projection.ROUNDING, 1e-18])
def test_the_most_singular_references_still_explain_themselves_and_no_noise(rounding, monkeypatch):
    monkeypatch.setattr(projection, "ROUNDING", rounding)
    tones = np.sin(np.outer([0.1, 0.37], np.arange(200_000))) * np.hanning(200_000)
    references = np.vstack([0.3 * tones, 0.8 * tones])
    noisy = tones[0] + 1e-3 * tones[0].std() * np.random.default_rng(0).standard_normal(200_000)
    correlations, energy = correlate(ArrayRecording(np.vstack([references, tones[0], noisy]), 1), 4, 512)
    left = 1 - projected_energy(correlations[None])[0] / energy[4:]
    assert left == pytest.approx([0, 1e-6], rel=0.01, abs=1e-11)


@pytest.mark.parametrize("taps", [1, 2, 100])
@pytest.mark.parametrize("block", [1, 1 << 19])
def test_correlations_are_the_plain_sums_at_any_block_size(taps, block, monkeypatch):
    monkeypatch.setattr(summing, "BLOCK_VALUES", block)
    x = np.random.default_rng(0).standard_normal((3, 20_011))
    correlations, energy = correlate(ArrayRecording(x, 1), 2, taps)
    plain = np.stack([x[:2, : x.shape[1] - lag] @ x[:, lag:].T for lag in range(taps)], axis=1)
    np.testing.assert_allclose(correlations, plain, atol=1e-9)
    np.testing.assert_allclose(energy, np.sum(x**2, axis=1))


class Endless(Recording):
    def __init__(self, samples):
        self.rate, self.channels, self.samples = 16_000, 4, samples

    def _read(self, start, stop):
        return np.ones((4, stop - start))


def test_memory_does_not_grow_with_length():
    def peak(samples):
        tracemalloc.start()
        correlate(Endless(samples), 2, 512)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4_000_000) < 1.1 * peak(400_000)
