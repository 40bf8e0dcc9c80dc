"""Permutation alignment: which class in one bin is which in the next, judged by when each is active."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, unit_length
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.direct_path import direct_path, pair_coherence, weighted_scatter
from bss_cli.core.signal.smoothing import band_mean

LINKS = 32  # bands in the chain
MEMORY = 0.6  # the weight of each band in the chain, against the next one up
BASS_HZ, PATH_HZ = 550, 5000
MIN_DELAY, MAX_DELAY = 5e-5, 1e-3  # seconds; coincident mics have none, and on a wide array echoes rule the phases
MIN_MICS, MAX_MICS = 4, 8  # fewer have too few pairs to outvote the echoes


def align_permutations(posteriors: Array) -> Array:
    """Align classes across frequency by correlating posteriors `(bins, classes, frames)` that are roughly aligned.

    Returns each bin's order of classes. It corrects single bins, and whole bands.
    """
    activity, f = _activity(posteriors), np.arange(len(posteriors))[:, None]
    order = _against_neighbours(activity, activity, len(posteriors) // 32)
    order = order[f, _chained(activity[f, order])]
    return _against_neighbours(activity, activity[f, order], len(posteriors) // 64)


def align_bass(posteriors: Array, spectra: Array, bin_hz: float) -> Array:
    """The posteriors with their lowest bins in the order that the sources' direct paths suggest.

    Down there one voice may have no harmonic at all, so who is active when can mislead. On a small array the phases
    still follow the delays that the higher bins show (Sawada et al., 2004).
    """
    if spectra.shape[1] < max(MIN_MICS, posteriors.shape[1] + 1):
        return posteriors
    directions = unit_length(spectra[: int(PATH_HZ / bin_hz), :MAX_MICS])
    classes, bass = posteriors[: len(directions)].swapaxes(0, 1), min(int(BASS_HZ / bin_hz), len(directions))
    delays = np.array([direct_path(directions, own, bin_hz).delays for own in classes])
    if not MIN_DELAY < np.abs(delays).max() < MAX_DELAY:
        return posteriors
    heard = np.stack([pair_coherence(weighted_scatter(directions[:bass], own[:bass]))[0] for own in classes], 1)
    expected = np.exp(-2j * np.pi * bin_hz * np.arange(bass)[:, None, None] * delays)
    heard, expected = (each - each.mean(1, keepdims=True) for each in (heard, expected))
    sizes = np.linalg.norm(heard, axis=2).mean(1) * np.linalg.norm(expected, axis=2).mean(1) + 1e-9
    match = ((heard @ adjoint(expected)).real / sizes[:, None, None]).astype(np.float32)

    activity, f = _activity(posteriors[: 2 * bass]), np.arange(bass)[:, None]
    order, lined_up = best_order(band_mean(match, 3)), activity.copy()
    for _ in range(3):
        lined_up[:bass] = activity[f, order]
        near = (band_mean(lined_up, 16) - lined_up / 23)[:bass]  # less each bin's own weight in that mean
        order = best_order(4 * activity[:bass] @ near.swapaxes(1, 2) + match)
    return np.concatenate([posteriors[f, order], posteriors[bass:]])


def best_order(similarity: Array) -> Array:
    """For each `(classes, places)` matrix, the class for each place: greedy, and then improved by swapping pairs."""
    bins, count, _ = similarity.shape
    f, left = np.arange(bins), similarity.copy()
    order = np.empty((bins, count), int)
    for _ in range(count):
        chosen, place = np.divmod(left.reshape(bins, -1).argmax(1), count)
        order[f, place] = chosen
        left[f, chosen] = left[f, :, place] = -np.inf
    for _ in range(count // 2):
        placed = similarity[f[:, None], order]
        change = placed - np.einsum("fkk->fk", placed)[:, None]
        i, j = np.divmod((change + change.swapaxes(1, 2)).reshape(bins, -1).argmax(1), count)
        order[f, i], order[f, j] = order[f, j], order[f, i]
    return order


def _against_neighbours(activity: Array, lined_up: Array, half: int) -> Array:
    """The best order against the other bins within `half`, and those an octave above and below."""
    f, half = np.arange(len(activity)), max(half, 2)
    near = band_mean(lined_up, half) * (1.45 * half) - lined_up
    near += (lined_up[np.minimum(2 * f, f[-1])] + lined_up[f // 2]) / 2
    return best_order(activity @ near.swapaxes(1, 2))


def _chained(activity: Array) -> Array:
    """The best order of each band against those just under it.

    Vowels and fricatives take turns, so two talkers can swap above some frequency.
    No single bin can undo that, since its neighbours agree with it.
    """
    edges = np.linspace(0, len(activity), min(LINKS, len(activity)) + 1, dtype=int)
    bands = _unit(np.add.reduceat(activity, edges[:-1]))
    below, orders = bands[0], []
    for band in bands:
        orders.append(best_order((band @ below.T)[None])[0])
        below = MEMORY * below + band[orders[-1]]
    return np.repeat(orders, np.diff(edges), 0)


def _activity(posteriors: Array) -> Array:
    return _unit(posteriors - posteriors.mean(2, keepdims=True))


def _unit(rows: Array) -> Array:
    return rows / (np.sqrt(np.einsum("...t,...t->...", rows, rows))[..., None] + 1e-9)
