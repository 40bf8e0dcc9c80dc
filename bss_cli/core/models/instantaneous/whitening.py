"""The two ends of every matrix method: whiten the recording, and project the separated sources back to the mics."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Fit, MatrixModel, Problem
from bss_cli.core.pipeline.prepare.survey import moments
from bss_cli.core.signal.recording import Recording

PROBES = 48  # short passages that show whether a source ever pauses
STEADY = 0.6  # a source's power in its quiet passages, over its mean
FAINT = 0.1  # a source's power at the mics, over the loudest one's


@dataclass(frozen=True)
class Whitening:
    covariance: Array  # (mics, mics), over the samples that are not digital silence
    matrix: Array  # (sources, mics): gives uncorrelated signals of unit power


def whitening(problem: Problem) -> Whitening:
    """Keeps the strongest directions, as many as there are sources."""
    _, covariance = moments(problem.centred)
    scale = _trust(covariance, problem.levels)
    values, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    roots = np.sqrt(np.maximum(values, 1e-14 * values[-1]))
    return Whitening(covariance, (vectors / roots).T[::-1][: problem.sources] * scale)


def projected_back(problem: Problem, white: Whitening, unmixing: Array, cost: list[float], converged: bool) -> Fit:
    """The fit for an `unmixing` of the whitened signals. Least squares gives each source its level at each mic."""
    unmixing = unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True)
    mixing = white.covariance @ white.matrix.T @ np.linalg.inv(unmixing)
    unmixing = unmixing @ white.matrix
    notes = []
    if spare := _noise_only(problem.centred, unmixing, mixing):
        notes.append(f"faint, steady noise fills {spare} of the {len(unmixing)} stems: there may be fewer sources")
    return Fit(MatrixModel(problem.recording, unmixing, mixing), len(cost), converged, cost, notes=notes)


def _trust(covariance: Array, levels: Array) -> Array:
    """A weight a mic: what the others predict of it, over what they do not, which its gain cannot change.

    Loudness decides among mics that share nothing, so the hiss of an unused input is not taken for a source.
    """
    power = np.diag(covariance)
    shared = power * np.diag(np.linalg.inv(covariance + 1e-6 * np.diag(power))) - 1
    return np.sqrt((shared + (levels / levels.max()) ** 2 + 1e-3) / power)


def _noise_only(recording: Recording, unmixing: Array, mixing: Array) -> int:
    """How many of the sources, each of unit power, are faint and never pause."""
    loudness = np.sum(mixing**2, 0)
    faint = unmixing[loudness < FAINT * loudness.max()]
    if not len(faint):
        return 0
    size = max(recording.rate // 25, 256)
    passages = (
        recording.read(at, at + size) for at in np.linspace(0, recording.samples - size, PROBES, dtype=int).tolist()
    )
    powers = np.sort([np.mean((faint @ passage) ** 2, 1) for passage in passages if passage.any()], 0)
    return int(np.sum(powers[len(powers) // 4] > STEADY)) if len(powers) else 0
