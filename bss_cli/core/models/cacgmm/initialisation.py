"""First posteriors, from following the sources through the spectrum a few bins at a time.

One bin has too few frames to tell many sources apart, and bins that are clustered on their own must be lined up
afterwards. Here each band starts from its neighbour's directions and from who was active there, so a class keeps its
source all the way.
"""

from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, unit_length
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.models.cacgmm.em import em_step
from bss_cli.core.signal.basis import Basis

WIDTH = 4  # bins in a band
DIMENSIONS = 8  # the strongest directions among the mics
START = 0.15  # as a share of the bands
STEPS = 4  # of EM, in each band
MEMORY = 0.7  # of who was active, from one band to the next
MIN_PRIOR = 0.02


def tracked_posteriors(spectra: Array, classes: int, loading: float, seed: int) -> Array:
    """`(bins, classes, frames)`. The way up finds the sources; the way down gives every band the benefit of that."""
    bins, mics, frames = spectra.shape
    width = min(WIDTH, bins // 2)
    bands = bins // width
    banded = unit_length(spectra[: bands * width]).reshape(bands, width, mics, frames)
    points = banded.swapaxes(1, 2).reshape(bands, mics, -1)
    pairs = np.concatenate([points[:-1], points[1:]], 2)
    pairs = unit_length(Basis.of(pairs, DIMENSIONS).whiten @ pairs)
    halves = slice(width * frames), slice(width * frames, None)

    first = int(START * bands)
    posteriors = np.empty((bands, classes, width * frames), np.float32)
    activity = np.random.default_rng(seed).dirichlet([0.3] * classes, frames).T.astype(np.float32)
    posteriors[first] = np.tile(activity, width)
    for known, new in pairwise([*range(first, bands), *range(bands - 2, -1, -1)]):
        directions, upward = outer(pairs[min(known, new), None])[0], new > known
        shapes = posteriors[known] @ directions[:, halves[not upward]].T
        prior = np.tile(activity + MIN_PRIOR, 2 * width)
        for _ in range(STEPS):
            both, shapes = em_step(shapes, directions, prior, loading)
        posteriors[new] = both[:, halves[upward]]
        activity = MEMORY * activity + (1 - MEMORY) * posteriors[new].reshape(classes, width, frames).mean(1)

    by_bin = posteriors.reshape(bands, classes, width, frames).swapaxes(1, 2).reshape(-1, classes, frames)
    return np.pad(by_bin, ((0, bins - len(by_bin)), (0, 0), (0, 0)), "edge")
