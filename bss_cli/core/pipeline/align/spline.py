"""A smoothing spline of the lag, fitted to measured changes of it, with a step at each dropout."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.pipeline.align.signatures import Evidence

KNOT_SECONDS, MAX_KNOTS = 5.0, 500
NOISE = 10.0  # of one block's lag, in microseconds, for the scale of `wander`
WANDERS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)  # the drift's random walk, in ppm per root second
FOLDS, FOLD_SECONDS = 4, 12.0  # longer than most turns, since the errors within one turn are alike
TOLERATED_LOSS = 1.04  # a stiffer curve is preferred unless it predicts this much worse


class Spline:
    """Its coefficients are the lag at each of `knots`, then the shift of each section of blocks."""

    def __init__(self, evidence: Evidence, sections: Array | None = None) -> None:
        times = evidence.times
        sections = np.zeros(len(times), int) if sections is None else sections
        count = int(np.clip((times[-1] - times[0]) / KNOT_SECONDS, 2, MAX_KNOTS))
        self.knots = np.linspace(times[0] - 0.5, times[-1] + 0.5, count)
        self._evidence, self._size = evidence, count + sections.max() + 1
        left, share = np.divmod(np.interp(times, self.knots, np.arange(count)), 1)
        self._columns = np.stack([left, left + 1, count + sections]).astype(int)
        self._values = np.stack([1 - share, share, np.ones(len(times))])

        bends = np.diff(np.eye(count, self._size), 2, axis=0)
        self._penalty = bends.T @ bends * NOISE**2 / (self.knots[1] - self.knots[0]) ** 3
        self._lines = np.eye(self._size)[:, count - 1 :]
        self._lines[:count, 0] = np.linspace(0, 1, count)

    def lags(self, coefficients: Array) -> Array:
        """At each block."""
        return (coefficients[self._columns] * self._values).sum(0)

    def residuals(self, coefficients: Array) -> Array:
        """Of each link."""
        lags, evidence = self.lags(coefficients), self._evidence
        return evidence.changes - (lags[evidence.later] - lags[evidence.earlier])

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
        evidence, size, count = self._evidence, self._size, len(self.knots)
        weights = weights * (len(evidence.times) / (weights.sum() + TINY))
        columns = np.vstack([self._columns[:, evidence.later], self._columns[:, evidence.earlier]])
        values = np.vstack([self._values[:, evidence.later], -self._values[:, evidence.earlier]])
        normal = np.zeros((size, size))
        for column, value in zip(columns, values * weights, strict=True):
            normal += np.bincount((column * size + columns).ravel(), (value * values).ravel(), size**2).reshape(
                size, -1
            )

        def solved(wander: float) -> Array:
            origin = start.copy()
            if not wander:
                origin[:count] = np.linspace(start[0], start[count - 1], count)
            pull = np.bincount(columns.ravel(), (values * weights * self.residuals(origin)).ravel(), size)
            if not wander:
                lines = self._lines
                return origin + lines @ _damped_solve(lines.T @ normal @ lines, lines.T @ pull)
            penalty = self._penalty / wander**2
            return origin + _damped_solve(normal + penalty, pull - penalty @ origin)

        return [solved(wander) for wander in wanders]


def _damped_solve(matrix: Array, vector: Array) -> Array:
    """Links tell only differences, so the matrix is singular."""
    return np.linalg.solve(matrix + 1e-6 * np.eye(len(matrix)), vector)
