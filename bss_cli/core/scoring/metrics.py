"""BSS Eval v3 and SI-SDR, for every reference against every estimate.

E. Vincent, R. Gribonval and C. Févotte, "Performance measurement in blind audio source separation", 2006.
An estimate splits into three orthogonal parts: the target, which is its projection on the delays of its own
reference; interference, which is what the other references' delays add; and artefacts, which are the rest.
"""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.scoring.correlations import correlate
from bss_cli.core.scoring.projection import projected_energy
from bss_cli.core.scoring.results import CEILING
from bss_cli.core.signal.recording import Recording


@dataclass(frozen=True)
class Measures:
    decibels: dict[str, Array]  # (references, estimates) for each score; meaningless where either is silent
    gram: Array  # (references, references): inner products
    estimate_energy: Array  # (estimates,)
    overlap: Array  # (references, estimates): inner products
    correlations: Array  # as `correlate` gives them


def measure(
    signals: Recording, references: int, channels: int, taps: int, images: bool, progress: Progress
) -> Measures:
    """`signals` holds `channels` rows for each reference, and then for each estimate."""
    rows = references * channels
    correlations, energies = correlate(signals, rows, taps, progress)
    inner = np.einsum("icjc->ij", correlations[:, 0].reshape(references, channels, -1, channels))
    energy = energies.reshape(-1, channels).sum(1)
    true, whole, overlap = energy[:references, None], energy[references:], inner[:, references:]

    def projected(systems: Array) -> Array:
        return projected_energy(systems).reshape(len(systems), -1, channels).sum(-1)

    target = projected(own_systems(correlations, channels))
    explained = projected(correlations[None]) if references > 1 else target
    scaled = overlap**2 / np.where(true > 0, true, 1)
    decibels = {
        "sdr": ratio(target, whole - target),
        "sir": ratio(target, explained - target),
        "sar": ratio(explained, whole - explained).repeat(references, 0),
        "si_sdr": ratio(scaled, whole - scaled),
    }
    if images:  # Here the reference itself is the aim, and the filter that the target forgives is spatial distortion.
        decibels["sdr"] = ratio(true, whole - 2 * overlap + true)
        decibels["isr"] = ratio(true, target - 2 * overlap + true)
    return Measures(decibels, inner[:, :references], whole, overlap, correlations)


def own_systems(correlations: Array, channels: int) -> Array:
    """A system for each reference, of its correlations with itself and with the estimates."""
    rows = len(correlations)
    own = [slice(row, row + channels) for row in range(0, rows, channels)]
    return np.stack([np.dstack([correlations[k, :, k], correlations[k, :, rows:]]) for k in own])


def ratio(wanted: Array, unwanted: Array) -> Array:
    """In dB, within the ceiling and the floor. Rounding can leave an energy just under zero."""
    tiny = np.finfo(float).tiny
    decibels = 10 * (np.log10(np.maximum(wanted, tiny)) - np.log10(np.maximum(unwanted, tiny)))
    return np.where(wanted > 0, decibels, -CEILING).clip(-CEILING, CEILING)
