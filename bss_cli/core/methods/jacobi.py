"""Joint diagonalisation of sliding-window covariances: Mansour, Kawamoto and Ohnishi, section 4.3.

After whitening, only a rotation is left to find. Sweeps of Givens rotations, at the angles of Cardoso and
Souloumiac (1996), lower the off-diagonal power of all the covariances at once (eq. 8).
"""

from itertools import combinations

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.instantaneous.covariances import report_iteration, window_covariances
from bss_cli.core.models.instantaneous.whitening import projected_back, whitening
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import JacobiOptions

OVERLAP = 4  # the paper shifts windows of 500 to 800 samples by 100 to 200
SILENCE = 1e-3  # the paper's threshold, as a share of the mean power
TOLERANCE = 1e-6  # on a sweep's largest angle, in radians


def fit(problem: Problem, options: JacobiOptions) -> Fit:
    white = whitening(problem)
    covariances = window_covariances(problem, white, options.window_ms, OVERLAP)
    power = np.einsum("kii->k", covariances)
    r = covariances[power > SILENCE * power.mean()].transpose(1, 2, 0).copy()
    w, cost, converged = np.eye(problem.sources), list[float](), False
    while len(cost) < options.iterations and not converged:
        angles = [_rotate(r, w, [i, j]) for i, j in combinations(range(problem.sources), 2)]
        cost.append(float(np.sum(r[~np.eye(len(r), dtype=bool)] ** 2) / r.shape[-1]))  # eq. 8, per window
        converged = all(abs(angle) < TOLERANCE for angle in angles)
        report_iteration(problem, len(cost), options.iterations)
    return projected_back(problem, white, w, cost, converged)


def _rotate(r: Array, w: Array, pair: list[int]) -> float:
    """Turn two outputs, in the covariances `(sources, sources, windows)` and in `w`, by the best angle."""
    i, j = pair
    on, off = r[i, i] - r[j, j], 2 * r[i, j]
    angle = float(np.arctan2(2 * on @ off, on @ on - off @ off) / 4)
    givens = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    r[pair] = np.tensordot(givens, r[pair], 1)
    r[:, pair] = givens @ r[:, pair]
    w[pair] = givens @ w[pair]
    return angle
