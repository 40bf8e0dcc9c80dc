"""The two ends of every matrix method: whiten the recording, and project the separated sources back to the mics."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Fit, MatrixModel, Problem


@dataclass(frozen=True)
class Whitening:
    covariance: Array  # (mics, mics), over the samples that are not digital silence
    matrix: Array  # (sources, mics): gives uncorrelated signals of unit power


def whitening(problem: Problem) -> Whitening:
    """Keeps the strongest directions, as many as there are sources."""
    covariance = problem.covariance
    scale = _trust(covariance, problem.levels)
    values, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    roots = np.sqrt(np.maximum(values, 1e-14 * values[-1]))
    return Whitening(covariance, (vectors / roots).T[::-1][: problem.sources] * scale)


def projected_back(problem: Problem, white: Whitening, unmixing: Array, cost: list[float], converged: bool) -> Fit:
    """The fit for an `unmixing` of the whitened signals. Least squares gives each source its level at each mic."""
    unmixing = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    mixing = white.covariance @ white.matrix.T @ np.linalg.inv(unmixing)
    unmixing = unmixing @ white.matrix
    return Fit(MatrixModel(problem.recording, unmixing, mixing), len(cost), converged, cost)


def _trust(covariance: Array, levels: Array) -> Array:
    """A weight per mic: the power that it shares with the others over the power that it does not, whatever its gain.

    Loudness decides among mics that share nothing, so the hiss of an unused input is not taken for a source.
    """
    power = np.diag(covariance)
    shared = power * np.diag(np.linalg.inv(covariance + 1e-6 * np.diag(power))) - 1
    return np.sqrt((shared + (levels / levels.max()) ** 2 + 1e-3) / power)
