"""The fast forms of Winter's equations, against dense matrices and finite differences."""

from functools import partial

import numpy as np
import pytest
from scipy.linalg import block_diag, toeplitz

from bss_cli.core.methods import cepstral_ica, cepstral_ml, oracle
from bss_cli.core.models.cepstral.cepstrum import basis, speech_statistics
from bss_cli.core.models.cepstral.circulant import Mixing, Precision
from tests import dense_winter as dense

FRAME, NOISE, COEFFICIENTS = 32, 0.01, 6
PRIOR = speech_statistics((), 8000, COEFFICIENTS)
SHAPES = [(2, 3, 5, 0), (2, 3, 16, 4), (4, 2, 3, 0), (3, 4, 2, 4)]  # mics, sources, taps, gap


@pytest.fixture(params=SHAPES, ids=str)
def case(request):
    (mics, sources, taps, gap), rng = request.param, np.random.default_rng(0)
    filters, frames = rng.standard_normal((mics, sources, taps)), rng.standard_normal((2, mics, FRAME))
    return filters, Mixing(filters, NOISE, FRAME, gap), 0.2 * rng.standard_normal((2, sources, COEFFICIENTS)), frames


@pytest.mark.parametrize(
    ("fast", "plain", "given"), [(cepstral_ica.cost, dense.ica_cost, ()), (cepstral_ml.cost, dense.ml_cost, (PRIOR,))]
)
def test_costs_and_gradients(case, fast, plain, given):
    filters, mixing, cepstra, frames = case
    cost = partial(fast, mixing, *given, x=mixing.spectra(frames))
    value, gradient = cost(cepstra)
    dense_value, dense_gradient = plain(filters, mixing, *given, cepstra, mixing.spectra(frames))
    np.testing.assert_allclose(value, dense_value, rtol=1e-8)
    np.testing.assert_allclose(gradient, dense_gradient, rtol=1e-6, atol=1e-6)
    for index in np.ndindex(cepstra.shape[1:]):
        nudge = np.zeros(cepstra.shape[1:])
        nudge[index] = 1e-4
        slope = (cost(cepstra + nudge)[0] - cost(cepstra - nudge)[0]) / 2e-4
        np.testing.assert_allclose(gradient[:, *index], slope, rtol=1e-4, atol=1e-3)


def test_the_cepstral_estimate_is_eq_18(case):
    filters, mixing, cepstra, frames = case
    r = np.exp(cepstra @ basis(COEFFICIENTS, mixing.size))
    fast = mixing.frames(r * mixing.back(Precision(mixing, r).times(mixing.spectra(frames))))
    plain = dense.DenseFrame(filters, NOISE, cepstra[0], frames[0], mixing.gap)
    wanted = dense.mmse(plain.h, plain.r, NOISE, plain.x).reshape(-1, mixing.size)
    np.testing.assert_allclose(fast[0], wanted[:, mixing.gap :], atol=1e-8)


def test_the_oracle_estimate_is_eq_18(case):
    filters, _, cepstra, frames = case
    lags = oracle.autocorrelations(np.random.default_rng(1).standard_normal((*cepstra.shape[:2], 2 * FRAME)))
    x, r = frames[0, :, filters.shape[-1] - 1 :].ravel(), block_diag(*map(toeplitz, lags[0]))
    wanted = dense.mmse(dense.mixing_matrix(filters, FRAME), r, NOISE, x)
    np.testing.assert_allclose(oracle.mmse(frames, filters, lags, NOISE)[0].ravel(), wanted, atol=1e-8)


def test_a_loud_frame_on_far_more_mics_than_sources():
    rng, noise = np.random.default_rng(0), 1e-6
    filters, cepstra = rng.standard_normal((32, 3, 2)), np.array([[[2, 0.5], [1, -0.5], [0, 0.2]]])
    sources = rng.standard_normal((3, 16))
    frames = np.pad((dense.mixing_matrix(filters, 16) @ sources.ravel()).reshape(1, 32, -1), ((0, 0), (0, 0), (1, 0)))
    mixing, r = Mixing(filters, noise, 16), np.exp(cepstra @ basis(2, 16))
    estimates = mixing.frames(r * mixing.back(Precision(mixing, r).times(mixing.spectra(frames))))
    np.testing.assert_allclose(estimates[0], sources, atol=1e-3)
