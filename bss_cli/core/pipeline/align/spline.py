"""A smoothing spline of the lag, fitted to measured changes of it, with a step at each dropout."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.pipeline.align.signatures import Evidence

KNOT_SECONDS, MAX_KNOTS = 5.0, 500
NOISE = 10.0  # of one block's lag, in microseconds, for the scale of `wander`
WANDERS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)  # the drift's random walk, in ppm per root second
FOLDS, FOLD_SECONDS = 4, 12.0  # longer than most turns, since the errors within one turn are alike
TOLERATED_LOSS = 1.04  # a stiffer curve is preferred unless it predicts this much worse


class Spline:
    """Its coefficients are the lag at each of `knots`, then the shift of each segment of blocks."""

    def __init__(self, evidence: Evidence, segments: Array | None = None) -> None:
        times = evidence.times
        segments = np.zeros(len(times), int) if segments is None else segments
        count = int(np.clip((times[-1] - times[0]) / KNOT_SECONDS, 2, MAX_KNOTS))
        self.knots = np.linspace(times[0] - 0.5, times[-1] + 0.5, count)
        self._evidence, size = evidence, count + segments.max() + 1
        left, share = np.divmod(np.interp(times, self.knots, np.arange(count)), 1)
        rows, columns = np.tile(np.arange(len(times)), 3), np.hstack([left, left + 1, count + segments]).astype(int)
        self._blocks = sparse.csr_array((np.hstack([1 - share, share, np.ones(len(times))]), (rows, columns)))
        self._links = self._blocks[evidence.later] - self._blocks[evidence.earlier]  # the design matrix

        bends = np.diff(np.eye(count, size), 2, axis=0)
        self._penalty = bends.T @ bends * NOISE**2 / (self.knots[1] - self.knots[0]) ** 3
        self._lines = np.eye(size)[:, count - 1 :]
        self._lines[:count, 0] = np.linspace(0, 1, count)

    def lags(self, coefficients: Array) -> Array:
        """At each block."""
        return self._blocks @ coefficients

    def residuals(self, coefficients: Array) -> Array:
        """Of each link."""
        return self._evidence.changes - self._links @ coefficients

    def improved(self, coefficients: Array, weights: Array, wander: float) -> Array:
        """The weighted least-squares fit. What no link tells stays as in `coefficients`."""
        return self._solutions(coefficients, weights, [wander])[0]

    def best_wander(self, coefficients: Array, weights: Array) -> float:
        """By cross-validation: how freely the curve should bend. Zero is a straight line."""
        folds, evidence = (self._evidence.times // FOLD_SECONDS) % FOLDS, self._evidence
        if evidence.times[-1] - evidence.times[0] < FOLDS * FOLD_SECONDS:
            return 0.0
        losses = np.zeros(len(WANDERS))
        for fold in range(FOLDS):
            held = (folds[evidence.earlier] == fold) | (folds[evidence.later] == fold)
            fits = self._solutions(coefficients, weights * ~held, WANDERS)
            losses += [np.abs(self.residuals(fit)) @ (weights * held) for fit in fits]
        return WANDERS[int(np.argmax(losses <= TOLERATED_LOSS * losses.min()))]

    def _solutions(self, start: Array, weights: Array, wanders: Sequence[float]) -> list[Array]:
        weighted = self._links.T * (weights * len(self._evidence.times) / (weights.sum() + TINY))
        normal, count = (weighted @ self._links).toarray(), len(self.knots)

        def solved(wander: float) -> Array:
            origin = start.copy()
            if not wander:
                origin[:count] = np.linspace(start[0], start[count - 1], count)
            pull = weighted @ self.residuals(origin)
            if not wander:
                lines = self._lines
                return origin + lines @ _damped_solve(lines.T @ normal @ lines, lines.T @ pull)
            penalty = self._penalty / wander**2
            return origin + _damped_solve(normal + penalty, pull - penalty @ origin)

        return [solved(wander) for wander in wanders]


def _damped_solve(matrix: Array, vector: Array) -> Array:
    """Links tell only differences, so the matrix is singular."""
    return np.linalg.solve(matrix + 1e-6 * np.eye(len(matrix)), vector)
