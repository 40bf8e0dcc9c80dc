"""The adaptive rule of Matsuoka et al.: Mansour, Kawamoto and Ohnishi, section 4.1.

It walks through the recording and moves each off-diagonal term of the inverse of W by y_i y_j / Phi_i (eq. 6),
which descends Hadamard's inequality (eq. 5). A move follows each short window, whose mean power is Phi.
An iteration is one pass, and starts from the outputs of the pass before.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.instantaneous.covariances import hadamard_cost, report_iteration, window_covariances
from bss_cli.core.models.instantaneous.whitening import projected_back, whitening
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import HadamardOptions

FLOOR = 1e-4  # on Phi, so that near silence moves nothing
STEP = 0.01  # the first pass's alpha
SHRINK = 0.3  # of alpha, after a pass that gains little
LITTLE = 1e-4  # a fall in the cost; the first passes away from an even blend gain little more
DAMPING = 10  # a move removes at most a tenth of a leak
TOLERANCE = 1e-3  # on the leak that a pass moves between sources


def fit(problem: Problem, options: HadamardOptions) -> Fit:
    white = whitening(problem)
    covariances = window_covariances(problem, white, options.window_ms) + FLOOR * np.eye(problem.sources)
    cost_of = hadamard_cost(covariances)
    w, alpha, cost, converged = np.eye(problem.sources), STEP, list[float](), False
    shrunk = False
    while len(cost) < options.iterations and not converged:
        inverse, before = adapt(w @ covariances @ w.T, alpha), cost_of(w)
        w[:] = np.linalg.solve(inverse, w)
        w /= np.linalg.norm(w, axis=1, keepdims=True)
        cost.append(cost_of(w))
        # Two passes at one step end alike wherever the optimum is, so only a smaller step is a test.
        converged = shrunk and bool(np.abs(inverse - np.eye(len(w))).max() < TOLERANCE)
        shrunk = before - cost[-1] < LITTLE
        alpha *= SHRINK if shrunk else 1
        report_iteration(problem, len(cost), options.iterations)
    return projected_back(problem, white, w, cost, converged)


def adapt(covariances: Array, alpha: float) -> Array:
    """The inverse of W after one pass of eq. 6 from the identity."""
    inverse = np.eye(covariances.shape[-1])
    off_diagonal = alpha * (1 - inverse)
    for covariance in covariances:
        w = np.linalg.inv(inverse)
        products = w @ covariance @ w.T
        phi = products.diagonal()
        # Where one output pauses, a plain step would overshoot by far, and rounding would then decide the result.
        inverse += off_diagonal * products / (phi[:, None] + DAMPING * alpha * phi.sum())
    return inverse
