"""Synthetic music, knocks and noises. Each is `(samples,)` at 16 kHz."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.stft import Stft

RATE = 16_000
Sound = Callable[[Generator, int], Array]


def coloured(rng: Generator, signal: Array, tilt_db: float = 0) -> Array:
    """Under a random smooth filter that slopes by `tilt_db` per octave."""
    octaves = np.log2(np.fft.rfftfreq(len(signal), 1 / RATE) / 60 + 1)
    curve = tilt_db * octaves + np.interp(octaves, np.arange(8), rng.normal(0, 4, 8))
    return np.fft.irfft(np.fft.rfft(signal) * 10 ** (curve / 20), len(signal))


def events(rng: Generator, samples: int, gap: Callable[[], float], event: Callable[[], Array]) -> Array:
    """An `event` after each `gap` in seconds."""
    signal, start = np.zeros(samples), int(rng.uniform(0, 0.3) * RATE)
    while start < samples:
        sound = event()[: samples - start]
        signal[start : start + len(sound)] += sound
        start += max(int(gap() * RATE), 1)
    return signal


def instrument(rng: Generator, samples: int) -> Array:
    """Notes or chords of one timbre, plucked or bowed."""
    beat, lowest, slope = rng.uniform(0.12, 0.6), 45 * 2 ** rng.uniform(0, 3.5), rng.uniform(0.5, 2)
    decay, attack, vibrato = rng.choice([0.3, 2, 6]), rng.choice([0.003, 0.05]), rng.choice([0, 0, 0.01, 0.02])
    timbre, voices = rng.uniform(0.2, 1, 24) / np.arange(1, 25) ** slope, rng.choice([1, 1, 3])

    def note() -> Array:
        time = np.arange(int(beat * rng.choice([1, 1.5, 3]) * RATE)) / RATE
        tone = np.zeros(len(time))
        for pitch in lowest * 2 ** (rng.integers(0, 15, voices) / 12):
            phase = 2 * np.pi * pitch * (time + vibrato * np.sin(35 * time) / 35)
            harmonics = np.arange(1, min(25, int(7800 / pitch)))
            tone += timbre[: len(harmonics)] @ np.sin(np.outer(harmonics, phase))
        return tone * np.exp(-decay * time) * np.minimum(time / attack, 1) * np.minimum(30 * time[::-1], 1)

    return coloured(rng, events(rng, samples, lambda: beat * rng.choice([1, 1, 2]), note))


def strike(rng: Generator) -> Array:
    """A burst of noise and a few ringing modes: a drum, a dish or a door."""
    time, ring = np.arange(RATE // 2) / RATE, rng.uniform(8, 80)
    modes = np.sin(2 * np.pi * np.outer(60 * 2 ** rng.uniform(0, 7, 4), time)).sum(0) * np.exp(-ring * time)
    burst = coloured(rng, rng.standard_normal(len(time)), rng.uniform(-6, 3)) * np.exp(-rng.uniform(15, 150) * time)
    return rng.uniform(0, 0.5) * modes + burst / np.abs(burst).max()


def drums(rng: Generator, samples: int) -> Array:
    kit, beat = [strike(rng) for _ in range(4)], rng.uniform(0.1, 0.35)
    return events(rng, samples, lambda: beat, lambda: rng.uniform(0.3, 1) * kit[rng.integers(4)])


def clatter(rng: Generator, samples: int) -> Array:
    busy = rng.uniform(0.05, 0.8)
    strikes = events(rng, samples, lambda: rng.exponential(busy), lambda: rng.lognormal(0, 0.8) * strike(rng))
    steady = machine(rng, samples)
    return strikes / strikes.std() + rng.uniform(0.2, 1) * steady / steady.std()


def machine(rng: Generator, samples: int) -> Array:
    """A fan or an engine: noise and hum, which may throb or swell."""
    time, pitch = np.arange(samples) / RATE, rng.uniform(30, 200)
    rush = coloured(rng, rng.standard_normal(samples), rng.uniform(-8, 0))
    hum = rng.exponential(1, 8) @ np.sin(2 * np.pi * pitch * np.outer(np.arange(1, 9), time))
    throb = 1 + rng.choice([0, 0, 0.3, 0.8]) * np.sin(2 * np.pi * 2 ** rng.uniform(-3, 4) * time)
    return (rush / rush.std() + rng.choice([0, 0, 0.1, 0.3]) * hum) * throb


def texture(rng: Generator, samples: int) -> Array:
    """Noise whose level wanders in time and frequency, as water, traffic and wind do."""
    stft = Stft.lasting(32, RATE)
    frames = stft.covering(0, samples)
    shape = stft.bins, 1, len(frames)
    wander = gaussian_filter(rng.standard_normal(shape), 2 ** rng.uniform((1, 0, 1), (6, 0, 6)), mode="wrap")
    ripple = gaussian_filter(rng.standard_normal((stft.bins, 1, 1)), rng.uniform(0.5, 4))
    decibels = rng.choice([0, 2, 4, 7]) * wander / wander.std() + rng.choice([0, 2, 5]) * ripple / ripple.std()
    spectra = 10 ** (decibels / 20) * np.exp(2j * np.pi * rng.random(shape))
    return coloured(rng, stft.synthesise(spectra, frames, 0, samples)[0], rng.uniform(-8, 2))
