"""The cACGMM and its permutation alignment, on planted parameters."""

from itertools import permutations

import numpy as np

from bss_cli.core.kernels import hermitian
from bss_cli.core.kernels.arrays import unit_length
from bss_cli.core.models.cacgmm.em import em_step, mixture_weights
from bss_cli.core.models.cacgmm.permutations import align_bass, align_permutations, best_order
from bss_cli.core.signal.smoothing import across_bins
from tests.draws import close, complex_normal


def test_em_recovers_planted_shapes_and_owners(rng):
    steering = complex_normal(rng, 2, 3, 1)
    planted = steering @ hermitian.adjoint(steering) + 0.02 * np.eye(3)
    owners = rng.integers(2, size=4000)
    x = np.einsum("tij,tj->it", np.linalg.cholesky(planted)[owners], complex_normal(rng, 4000, 3))
    directions = hermitian.outer(unit_length(x[None] * rng.exponential(1, 4000)))[0]
    shapes = hermitian.pack(planted + 3 * np.eye(3))
    for _ in range(20):
        posteriors, shapes = em_step(shapes, directions, 1, 0)
    truth = hermitian.pack(planted)
    close(shapes / hermitian.trace(shapes), truth / hermitian.trace(truth), atol=0.01)
    assert np.mean(posteriors.argmax(0) == owners) > 0.95


def test_em_recovers_planted_weights(rng):
    planted = np.array([[0.9, 0.1, 0], [0.2, 0.3, 0.5]])
    points = np.array([3 * rng.choice(3, 5000, p=row) for row in planted]) + rng.standard_normal((2, 5000))
    density = np.exp(-((points[:, None] - 3 * np.arange(3)[:, None]) ** 2) / 2).astype(np.float32)
    close(mixture_weights(density, np.ones((2, 5000), np.float32), 30), planted, atol=0.02)


def test_best_order_is_nearly_always_the_best(rng):
    similarity, orders = rng.standard_normal((200, 4, 4)), np.array(list(permutations(range(4))))
    best = orders[similarity[:, orders, range(4)].sum(-1).argmax(1)]
    assert np.mean(np.all(best_order(similarity) == best, 1)) > 0.85


def test_alignment_undoes_stray_bins_and_a_swapped_band(rng):
    # Activity drifts with frequency, as it does from vowels to fricatives.
    truth = across_bins(rng.standard_normal((512, 3, 100)), 20)
    truth += truth.std() * rng.standard_normal(truth.shape)
    f, labels = np.arange(512)[:, None], np.tile([0, 1, 2], (512, 1))
    labels[320:], labels[5::16] = [1, 0, 2], [2, 0, 1]
    mended = labels[f, align_permutations(truth[f, labels])]
    assert np.mean(mended == mended[0]) > 0.98


def test_a_swapped_bass_is_put_right_by_the_direct_paths(rng):
    """The bass rises and falls apart from the rest, so only the delays can link the two."""
    bins, frames, bin_hz = 640, 80, 7.8125
    owners = np.where(np.arange(bins)[:, None] < 40, *(rng.random((2, 1, frames)) < 0.5)) ^ (
        rng.random((bins, frames)) < 0.2
    )
    delays = 1e-4 * np.array([[0, 2, 4, 2], [0, -2, 1, 3]])
    steering = np.exp(-2j * np.pi * bin_hz * np.arange(bins)[:, None, None] * delays[owners.astype(int)])
    spectra = steering.swapaxes(1, 2) * complex_normal(rng, bins, 1, frames)
    true = np.stack([~owners, owners], 1).astype(np.float32)
    swapped = np.concatenate([true[:40, ::-1], true[40:]])
    close(align_bass(swapped, spectra, bin_hz)[5:], true[5:])
