"""Sounds that are not speech, for training and testing the speech model. Each is `(samples,)` at 16 kHz."""

import numpy as np
from numpy.random import Generator

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.simulation.sounds import (
    RATE,
    Sound,
    clatter,
    coloured,
    drums,
    events,
    instrument,
    machine,
    strike,
    texture,
)

__all__ = [
    "NOISES",
    "RATE",
    "SOURCES",
    "Sound",
    "bird",
    "bursts",
    "clatter",
    "coloured",
    "drums",
    "events",
    "instrument",
    "machine",
    "strike",
    "texture",
]


def bird(rng: Generator, samples: int) -> Array:
    centre = rng.uniform(800, 4500)

    def chirp() -> Array:
        time = np.linspace(0, 1, int(rng.uniform(0.04, 0.4) * RATE))
        hertz = centre * (1 + rng.uniform(-0.4, 0.4) * time + rng.uniform(0, 0.15) * np.sin(rng.uniform(0, 40) * time))
        return np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.hanning(len(time))

    return events(rng, samples, lambda: rng.exponential(0.25), chirp)


def bursts(rng: Generator, samples: int) -> Array:
    """Noise that starts and stops, as a drill, a tap or a test signal does."""
    noise = [rng.standard_normal(samples), machine(rng, samples), texture(rng, samples)][rng.integers(3)]
    length = rng.uniform(0.15, 1.5)
    gate = events(rng, samples, lambda: length * rng.uniform(1, 3), lambda: np.ones(int(length * RATE)))
    return noise * gate


SOURCES: list[Sound] = [instrument, instrument, instrument, instrument, drums, bird, machine, texture, bursts]
NOISES: list[Sound] = [machine, clatter, texture, texture]
