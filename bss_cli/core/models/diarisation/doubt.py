"""How sure a count is, and which stems would change if it were wrong."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.diarisation.activity import Count, Rival
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.grouping import Grouping, Odds, count_cues, likeliest

FURTHER = 0.2  # of the counts that are wrong, about this share miss by one more


def weigh_count(cues: Cues, odds: Odds, options: dict[int, Grouping], stems: Array, times: Array) -> Count:
    """`stems` `(stems, clusters)` says how much of each cluster each stem holds, and `times` are those of the cells."""
    best, count = likeliest(options), len(stems)
    fewer, right, more = np.exp(odds.count.log_probabilities(count_cues(cues, options)))
    counts = np.arange(1, max(best, count) + 3)
    chances = np.where(counts < best, fewer, more) * (1 - FURTHER) * FURTHER ** (np.abs(counts - best) - 1.0)
    chances[best - 1] = right
    chances /= chances.sum()
    # That model is fitted on the scenes that the groupings were fitted on, so it trusts them too much.
    rivals = np.exp([options[n].score - options[best].score if n in options else -np.inf for n in counts.tolist()])
    chances[best - 1] /= 2
    chances += chances[best - 1] * rivals / rivals.sum()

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
        less = Rival(float(chances[: count - 1].sum()), gone, None if other == gone else other, plainest(own))
    # Where no cluster is left to make another source of, the largest stem is the likeliest to hold two.
    groups = options[min(count + 1, max(options))].sources
    new = _unclaimed((shared := held(groups)).T) if len(groups) > count else int(shared.sum(0).argmax())
    stem = int(shared[:, new].argmax()) if shared[:, new].any() else None
    extra = Rival(float(chances[count:].sum()), stem, None, plainest(cues.members(groups)[new]))
    return Count(float(chances[count - 1]), best, less, extra)


def _unclaimed(shared: Array) -> int:
    """The row that comes least near to being the largest in any column."""
    return int((shared / (shared.max(0) + 1e-12)).max(1).argmin())
