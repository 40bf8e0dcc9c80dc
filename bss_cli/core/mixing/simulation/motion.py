"""Where mouths and mics are, and which way they point, from moment to moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from bss_cli.core.kernels.arrays import Array

POSE_RATE = 50  # poses per second
NECK = 0.1  # metres from the axis that a head turns on to its mouth


def pose_times(seconds: float) -> Array:
    """With a second to spare, in which the last sound is still on its way."""
    return np.arange(int((seconds + 1) * POSE_RATE)) / POSE_RATE


def heading(angle: ArrayLike) -> Array:
    """`(..., 3)`: level unit vectors."""
    return np.stack([np.cos(angle), np.sin(angle), np.zeros(np.shape(angle))], axis=-1)


@dataclass(frozen=True)
class Course:
    position: Array  # (poses, 3), in metres from a corner of the room
    angle: Array  # (poses,): the azimuth that it faces, in radians

    @classmethod
    def fixed(cls, times: Array, position: ArrayLike, angle: float = 0) -> Self:
        return cls(np.broadcast_to(position, (len(times), 3)), np.broadcast_to(angle, len(times)))

    @property
    def moves(self) -> bool:
        return bool(np.ptp(self.position, axis=0).any())

    def carrying(self, ahead: float, left: float = 0, up: float = 0, turned: float = 0) -> "Course":
        """The course of something that is fastened to this one."""
        offset = ahead * heading(self.angle) + left * heading(self.angle + np.pi / 2) + [0, 0, up]
        return Course(self.position + offset, self.angle + turned)


def wander(rng: Generator, times: Array, pace: float, size: int) -> Array:
    """`(poses, size)`: smooth random courses of unit variance, which forget themselves in about `pace` seconds."""
    steps = 8  # of the noise, per deviation of the Gaussian that smooths it
    at = 2 * steps * times / pace
    noise = rng.standard_normal((size, int(at[-1]) + 8 * steps))
    smooth = gaussian_filter1d(noise, steps, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * steps)
    return np.stack([np.interp(at, np.arange(len(row)), row) for row in smooth], axis=1)


def fidgeting(rng: Generator, times: Array, body: Course, motion: float) -> Course:
    """At a `motion` of 1, a body sways by 1 cm, shifts by 5 cm and swivels by 8 degrees."""
    sway, shift = wander(rng, times, rng.uniform(0.8, 2), 3), wander(rng, times, rng.uniform(8, 30), 4)
    moves = (0.01 * sway + 0.05 * shift[:, :3]) * [1, 1, 0.4]
    return Course(body.position + motion * moves, body.angle + motion * np.radians(8) * shift[:, 3])


def head_on(rng: Generator, times: Array, body: Course, motion: float) -> Course:
    """At a `motion` of 1, a head looks about by 25 degrees and nods by 5 mm. It turns by at most 90 degrees."""
    look, nod = wander(rng, times, rng.uniform(1.5, 5), 1)[:, 0], wander(rng, times, 0.6, 1)
    turn = np.pi / 2 * np.tanh(motion * look * 25 / 90)
    return Course(body.position + motion * 0.005 * nod * [0, 0, 1], body.angle + turn)


def through(times: Array, when: ArrayLike, stops: ArrayLike) -> Array:
    """`(poses, values)`: passes through the rows of `stops` at the times `when`, with no jerk at the corners."""
    straight = [np.interp(times, np.asarray(when), column) for column in np.transpose(stops)]
    return gaussian_filter1d(np.transpose(straight), 0.25 * POSE_RATE, axis=0, mode="nearest")


def walk(rng: Generator, times: Array, spot: Array, reach: float) -> Array:
    """Spots `(poses, 3)` as azimuth, radius and height: a walk to and fro, within `reach` radians, with rests."""
    speed, rest = rng.uniform(0.25, 1), rng.uniform(0.3, 6)
    when, stops = [-rng.uniform(0, 2)], [spot]
    while when[-1] < times[-1]:
        goal = spot * [1, rng.uniform(0.85, 1.25), 1] + [rng.uniform(-reach, reach), 0, 0]
        metres = np.linalg.norm((goal - stops[-1]) * [spot[1], 1, 0])
        when += [when[-1] + metres / speed, when[-1] + metres / speed + rng.exponential(rest)]
        stops += [goal, goal]
    return through(times, when, stops)
