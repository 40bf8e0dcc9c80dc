"""Which places belong to one talker.

A sway of 2 cm changes the echoes enough to make a new place. It hardly changes the direct path, or the lowest bins.
"""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array, cosines, spread
from bss_cli.core.models.places.activity import MAX_FITTED
from bss_cli.core.models.places.stretches import Stretches, frames_of, lowest_bin
from bss_cli.core.signal.direct_path import direct_path, path_similarity
from bss_cli.core.signal.recording import Recording

LOW_BINS = 50  # up to about 900 Hz
SAME_TALKER = 0.57  # the similarity of one talker's places is mostly over 0.6, and that of two talkers' under 0.55


def place_similarity(recording: Recording, stretches: Stretches, signature: Array, groups: Sequence[Array]) -> Array:
    """`(places, places)`, up to 1."""
    bin_hz, paths = recording.rate / frames_of(recording).size, []
    for group in groups:
        directions, sound, _ = stretches.take(spread(group, MAX_FITTED)).points()
        paths.append(direct_path(directions, sound, bin_hz, lowest_bin(recording)))
    low = cosines(np.array([signature[group, :LOW_BINS].sum(0) for group in groups]))
    return (2 * path_similarity(paths) + low) / 3
