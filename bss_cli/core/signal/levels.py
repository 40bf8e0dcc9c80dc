"""Levels and bands that several parts must agree on."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile
from bss_cli.core.signal.smoothing import across_frames

VOICE_HZ = 2400  # the band under this shows best whether someone is talking
BARELY_HEARD = 0.01  # a source's power at the reference mic, as a share of its power at its best mic
MUTED = 1e-7  # the range of a muted channel, which may be a constant once its DC offset is taken out
FLOOR_PERCENTILE = 5
STEADY = 0.6  # a steady signal's power in its quiet moments, over its mean


def noise_floor(energy: Array) -> tuple[Array, Array]:
    """The level `(bins, 1)` that `energy` `(bins, frames)` seldom falls under, and the smoothed energy that shows it.

    Digital silence is no noise, so it does not count.
    """
    smoothed = across_frames(across_frames(across_frames(energy, 1 / 3), 1 / 3), 1 / 4)
    sounding = energy.any(0)
    return percentile(smoothed[:, sounding] if sounding.any() else smoothed, FLOOR_PERCENTILE)[:, None], smoothed


def over_floor(energy: Array, floor: Array) -> Array:
    """How much of each point is sound and not noise: 0 up to four times the floor, and then rising to 1."""
    return np.maximum(1 - 4 * floor / (energy + TINY), 0) * (energy > 0)


def is_steady(signals: Array, rate: int) -> Array:
    """`(signals,)`: whether each never pauses, as noise and timecode do not."""
    size = min(max(rate // 25, 256), signals.shape[1])
    return holds_steady(np.var(signals[:, : signals.shape[1] // size * size].reshape(len(signals), -1, size), 2))


def holds_steady(powers: Array, share: float = STEADY) -> Array:
    """Whether the powers along the last axis are nearly as high in their quiet moments as on average."""
    return percentile(powers, 25) > share * powers.mean(-1)


def onsets(energy: Array) -> Array:
    """`(bins, frames)`, from 0 to 1: how far each point rises over the two frames before. There, echoes are weakest."""
    before = np.pad(energy, ((0, 0), (2, 0)), "edge")
    return np.maximum(1 - np.maximum(2 * before[:, :-2], before[:, 1:-1]) / (energy + TINY), 0) ** 2


def live_cells(audio: Array, edges: Array) -> Array:
    """`(channels, cells)`: whether each channel varies at all in the cells that start at `edges`, or is muted."""
    return np.maximum.reduceat(audio, edges, 1) - np.minimum.reduceat(audio, edges, 1) > MUTED
