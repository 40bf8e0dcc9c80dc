"""The mics of the devices that people record with."""

import numpy as np

from bss_cli.core.mixing.simulation.acoustics import Mic
from bss_cli.core.mixing.simulation.motion import Course

CARDIOID = 0.5


def line(device: Course, count: int, spacing: float) -> list[Mic]:
    """Omnis from left to right, across the way that the device faces."""
    return [Mic(device.carrying(0, spacing * ((count - 1) / 2 - k))) for k in range(count)]


def ring(device: Course, count: int, radius: float) -> list[Mic]:
    angles = 2 * np.pi * np.arange(count) / count
    return [Mic(device.carrying(radius * np.cos(angle), radius * np.sin(angle))) for angle in angles]


def xy(device: Course, degrees: float) -> list[Mic]:
    """Crossed cardioids, one just above the other."""
    return [Mic(device.carrying(0, 0, 0.007 * side, side * np.radians(degrees / 2)), CARDIOID) for side in (1, -1)]


def ortf(device: Course) -> list[Mic]:
    return [Mic(device.carrying(0, 0.085 * side, 0, side * np.radians(55)), CARDIOID) for side in (1, -1)]
