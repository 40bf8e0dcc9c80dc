"""The stages of `bleed`, on planted leaks."""

from itertools import permutations

import numpy as np
import pytest

from bss_cli.core.kernels.arrays import power
from bss_cli.core.models.convnet import BANDS
from bss_cli.core.models.crosstalk.demixing import PRIOR, cancel_locally, steering_sweep
from bss_cli.core.models.crosstalk.gate import Gate, Leaks
from bss_cli.core.models.crosstalk.layout import Layout
from bss_cli.core.models.crosstalk.selector import EDGES, Estimates, Options
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.recording import Window
from tests.draws import close, complex_normal
from tests.scenes import snr, taking_turns
from tests.voices import RATE


def test_an_steering_sweep_is_weighted_ridge_regression(rng):
    x, variance = complex_normal(rng, 1, 3, 50), rng.uniform(0.1, 1, (1, 3, 50))
    y, demixing, plain = x.copy(), np.eye(3, dtype=complex)[None], x[0].copy()
    steering_sweep(y, demixing, variance, np.ones(3))
    for j, k in permutations(range(3), 2):
        weights = variance[0, k] ** -0.5
        cause, heard = np.r_[plain[j] * weights, PRIOR**0.5], np.r_[plain[k] * weights, 0]
        plain[k] -= np.linalg.lstsq(cause[:, None], heard)[0] * plain[j]
    close(y[0], plain, atol=1e-6)
    close(demixing @ x, y)


def test_the_local_canceller_follows_a_planted_leak_that_changes(rng):
    sources, leak = complex_normal(rng, 40, 2, 200).astype(np.complex64), np.repeat([0.3, -0.3j], 100)
    sources[:, 0] *= 0.01
    y = sources.copy()
    y[:, 0] += leak * sources[:, 1]
    cancel_locally(y, sources, 10, np.full((40, 2, 2), 0.1, np.float32))
    left = np.mean(np.abs(y - sources)[:, 0] ** 2, 0) / np.mean(np.abs(leak * sources[:, 1]) ** 2)
    assert np.delete(left, range(90, 110)).max() < 0.005


def test_the_gate_measures_a_planted_leak_and_turns_it_down():
    talkers = (taking_turns(2, 16) / 0.05).astype(np.float32)
    tracks, layout = Window(talkers + np.float32(0.01) * talkers[::-1], RATE), Layout((), np.ones(2))
    spectra = short_frames(RATE).spectra(tracks)
    gate = Gate.fit(power(spectra), Leaks.find(power(spectra), layout), layout, RATE)
    # It is measured against the talker and their echo, so it comes out a little lower.
    close(np.median(gate.leak[10:200, [0, 1], [1, 0]], 0) / 0.01**2, 0.8, atol=0.15)
    assert np.all(snr(talkers, gate.stft.restore(gate(spectra)[0], tracks).audio) > snr(talkers, tracks.audio) + 3)


@pytest.mark.parametrize("bins", [257, 513, 1537])
def test_the_stem_is_the_blend_that_the_shares_say_at_any_rate(rng, bins):
    track, first, second = complex_normal(rng, 3, bins, 2, 5)
    masks, shares = rng.random((2, bins, 2, 5)), rng.dirichlet(np.ones(6), (BANDS, 2, 5)).transpose(3, 0, 1, 2)
    choices = np.array([track, track * masks[0], first, second, second * masks[1], 0 * track])
    by_bin = shares[:, np.digitize(np.arange(bins), EDGES) - 1]
    close(Options(Estimates(track, first, second, None, None), masks, None).chosen(shares), (by_bin * choices).sum(0))
