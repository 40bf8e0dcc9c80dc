"""How sure a count is, and which stems would change if it were wrong."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.diarisation.activity import Count, Rival
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.grouping import Grouping, Odds, count_cues, likeliest
from bss_cli.options.limits import MAX_SOURCES

FURTHER = 0.2  # of the counts that are wrong, about this share miss by one more


def count_chances(cues: Cues, odds: Odds, options: dict[int, Grouping]) -> Array:
    """The probability of each count, from 0. Its peak need not be at the likeliest grouping."""
    best, counts = likeliest(options), np.arange(MAX_SOURCES + cues.clusters)
    fewer, right, more = np.exp(odds.count.log_probabilities(count_cues(cues, options)))
    chances = np.where(counts < best, fewer, more) * (1 - FURTHER) * FURTHER ** (np.abs(counts - best) - 1.0)
    chances[[0, best]] = 0, right
    return chances / chances.sum()


def likeliest_count(chances: Array, options: dict[int, Grouping]) -> int:
    return max(options, key=lambda count: chances[count] * (count <= MAX_SOURCES))


def weigh_count(cues: Cues, chances: Array, options: dict[int, Grouping], stems: Array, times: Array) -> Count:
    """`stems` `(stems, clusters)` says how much of each cluster each stem holds, and `times` are those of the cells."""
    count, best = len(stems), likeliest(options)
    # The count's model is fitted on the scenes that the groupings were fitted on, so it trusts them too much.
    rivals = np.exp([options[n].score - options[best].score if n in options else -np.inf for n in range(len(chances))])
    chosen, doubted = likeliest_count(chances, options), chances[best] / 2
    chances = chances + doubted * (rivals / rivals.sum() - (np.arange(len(chances)) == best))

    def plainest(clusters: Array) -> float:
        return float(times[cues.shares([np.flatnonzero(clusters).tolist()]).argmax()])

    def held(groups: Groups) -> Array:
        """`(stems, groups)`: the sound that they share."""
        return stems * cues.evidence.sound @ cues.members(groups).T

    less = None
    if count - 1 in options:
        shared = held(options[count - 1].sources)
        gone = _unclaimed(shared)
        other = int(shared[:, shared[gone].argmax()].argmax()) if shared[gone].any() else gone
        own = stems[gone] >= stems[gone].max() / 2
        less = Rival(float(chances[:count].sum()), gone, None if other == gone else other, plainest(own))
    # Where no cluster is left to make another source of, the largest stem is the likeliest to hold two.
    groups = options[min(count + 1, max(options))].sources
    new = _unclaimed((shared := held(groups)).T) if len(groups) > count else int(shared.sum(0).argmax())
    stem = int(shared[:, new].argmax()) if shared[:, new].any() else None
    extra = Rival(float(chances[count + 1 :].sum()), stem, None, plainest(cues.members(groups)[new]))
    return Count(float(chances[count]), chosen, less, extra)


def _unclaimed(shared: Array) -> int:
    """The row that comes least near to being the largest in any column."""
    return int((shared / (shared.max(0) + 1e-12)).max(1).argmin())
