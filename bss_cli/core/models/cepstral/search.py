"""Finds each frame's cepstra by gradient descent on a method's cost, then applies Winter's estimator (eq. 18)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cepstral.cepstrum import Statistics, basis
from bss_cli.core.models.cepstral.circulant import Mixing, Precision
from bss_cli.core.models.cepstral.framewise import FramewiseModel, read_frames
from bss_cli.core.models.interface import Fit, Problem

CURVATURE_SHARE = 0.5  # of the curvature that a source would give the cost if it were alone
MOMENTUM = 0.5
GROW, SHRINK = 1.2, 0.4  # a frame's step, after one that lowered its cost and one that did not
REFINEMENTS = 3  # steps for a frame that starts from the key frames around it
PROBES = 20  # frames that the report's curve follows
MIN_SETTLED = 0.9  # share of them that must have stopped for the fit to count as converged

Cost = Callable[[Array, Array], tuple[Array, Array]]  # cepstra and X to each frame's cost, and its gradient


def curvature(mixing: Mixing, speech: Statistics) -> Array:
    """A typical Hessian in a source's cepstrum: the Fisher information of a frame, and that of speech at large."""
    cosines = basis(len(speech.mean), mixing.size)
    return CURVATURE_SHARE * (cosines * mixing.copies) @ cosines.T / 2 + np.linalg.inv(speech.covariance)


@dataclass(frozen=True)
class Search:
    """Descent with momentum, in which each frame has a step size of its own and stops on its own."""

    mixing: Mixing
    cost: Cost
    start: Array  # (coefficients,); its level is set frame by frame
    preconditioner: Array  # (coefficients, coefficients)
    iterations: int
    lower: Array | float = -np.inf
    upper: Array | float = np.inf
    tolerance: float = 0.1  # on the change in a frame's cost, which is a log likelihood
    key_frames: int = 1  # one frame in so many gets the full search

    def fit(self, problem: Problem) -> Fit:
        """Frames are solved as the stems are rendered. A few are solved here, for the report's curve."""
        mixing, recording = self.mixing, problem.centred
        frame, (mics, sources, _) = mixing.size - mixing.gap, mixing.h.shape
        values = mics * max(mics * mixing.missing**2, 2 * max(mics, sources) * mixing.size)

        def spectra(start: int, stop: int) -> Array:
            return mixing.spectra(read_frames(recording, range(start, stop), frame))

        model = FramewiseModel(lambda batch: self.estimate(spectra(batch.start - 1, batch.stop + 1)), frame, values)
        numbers = np.linspace(0, 2 * recording.samples // frame, min(PROBES, model.batch) + 2, dtype=int)[1:-1]
        probes = np.concatenate([spectra(k, k + 1) for k in numbers.tolist()])
        _, curve, settled = self._descend(probes, self._first_guess(probes), self.iterations)
        return Fit(model, len(curve), settled >= MIN_SETTLED, curve)

    def estimate(self, x: Array) -> Array:
        """Y = R H' C X for all but the first and last frame, with R the mean of a frame's own and its neighbours'."""
        own = np.exp(self._cepstra(x) @ basis(len(self.start), self.mixing.size))
        r = (own[:-2] + own[1:-1] + own[2:]) / 3
        return self.mixing.frames(r * self.mixing.back(Precision(self.mixing, r).times(x[1:-1])))

    def _cepstra(self, x: Array) -> Array:
        """`(frames, sources, coefficients)` for consecutive frames.

        Speech changes slowly, so the frames between two key frames start from what was found there, each at its own
        level. That is faster than a full search of each, and fits less of a short frame's chance detail.
        """
        guess, numbers = self._first_guess(x), np.arange(len(x))
        is_key = (numbers % self.key_frames == 0) | (numbers == numbers[-1])
        found = self._descend(x[is_key], guess[is_key], self.iterations)[0]
        if is_key.all():
            return found
        weights = np.array([np.interp(numbers, numbers[is_key], key) for key in np.eye(len(found))])
        cepstra = guess + np.tensordot(weights.T, found - guess[is_key], 1)
        cepstra[~is_key] = self._descend(x[~is_key], cepstra[~is_key], min(REFINEMENTS, self.iterations))[0]
        return cepstra

    def _descend(self, x: Array, cepstra: Array, iterations: int) -> tuple[Array, list[float], float]:
        """Improves `cepstra` in place. Also gives the mean cost by iteration, and the share of frames that stopped."""
        cost, gradient = self.cost(cepstra, x)
        step, velocity, curve = np.ones((len(x), 1, 1)), np.zeros_like(cepstra), list[float]()
        active = np.flatnonzero(x.any((1, 2)))
        while len(active) and len(curve) < iterations:
            move = _bounded(step[active] * gradient[active] @ self.preconditioner)
            trial = np.clip(cepstra[active] - move + MOMENTUM * velocity[active], self.lower, self.upper)
            trial_cost, trial_gradient = self.cost(trial, x[active])
            gain = cost[active] - trial_cost
            better = gain > 0
            velocity[active] = (trial - cepstra[active]) * better[:, None, None]
            step[active] *= np.where(better, GROW, SHRINK)[:, None, None]
            moved = active[better]
            cepstra[moved], cost[moved], gradient[moved] = trial[better], trial_cost[better], trial_gradient[better]
            active = active[np.abs(gain) > self.tolerance]
            curve.append(float(cost.mean()))
        return cepstra, curve, 1 - len(active) / len(x)

    def _first_guess(self, x: Array) -> Array:
        """Every source with the same spectrum, at a level that accounts for the frame's power."""
        cepstra = np.tile(self.start, (len(x), self.mixing.h.shape[1], 1))
        typical = np.exp(self.start @ basis(len(self.start), self.mixing.size)).mean()
        cepstra[..., 0] += np.log((np.mean(np.abs(x) ** 2, (1, 2)) + self.mixing.noise) / typical)[:, None] / 2
        return np.clip(cepstra, self.lower, self.upper)


def _bounded(move: Array) -> Array:
    """Cut so that no source's log spectrum changes by more than 1, as an RMS over bins."""
    change = np.sqrt(8 * np.sum(move**2, -1, keepdims=True) - 4 * move[..., :1] ** 2)
    return move / np.maximum(change, 1)
