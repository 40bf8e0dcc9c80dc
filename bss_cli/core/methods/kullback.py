"""Natural gradient descent on a Kullback divergence: Mansour, Kawamoto and Ohnishi, section 4.2.

As printed, eq. 7 pulls every window's covariance R toward I. Its gradient is linear in R, so over a recording it
only whitens. Here each output has a free gain in each window, as eq. 3 allows. The divergence is then half of eq. 5.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.instantaneous.covariances import diagonals, hadamard_cost, report_iteration, window_covariances
from bss_cli.core.models.instantaneous.whitening import projected_back, whitening
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import KullbackOptions

FLOOR = 1e-4  # on an output's power, so that no gain is infinite
TOLERANCE = 1e-5  # on the gradient; the path magnifies rounding, so it must end close to the optimum
MEMORY = 10  # a step must beat the worst of this many costs
MARGIN = 0.1  # by this share of the fall that the gradient promises, or the steps can go round in a cycle


def fit(problem: Problem, options: KullbackOptions) -> Fit:
    white = whitening(problem)
    covariances = window_covariances(problem, white, options.window_ms) + FLOOR * np.eye(problem.sources)
    doubled = hadamard_cost(covariances)
    w, step = np.eye(problem.sources), 0.1
    cost, gradient = [doubled(w) / 2], natural_gradient(w, covariances)
    while not (converged := bool(np.abs(gradient).max() < TOLERANCE)) and len(cost) < options.iterations:
        worst, fall = max(cost[-MEMORY:]), MARGIN * np.vdot(gradient, gradient)
        while (value := doubled(moved := w - step * gradient @ w) / 2) > worst - step * fall:
            step /= 2
        w, previous, gradient = moved, gradient, natural_gradient(moved, covariances)
        step = _next_step(step * previous, previous - gradient)
        cost.append(value)
        report_iteration(problem, len(cost), options.iterations)
    return projected_back(problem, white, w, cost, converged)


def natural_gradient(w: Array, covariances: Array) -> Array:
    """The mean over windows of diag(R)^-1 R - I, where R is the outputs' covariance."""
    weighted = np.tensordot(1 / diagonals(w, covariances), covariances, (0, 0)) / len(covariances)
    return np.einsum("ni,nij->nj", w, weighted) @ w.T - np.eye(len(w))


def _next_step(move: Array, change: Array) -> float:
    """Barzilai and Borwein's step: the inverse of the curvature that the last move met."""
    return float(min(abs(np.vdot(move, change)) / (np.vdot(change, change) + 1e-300), 1))
