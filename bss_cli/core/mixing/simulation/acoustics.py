"""How a shoebox room carries sound from a moving mouth to moving mics.

The direct path and the six first reflections follow the geometry exactly. The later echo leaves the mouth as a few
plane waves, each of which sets off a random tail with the coherence of a diffuse field. A step delays each wave
differently, so the echo changes within half a wavelength, as a real one does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.mixing.noise import coherence_factor
from bss_cli.core.mixing.rooms import SOUND
from bss_cli.core.mixing.simulation.motion import POSE_RATE, Course, heading

WAVES = 12  # that make up the late echo
PHASES = 64  # delays are rounded to a sample over this,
GRAIN = 16  # and they and the gains are held for this many samples
BLOCK = 2  # seconds that are rendered at a time
NEAREST = 0.02  # metres: a mic that is nearer to a mouth hears it no louder
SPEECH_HERTZ = 500  # where most of the power of speech lies


@dataclass(frozen=True)
class Mic:
    course: Course
    pattern: float = 0.0  # its share of dipole: 0 for an omni, 0.5 for a cardioid


def mouth_pattern(hertz: Array | float) -> Array:
    """A mouth's share of dipole. Behind the head, speech is 2 dB down at 200 Hz and 15 dB down at 6 kHz."""
    return 0.1 + 0.33 * np.square(hertz) / (np.square(hertz) + 1300**2)


class Room:
    def __init__(self, rng: Generator, size: Array, rt60: float, devices: Sequence[Sequence[Mic]], rate: int) -> None:
        """The mics of one device move as one. Sound has unit gain 1 m in front of a mouth."""
        self.size, self.rate, self.mics = size, rate, [mic for device in devices for mic in device]
        self.positions = np.array([mic.course.position[0] for mic in self.mics])
        self.axes = np.array([mic.pattern * heading(mic.course.angle[0]) for mic in self.mics])
        surface = 2 * size @ np.roll(size, 1)
        self.kept = np.exp(-0.161 * size.prod() / (surface * rt60)) if rt60 else 0.0  # energy per reflection (Eyring)
        self.echo = 16 * np.pi * self.kept / (surface * (1 - self.kept))  # the energy of all the reflections
        # Mics that keep still share the waves of the late echo, and a device that moves meets them at its own times.
        carriers = np.array(
            [k + 1 if device[0].course.moves else 0 for k, device in enumerate(devices) for _ in device]
        )
        self.groups = [np.flatnonzero(carriers == carrier) for carrier in np.unique(carriers)]
        self.lead = int((2 * np.linalg.norm(size) + 4) / SOUND * rate)  # samples that the longest path may take
        tails = self._tails(rng, rt60)
        self.span = next_fast_len(BLOCK * rate + 2 * self.lead + tails.shape[-1], real=True)
        self.tails = rfft(tails, self.span)  # (waves, mics, bins)

    def _tails(self, rng: Generator, rt60: float) -> Array:
        """Diffuse noise that builds up in 15 ms, and decays sooner above 3 kHz."""
        time = np.arange(next_fast_len(int((rt60 + 0.03) * self.rate), real=True)) / self.rate
        hertz, treble_speed = rfftfreq(len(time), 1 / self.rate), rng.uniform(1.05, 1.6)
        white = rfft(rng.standard_normal((WAVES, len(self.mics), len(time)), np.float32))
        diffuse = np.transpose(coherence_factor(hertz, self.positions, self.axes) @ white.T)
        treble = irfft(diffuse * (hertz**4 / (hertz**4 + 3000**4)).astype(np.float32), len(time))
        decay = 10 ** (-3 * time / max(rt60, 0.01))
        onset = np.clip(time / 0.015, 0, 1)
        onset *= np.sqrt(self.echo * self.kept / WAVES / np.sum((onset * decay) ** 2))
        tails = (irfft(diffuse, len(time)) - treble) * (onset * decay) + treble * (onset * decay**treble_speed)
        return tails.astype(np.float32)


