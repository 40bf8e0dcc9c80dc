"""Which places belong to one talker.

A sway of 2 cm changes the echoes enough to make a new place. It hardly changes the direct path, or the lowest bins,
so those join places into seats. Only the voice can join two seats.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from bss_cli.core.kernels.arrays import Array, cosines, runs, spread
from bss_cli.core.models.places.activity import MAX_FITTED
from bss_cli.core.models.places.stretches import Stretches, frames_of, lowest_bin
from bss_cli.core.models.places.voices import SAME_VOICE, Voice
from bss_cli.core.signal.direct_path import DirectPath, direct_path, path_similarity
from bss_cli.core.signal.recording import Recording

LOW_BINS = 50  # up to about 900 Hz
SAME_SEAT = 0.57  # the similarity of one seat's places is mostly over 0.6, and that of two seats' under 0.55
NEAR = 0.25  # the similarity of two seats that a lean can reach
LEANING = 0.8  # neighbours are many, so their voices must match more closely
MIN_TURN, MIN_TURNS = 12, 2  # cells, and turns of that length from each seat


def place_voices(recording: Recording, stretches: Stretches, groups: Sequence[Array]) -> list[Voice]:
    bins = len(stretches.energy)
    hertz = (lowest_bin(recording) + np.arange(bins)) * recording.rate / frames_of(recording).size
    return [Voice.of(stretches.energy[:, group].reshape(bins, -1), hertz) for group in groups]


def seat_similarity(speaking: Array, voices: Sequence[Voice], nearness: Array) -> Array:
    """`(seats, seats)`, over 1 where two seats are one person's. `speaking` is `(seats, cells)`.

    That takes the same voice, and several turns from each seat. Someone who changed seat never speaks from the old one
    again. Someone who leans far stays near, by `nearness`, and has no exchange with themselves.
    """
    turns = [np.array([run for run in runs(row) if run[1] - run[0] >= MIN_TURN]) for row in speaking]
    similarity = np.zeros_like(nearness)
    for i, j in permutations(range(len(voices)), 2):
        if min(len(turns[i]), len(turns[j])) < MIN_TURNS:
            continue
        gaps = np.maximum(turns[j][:, 0] - turns[i][:, 1:], turns[i][:, :1] - turns[j][:, 1])
        moved, replies = turns[i][-1, 1] <= turns[j][0, 0] + MIN_TURN, np.sum(gaps <= MIN_TURN)
        if moved or (nearness[i, j] > NEAR and replies < MIN_TURNS):
            alike = SAME_VOICE / voices[i].distance(voices[j]) * (1 if moved else LEANING)
            similarity[i, j] = similarity[j, i] = max(similarity[j, i], alike)
    return similarity


def place_paths(recording: Recording, stretches: Stretches, groups: Sequence[Array]) -> list[DirectPath]:
    points = (stretches.take(spread(group, MAX_FITTED)).points() for group in groups)
    return [path_of(recording, directions, sound) for directions, sound, _ in points]


def place_similarity(paths: Sequence[DirectPath], signature: Array, groups: Sequence[Array]) -> Array:
    """`(places, places)`, up to 1."""
    low = cosines(np.array([signature[group, :LOW_BINS].sum(0) for group in groups]))
    return (2 * path_similarity(paths) + low) / 3


def path_of(recording: Recording, directions: Array, weights: Array) -> DirectPath:
    return direct_path(directions, weights, recording.rate / frames_of(recording).size, lowest_bin(recording))
