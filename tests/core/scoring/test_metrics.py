import numpy as np
import pytest
from mir_eval.separation import bss_eval_images, bss_eval_sources

from bss_cli import InputError, evaluate
from tests.scored import images, spoiled
from tests.voices import voices

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # mir_eval's separation module is deprecated


@pytest.mark.parametrize(("leak", "noise"), [(0.3, 0.02), (1e-4, 2e-6)])
def test_sources_agree_with_mir_eval(leak, noise):
    references = voices(2, 1.5)
    estimates = images(spoiled(references, leak, noise), channels=1)[::-1, 0]
    *expected, pairing = bss_eval_sources(references, estimates)
    result = evaluate(references, estimates)
    assert list(result.pairing) == list(pairing) == [1, 0]
    np.testing.assert_allclose([result.sdr, result.sir, result.sar], expected, atol=0.01)


def test_images_agree_with_mir_eval():
    references = images(voices(2, 1), taps=900)
    estimates = spoiled(references + 0.1 * references[:, ::-1])
    *expected, _ = bss_eval_images(references.mT, estimates.mT, compute_permutation=False)
    result = evaluate(references, estimates)
    np.testing.assert_allclose([result.sdr, result.isr, result.sir, result.sar], expected, atol=0.01)


def test_gain_is_si_sdr_and_its_sir_is_crosstalk():
    references = voices(2, 1)
    references[1] -= references[0] * (references[0] @ references[1]) / (references[0] @ references[0])
    estimates = -3 * np.array([[1, 0.01], [0.1, 1]]) @ references
    result = evaluate(references, estimates, metric="gain")
    power = np.sum(references**2, axis=1)
    expected = 10 * np.log10(power / power[::-1] / [0.01**2, 0.1**2])
    np.testing.assert_allclose([result.sdr, result.si_sdr, result.sir], [expected] * 3, atol=1e-4)


@pytest.mark.parametrize("metric", ["sources", "images", "gain"])
def test_a_perfect_estimate_gets_the_ceiling(metric):
    references = images(voices(2, 1))
    result = evaluate(references, references, metric=metric)
    assert {*result.sdr, *result.sir, *result.sar, *result.si_sdr} == {100.0}


@pytest.mark.parametrize("pans", [[[1, 0], [0, 1]], [[1, -1], [0.6, 0.8]]], ids=["hard-panned", "anti-phase"])
def test_panned_images_score_as_their_dry_sources_do(pans):
    dry, pans = voices(2, 1), np.array(pans) / np.linalg.norm(pans, axis=1, keepdims=True)
    references = pans[..., None] * dry[:, None]
    result = evaluate(references, references + 0.1 * references[::-1], taps=8)
    np.testing.assert_allclose([result.sdr, result.sir, result.sar], [[20, 20], [20, 20], [100, 100]], atol=0.1)


@pytest.mark.parametrize("level", [1e-6, 3e4])
def test_level_changes_nothing(level):
    references = voices(2, 1)
    estimates = spoiled(references)
    scaled = evaluate(references * [[level], [level / 100]], estimates / level, taps=64)
    np.testing.assert_allclose(scaled.sir, evaluate(references, estimates, taps=64).sir, atol=1e-6)


def test_the_mixture_scores_as_an_estimate_would():
    references = voices(3, 1)
    mixture = references.sum(0)
    result = evaluate(references, spoiled(references), mixture=mixture, taps=32)
    untouched = evaluate(references, [mixture] * 3, taps=32)
    np.testing.assert_allclose([source.mixture.sdr for source in result.sources], untouched.sdr)
    assert result.mean.improvement.sdr == pytest.approx(np.mean(result.sdr - untouched.sdr))


def test_one_reference_has_no_sir_and_takes_the_best_estimate():
    references = voices(2, 1)
    result = evaluate(references[1], spoiled(references), taps=16)
    assert (list(result.pairing), result.sources[0].scores.sir) == ([1], None)
    assert result.sdr[0] > 15
    assert "second sounding reference" in result.sources[0].reason


def test_a_silent_reference_is_null_and_changes_no_other_score():
    references = voices(2, 1)
    estimates, silence = spoiled(references), np.zeros((1, references.shape[1]))
    result = evaluate(np.vstack([silence, references]), np.vstack([estimates, references.sum(0)]), taps=16)
    assert result.sources[0].reason == "the reference is silent"
    np.testing.assert_allclose(result.sir, [np.nan, *evaluate(references, estimates, taps=16).sir])


def test_a_silent_estimate_is_null_and_counted_beside_the_mean():
    references = voices(3, 1)
    result = evaluate(references, spoiled(references) * [[1], [0], [1]], taps=16)
    assert [source.reason for source in result.sources] == [None, "the estimate is silent", None]
    assert result.mean.left_out["sdr"] == 1
    assert result.mean.scores.sdr == pytest.approx(np.nanmean(result.sdr))


@pytest.mark.parametrize(("weights", "named"), [([0, -2, 0], [1, 3]), ([1, 0, 1], [0, 2, 3])], ids=["copy", "sum"])
def test_dependent_references_are_named(weights, named):
    speech = voices(3, 1)
    references = np.rint(np.vstack([speech, weights @ speech]) * 2000).astype(np.int16)
    with pytest.raises(InputError, match="a copy or a sum") as error:
        evaluate(references, voices(4, 1), taps=16)
    assert [k for k in range(4) if f"references[{k}]" in str(error.value)] == named


@pytest.mark.parametrize(
    ("shape", "message"),
    [((17, 4000), "limit of 16 sources"), ((2, 33, 4000), "limit of 32"), ((8, 32, 4000), "`taps=76` or fewer")],
)
def test_limits_are_named(shape, message):
    with pytest.raises(InputError, match=message):
        evaluate(np.ones(shape), np.ones(shape))


def test_audio_so_short_that_anything_would_fit_is_refused():
    with pytest.raises(InputError, match="too short"):
        evaluate(voices(3, 0.05), voices(3, 0.05))
