"""What spectral, hadamard, kullback and jacobi all promise."""

import numpy as np
import pytest

from bss_cli.core.models.instantaneous import covariances
from tests.paper_scenes import at_first_mic, blind, by_matrix, fitted, sir, snr
from tests.voices import RATE, voices

FLOORS = {"spectral": 91, "hadamard": 60, "kullback": 82, "jacobi": 38.5}
pytestmark = pytest.mark.parametrize("method", FLOORS)


def floor(method, *decibels):
    """One figure for each of FLOORS' methods, in that order."""
    return dict(zip(FLOORS, decibels, strict=True))[method]


def separated(method, mixture, count, rate=RATE, **options):
    problem = blind(mixture, count, rate)
    fit = fitted(method, problem, **options)
    return fit, at_first_mic(fit, problem) * problem.levels[0]


def test_meets_its_floor_on_three_voices(method):
    sources = voices(3)
    mixture = by_matrix(sources)
    fit, stems = separated(method, mixture, 3)
    assert sir(sources, stems).mean() > FLOORS[method]
    assert fit.converged
    assert len(fit.cost) == fit.iterations and fit.cost[-1] < fit.cost[0]
    np.testing.assert_allclose(stems.sum(0), mixture[0], atol=1e-9)


def test_fewer_sources_than_mics_keep_their_level(method):
    sources = voices(2)
    fit, stems = separated(method, by_matrix(sources, mics=5, snr=40), 2)
    heard = np.linalg.lstsq(sources.T, by_matrix(sources, mics=5)[0])[0][:, None] * sources
    assert max(snr(heard, stems), snr(heard, stems[::-1])) > floor(method, 40, 40, 40, 35.5)
    assert fit.converged


def test_one_source(method):
    source = voices(1)
    fit, stems = separated(method, np.array([[1], [0.5]]) * source, 1)
    assert snr(source, stems) > 100 and fit.converged


def test_sixteen_sources_on_thirty_two_mics(method):
    rng = np.random.default_rng(0)
    sources = rng.standard_normal((16, 2 * RATE)) * np.repeat(rng.random((16, 50)) ** 2, 640, 1)
    assert sir(sources, separated(method, by_matrix(sources, mics=32), 16)[1]).min() > floor(method, 27, 36.5, 53, 31)


def test_fewer_sources_than_asked_for_fill_the_loudest_stems(method):
    sources = voices(2)
    _, stems = separated(method, by_matrix(sources, mics=4, snr=40), 4)
    assert sir(sources, stems[np.argsort(-stems.std(1))[:2]]).min() > floor(method, 70, 54, 75, 37)


def test_a_brief_late_source_is_among_the_few_blocks_kept(method, monkeypatch):
    monkeypatch.setattr(covariances, "MAX_BLOCKS", 1000)
    sources = voices(3, 60)
    sources[2, :-RATE] = 0
    assert sir(sources, separated(method, by_matrix(sources), 3)[1]).min() > floor(method, 78, 55, 86, 53)


def test_digital_silence_costs_little(method):
    sources = voices(3)
    mixture = by_matrix(sources, snr=30)
    gapped = [
        np.pad(np.insert(a, np.full(5 * RATE, 2 * RATE), 0, 1), ((0, 0), (RATE, RATE))) for a in (sources, mixture)
    ]
    whole = sir(sources, separated(method, mixture, 3)[1]).mean()
    assert sir(gapped[0], separated(method, gapped[1], 3)[1]).mean() > whole - 4


@pytest.mark.parametrize("factor", [3, 24])
def test_an_empty_top_band_costs_little(method, factor):
    sources = voices(2, 3)
    mixture = by_matrix(sources, snr=30)
    raised = [np.fft.irfft(np.fft.rfft(a), factor * a.shape[1]) for a in (sources, mixture)]
    whole = sir(sources, separated(method, mixture, 2)[1]).mean()
    assert sir(raised[0], separated(method, raised[1], 2, factor * RATE)[1]).mean() > whole - 4


def test_sources_that_take_turns_with_no_noise(method):
    sources = voices(2)
    sources[0, 2 * RATE :], sources[1, : 2 * RATE] = 0, 0
    assert sir(sources, separated(method, by_matrix(sources, snr=np.inf), 2)[1]).min() > 120


def test_two_clicks_at_the_very_end_give_finite_stems(method):
    mixture = np.zeros((2, RATE + 7))
    mixture[:, -3:] = [[1, -1, 0], [0.5, 0.5, -1]]
    assert np.isfinite(separated(method, mixture, 2)[1]).all()


def test_says_when_it_stopped_early_and_reports_progress(method):
    shown = []
    fit = fitted(method, blind(by_matrix(voices(3)), 3, progress=shown.append), iterations=2)
    assert (fit.iterations, fit.converged) == (2, False)
    assert shown == sorted(shown) and shown[0] > 0 and shown[-1] == 1


def test_rounding_does_not_decide_the_result(method):
    mixture = by_matrix(voices(3), snr=30)
    np.testing.assert_allclose(
        separated(method, 3.3 * mixture, 3)[1] / 3.3, separated(method, mixture, 3)[1], atol=1e-6
    )


@pytest.mark.parametrize("gains", [(1, 1), (1, 0.01)])
def test_the_hiss_of_unused_inputs_is_not_a_source(method, gains):
    sources = voices(2)
    hiss = 2e-4 * np.random.default_rng(1).standard_normal(sources.shape)
    mixture = np.vstack([np.diag(gains) @ [[1, 0.6], [0.4, 1]] @ sources, hiss])
    assert sir(sources, separated(method, mixture, 2)[1]).min() > floor(method, 88, 53, 79, 37)


@pytest.mark.parametrize("start", [0, 2, 4])
def test_leaves_the_even_blend_that_whitening_makes_of_a_symmetric_mixture(method, start):
    sources = voices(3, 12)[1:, start * RATE : (start + 2) * RATE]
    sources = sources / sources.std(1, keepdims=True)
    fit, stems = separated(method, np.array([[1, 0.5], [0.5, 1]]) @ sources, 2)
    assert fit.converged and sir(sources, stems).min() > floor(method, 82, 41, 43, 29)