class Paths:
    """All the ways from one mouth to a room's mics."""

    def __init__(self, rng: Generator, room: Room, mouth: Course) -> None:
        self._room, self._mouth = room, mouth
        self._leaving, self._arriving = _directions(rng), _directions(rng)
        self._signs = rng.choice([-1, 1], (WAVES, 1))  # so that each source has an echo of its own
        self._sample = np.arange(0, len(mouth.angle), POSE_RATE // 2)
        farthest = self._early(self._sample)[0][:, 0].mean(axis=-1).max()
        # No wave may overtake the direct sound.
        detours = self._detours(self._sample).min(axis=-1, keepdims=True)
        self._head_start = farthest + rng.uniform(0.5, 2, (WAVES, 1)) - detours

    def power(self) -> Array:
        """`(mics,)`: about how much of the power of speech reaches each mic."""
        _, gains, ahead = self._early(self._sample)
        mouth, mics = mouth_pattern(SPEECH_HERTZ), np.linalg.norm(self._room.axes, axis=1)
        early = np.median(np.sum((gains * (1 - mouth + mouth * ahead)) ** 2, axis=1), axis=-1)
        return early + self._room.echo * self._room.kept * _all_round(mouth) * _all_round(mics)

    def add(self, sound: Array, start: int, heard: Array) -> None:
        """Add a block that begins at sample `start` to `heard`: `(mics, span)`, from `lead` samples before that."""
        room, sounding = self._room, np.flatnonzero(sound)
        if not len(sounding):
            return
        sound, offset = sound[sounding[0] : sounding[-1] + 1], int(sounding[0])
        reach = _interpolator(room.rate).shape[-1] // 2
        grains = np.arange(-reach, len(sound) + room.lead - reach - GRAIN, GRAIN)
        at = np.clip((start + offset + grains + GRAIN / 2) * POSE_RATE / room.rate, 0, len(self._mouth.angle) - 2)
        poses = np.arange(int(at[0]), int(at[-1]) + 2)
        line = _DelayLine(sound, room.rate, room.lead, grains, at - poses[0])
        first, length = room.lead + offset - reach, GRAIN * len(grains)
        for row, paths in zip(heard, zip(*self._early(poses), strict=True), strict=True):
            row[first : first + length] += line.taps(*paths, summed=True)
        ahead = self._leaving @ heading(self._mouth.angle[poses]).T
        for mics, metres in zip(room.groups, self._detours(poses) + self._head_start, strict=True):
            waves = np.zeros((WAVES, room.span), np.float32)
            waves[:, first : first + length] = line.taps(metres, self._signs * np.ones(len(poses)), ahead)
            spectra = rfft(waves)
            for mic in mics:
                heard[mic] += irfft(np.sum(spectra * room.tails[:, mic], axis=0), room.span)

    def _early(self, poses: Array) -> tuple[Array, Array, Array]:
        """`(mics, 7, poses)`: each path's length, its gain, and the cosine at which it leaves the mouth."""
        room = self._room
        walls = np.vstack([np.zeros(3), np.eye(3), np.eye(3)])[:, None]  # the axis that each image is mirrored in
        far = np.array([0, 0, 0, 0, 1, 1, 1])[:, None, None]
        images = (1 - 2 * walls) * self._mouth.position[poses] + 2 * far * walls * room.size
        aims = (1 - 2 * walls) * heading(self._mouth.angle[poses])
        rays = images - np.array([mic.course.position[poses] for mic in room.mics])[:, None]
        metres = np.maximum(np.linalg.norm(rays, axis=-1), NEAREST)
        facing = heading(np.array([mic.course.angle[poses] for mic in room.mics]))
        patterns = np.array([mic.pattern for mic in room.mics])[:, None, None]
        pickup = 1 - patterns + patterns * np.einsum("mptx,mtx->mpt", rays, facing) / metres
        gains = room.kept ** (walls.sum(axis=-1) / 2) * pickup / metres
        return metres, gains, -np.einsum("mptx,ptx->mpt", rays, aims) / metres

    def _detours(self, poses: Array) -> Array:
        """`(groups, waves, poses)`: how the length of each wave's path changes as mouth and mics move."""
        mics = np.array([self._room.mics[group[0]].course.position[poses].T for group in self._room.groups])
        return -self._leaving @ self._mouth.position[poses].T - self._arriving @ mics


class _DelayLine:
    """A sound that can be tapped at delays which change. Each of its `grains` lies `at` a fraction of a pose."""

    def __init__(self, sound: Array, rate: int, longest: int, grains: Array, at: Array) -> None:
        kernels = _interpolator(rate)
        taps = kernels.shape[-1]
        windows = sliding_window_view(np.pad(sound.astype(np.float32), taps + GRAIN), taps)
        self._width = len(windows)
        delayed = (kernels.reshape(-1, taps) @ np.ascontiguousarray(windows).T).reshape(
            2, -1
        )  # (parts, phases * samples)
        self._omni, self._dipole = sliding_window_view(delayed, GRAIN, axis=1)
        self._starts = (grains + GRAIN + taps // 2).astype(np.int32)
        self._before, self._way = at.astype(int), (at % 1).astype(np.float32)
        self._steps, self._longest = PHASES * rate / SOUND, PHASES * (longest - taps - 2 * GRAIN)

    def taps(self, metres: Array, gains: Array, ahead: Array, summed: bool = False) -> Array:
        """The sound along paths that are given as `(paths, poses)`: `(paths, samples)`, or their sum."""
        values = np.array([(metres * self._steps + 0.5).clip(0, self._longest), gains, gains * ahead], np.float32)
        delays, omni, dipole = values[..., self._before] + np.diff(values)[..., self._before] * self._way
        steps = delays.astype(np.int32)
        whole = steps // PHASES
        rows = (steps - whole * PHASES) * self._width + (self._starts - whole).clip(0, self._width - GRAIN)
        formula = "pgs,pg->gs" if summed else "pgs,pg->pgs"
        heard = np.einsum(formula, self._omni[rows], omni) + np.einsum(formula, self._dipole[rows], dipole)
        return heard.reshape(*heard.shape[:-2], -1)


@cache
def _interpolator(rate: int) -> Array:
    """`(2, phases, taps)`: filters that give a mouth's omni and dipole parts, late by a fraction of a sample."""
    taps = 2 * max(ceil_div(rate, 1000), 16)
    lags = taps // 2 - np.arange(taps) - np.arange(PHASES)[:, None] / PHASES
    cycles = (np.arange(8 * taps) + 0.5) / (16 * taps)  # per sample, up to the Nyquist frequency
    dipole = mouth_pattern(cycles * rate)
    responses = np.cos(2 * np.pi * lags[..., None] * cycles) @ np.transpose([1 - dipole, dipole]) / len(cycles)
    return (np.moveaxis(responses, -1, 0) * np.cos(np.pi * lags / taps) ** 2).astype(np.float32)


def _directions(rng: Generator) -> Array:
    """`(waves, 3)`: unit vectors that are spread evenly over the sphere, in a random order."""
    order = rng.permutation(WAVES)
    height = (2 * order[:, None] + 1) / WAVES - 1
    return heading(2.39996 * order + rng.uniform(0, 2 * np.pi)) * np.sqrt(1 - height**2) + height * [0, 0, 1]


def _all_round(pattern: Array) -> Array:
    """A first-order pattern's power, as a mean over all directions."""
    return (1 - pattern) ** 2 + pattern**2 / 3
