"""How the sound between two tracks differs before and after some time, for the same talker in the same place."""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array, spread
from bss_cli.core.pipeline.align.links import TOLERANCE, weighted_quantile
from bss_cli.core.pipeline.align.signatures import BLOCK, measure
from bss_cli.core.pipeline.align.views import RATE, Mono, low_view
from bss_cli.core.signal.recording import Recording

BLOCKS, REACH = 16, 60  # that are compared on each side, and the seconds that they are taken from
MIN_LIKENESS, MIN_ECHOES = 0.85, 0.02
SAME_GAIN_DB = 4


class Junction(NamedTuple):
    likeness: float  # of the best links across it, against that of the best on one side
    echoes: float  # the similarity of the best links across it, beyond that of their direct paths
    gain_db: float  # the change in the track's gain
    scatter_db: float  # of the links about that
    slip: float  # the change of the lag, in seconds

    def is_unmoved(self, likeness: float = MIN_LIKENESS) -> bool:
        """Whether the talkers and the mics are where they were. Without a room's echoes, that cannot be told."""
        return self.likeness > likeness and self.echoes > MIN_ECHOES and abs(self.slip) < TOLERANCE


def junction(
    reference: Recording, track: Recording, before: tuple[float, float], after: tuple[float, float]
) -> Junction:
    """Compare two ranges of seconds."""
    sides = (max(before[0], before[1] - REACH), before[1]), (after[0], min(after[1], after[0] + REACH))
    starts = (spread(np.arange(int(start * RATE), int(stop * RATE) - BLOCK, BLOCK), BLOCKS) for start, stop in sides)
    plan = [(start, [0]) for side in starts for start in side.tolist()]
    evidence = measure(low_view(Mono(reference)), low_view(Mono(track)), plan)
    across = (evidence.times[evidence.earlier] < before[1]) & (evidence.times[evidence.later] > before[1])

    def best(values: Array, links: Array) -> float:
        return weighted_quantile(values, 1.0 * links, 0.9)

    # The best link of each block is to its own talker.
    top = np.zeros(len(evidence.times))
    for ends in (evidence.earlier, evidence.later):
        np.maximum.at(top, ends, evidence.similarity * across)
    is_best = evidence.similarity >= np.minimum(top[evidence.earlier], top[evidence.later])
    weights = across * is_best * evidence.similarity**4
    changes = evidence.gains[evidence.later] - evidence.gains[evidence.earlier]
    gain = weighted_quantile(changes, weights)
    likeness = best(evidence.similarity, across) / (best(evidence.similarity, ~across) or np.inf)
    scatter, slip = weighted_quantile(np.abs(changes - gain), weights), weighted_quantile(evidence.changes, weights)
    return Junction(likeness, best(evidence.echo_similarity, across), gain, scatter, slip)
