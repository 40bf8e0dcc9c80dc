"""Signs of a source with a place of its own that sounds all through a conversation, such as a radio.

No talker is ever alone then, so their SCMs cannot simply be measured. Echoes ripple the directions of a place from
bin to bin, in a pattern of its own, and such a source's pattern keeps coming back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines, percentile, spread
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.models.cacgmm.em import densities, inverse_shapes, m_step
from bss_cli.core.models.places.activity import MAX_FITTED
from bss_cli.core.models.places.stretches import Stretches
from bss_cli.core.models.places.talkers import SAME_SEAT, path_of
from bss_cli.core.signal.direct_path import DirectPath, path_similarity
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_bins, across_frames

PAUSES = 12  # one frame in so many counts as a pause
PLACED, SURELY_PLACED, DOMINANT = 0.4, 0.55, 0.7  # the match between the ripples of early and late pauses
STEADY = 1.5  # the spread of a band's log power in the pauses; a fan's stays under this
MAX_MICS = 4
TONAL_BINS = 100  # up to about 1.7 kHz; a melody may have nothing above them
MIN_MATCH = 0.35  # people who take turns stay under 0.3 unless they lean far
MIN_POWER = 0.004  # of the recording's; a fainter source is not worth giving up the talkers' places for


def never_stopping(stretches: Stretches, talkers: Sequence[Array]) -> int | None:
    """Which of the `talkers`, given as the numbers of their stretches, is heard in all the others' turns, if any.

    Its ripples come back between their words. That counts for more if it is one-sided, since neighbours match too.
    """
    if len(talkers) < 2:
        return None
    turns = [stretches.take(spread(numbers, MAX_FITTED)) for numbers in talkers]
    audible = np.array([own.energy.mean() for own in turns]) > MIN_POWER * stretches.energy.mean()
    loud, quiet = zip(*map(_loud_and_quiet, turns), strict=True)
    others = ~np.eye(len(turns), dtype=bool)

    def match(bins: slice) -> Array:
        heard = cosines(np.array([*loud, *quiet])[:, bins])[: len(turns), len(turns) :]
        return percentile((heard + (heard - heard.T) / 2)[others].reshape(len(turns), -1), 50)

    matches = np.maximum(match(slice(None)), match(slice(TONAL_BINS))) * audible
    return int(matches.argmax()) if matches.max() > MIN_MATCH else None


class Pauses(NamedTuple):
    placed: float  # their power over the recording's if their sound has a place, or else 0
    apart: bool  # that place is no talker's
    lively: bool  # the sound varies too much and is too loud for a background
    unlike: Array | None  # for `Stretches.read` to leave their sound out, if it is plain enough to blur the places


def listen_to_pauses(recording: Recording, stretches: Stretches, paths: Sequence[DirectPath]) -> Pauses:
    """A source that is never alone for long is no place. It shows only in the quietest frames."""
    energy = stretches.energy.reshape(len(stretches.energy), -1)
    sounding = np.flatnonzero(energy.any(0))
    levels = across_frames(np.log(energy[:, sounding] + TINY).mean(0, keepdims=True), 0.25)[0]
    quietest = np.sort(sounding[np.argsort(levels)[: len(levels) // PAUSES + 2]])
    directions, quiet = stretches.points()[0][..., quietest], energy[:, quietest]
    halves = np.arange(len(quietest)) * 2 // len(quietest) == [[0], [1]]
    recurrence = cosines(_ripples(directions, halves[:, None]))[0, 1]
    share = float(quiet.mean() / energy[:, sounding].mean())
    logs = np.log(across_bins(quiet[:, None], 2)[:, 0] + TINY)
    liveliness = np.average(percentile(logs, 80) - percentile(logs, 20), weights=np.sqrt(quiet.mean(1)) + TINY)
    nearest = path_similarity([path_of(recording, directions, np.ones_like(quiet)), *paths])[0, 1:].max()
    apart, lively = recurrence > SURELY_PLACED and nearest < SAME_SEAT, liveliness > STEADY and share > MIN_POWER
    # On two mics, leaving out one direction takes too much of the talkers with it.
    unlike = _unlike(directions) if recurrence > DOMINANT and share > MIN_POWER and recording.channels > 2 else None
    return Pauses(share if recurrence > PLACED else 0, bool(apart), bool(lively), unlike)


def _unlike(directions: Array) -> Array:
    """B^-1 of one class that is fitted to the points, scaled so that most of them stay under 1."""
    points = outer(directions)
    every = np.ones_like(points[:, :1])
    closeness = every.copy()
    for _ in range(5):
        inverse = inverse_shapes(m_step(every, closeness, points), 1e-4)
        closeness = densities(inverse, points)[0]
    return inverse * percentile(closeness, 50)[..., None] / 2.5


def _loud_and_quiet(stretches: Stretches) -> Array:
    """The ripples of the loud points, and of the quiet frames."""
    directions, sound, _ = stretches.points()
    energy = stretches.energy.reshape(sound.shape)
    levels = np.log(energy + TINY).mean(0)
    loud, quiet = sound * (energy >= percentile(energy, 65)[:, None]), (sound + 0.1) * (levels < percentile(levels, 40))
    return _ripples(directions, np.array([loud, quiet]))


def _ripples(directions: Array, weights: Array) -> Array:
    """`(sets, bins, M*M)`: the mean z z^H less its trend across bins, for `weights` `(sets, bins, frames)`."""
    weights = weights.transpose(1, 2, 0).astype(np.float32)
    scatter = outer(directions[:, :MAX_MICS]) @ weights / (weights.sum(1, keepdims=True) + 3)
    return np.moveaxis(scatter - across_bins(scatter, 2), 2, 0)
