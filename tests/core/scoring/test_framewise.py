import tracemalloc

import museval
import numpy as np
import pytest

from bss_cli import evaluate
from tests.scored import images, spoiled
from tests.voices import voices

RATE, TAPS = 4000, 32


def song(sources=3, seconds=1.6):
    references = images(voices(sources, seconds), taps=900)
    return references, spoiled(references + 0.1 * np.roll(references[:, ::-1], 3, -1), noise=0.005)


def medians(result):
    return [result.sdr, result.isr, result.sir, result.sar]


def musevals(references, estimates, taps=TAPS):
    *scores, _ = museval.metrics.bss_eval(references.mT, estimates.mT, RATE, RATE, filters_len=taps)
    return np.nanmedian(scores, axis=-1)


def framewise(references, estimates, taps=TAPS, **options):
    return evaluate(references, estimates, metric="framewise", rate=RATE, taps=taps, **options)


def test_the_default_filters_agree_with_museval():
    references, estimates = song(2)
    np.testing.assert_allclose(
        medians(framewise(references, estimates, 512)), musevals(references, estimates, 512), atol=1e-3
    )


@pytest.mark.parametrize("case", ["silent windows", "anti-phase window", "mono", "under one window"])
def test_windows_count_as_in_museval(case):
    references, estimates = song()
    if case == "silent windows":
        references[0, :, : 2 * RATE + 5] = estimates[1, :, 4 * RATE : 5 * RATE] = 0
    elif case == "anti-phase window":
        references[2, 1, RATE : 2 * RATE] = -references[2, 0, RATE : 2 * RATE]
    else:
        part = np.s_[:, :1] if case == "mono" else np.s_[..., 2 * RATE : 3 * RATE - 777]
        references, estimates = references[part], estimates[part]
    result = framewise(references, estimates[::-1], mixture=references.sum(0))
    np.testing.assert_allclose(medians(result), musevals(references, estimates), atol=1e-3)


def test_the_mixture_scores_as_an_estimate_would():
    references, estimates = song()
    untouched = musevals(references, np.array([references.sum(0)] * 3))
    result = framewise(references, estimates, mixture=references.sum(0))
    np.testing.assert_allclose([source.mixture.sdr for source in result.sources], untouched[0], atol=1e-3)


def test_the_vocals_are_scored_beside_the_accompaniment_as_museval_does():
    references, estimates = song()
    references[2, :, : 3 * RATE] = 0
    names = ["vocals", "drums", "bass"]
    found = dict(zip(names, estimates, strict=True)) | {"accompaniment": estimates[1:].sum(0)}
    ours = np.array(medians(framewise(dict(zip(names, references, strict=True)), found)))
    two = musevals(*(np.array([side[0], side[1:].sum(0)]) for side in (references, estimates)))
    np.testing.assert_allclose(ours[:, [0, 3]], two, atol=1e-3)
    np.testing.assert_allclose(ours[:, 1:3], musevals(references, estimates)[:, 1:], atol=1e-3)


def test_a_stem_that_is_silent_throughout_costs_the_rest_nothing():
    references, estimates = song()
    references[0] = 0
    scores = np.array(medians(framewise(references, estimates)))
    assert np.isnan(scores[:, 0]).all()
    np.testing.assert_allclose(scores[:, 1:], musevals(references[1:], estimates[1:]), atol=1e-3)


def test_sources_that_never_sound_together_have_no_score_and_fail_a_gate():
    references, estimates = song(2)
    references[0, :, : 3 * RATE] = references[1, :, 3 * RATE :] = 0
    assert "in every window" in framewise(references, estimates, min_sdr=-100).failures[0]


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr("bss_cli.api.evaluate.usable_cores", lambda: 1)

    def peak(repeats):
        references, estimates = (np.tile(side, repeats) for side in song(2))
        tracemalloc.start()
        framewise(references, estimates)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(24) < 1.2 * peak(6)
