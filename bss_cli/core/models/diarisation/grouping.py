"""From clusters to sources, by fitted odds.

The two groups that are likeliest to be one source are joined, again and again. At each step, every group may be a
source, a stray part of one, or noise. That gives each count its likeliest grouping, and how likely that is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile
from bss_cli.core.kernels.classifier import Classifier, shipped
from bss_cli.core.models.diarisation.cues import Cues, Groups

SOURCE, PART, NOISE = range(3)
SURE = 12  # log-odds past which the fitted scenes can tell no more
OVERLAP_WEIGHT = 4  # in fitting, since sources that overlap are lost if they are taken to take turns


@dataclass(frozen=True)
class Odds:
    """The fitted models for one way of clustering. Each is a JSON file in `odds/`."""

    same_source: Classifier  # of two groups
    kind: Classifier  # whether a group is a `SOURCE`, a `PART` or `NOISE`
    count: Classifier  # whether there are fewer sources than in the likeliest grouping, as many, or more

    @classmethod
    def shipped(cls, clustering: Literal["turn_taking", "at_once"]) -> Self:
        return cls(*(shipped(__package__, f"odds/{clustering}_{name}") for name in cls.__annotations__))


class Step(NamedTuple):
    groups: Groups
    same: Array  # (groups, groups): the log-odds that two are one source


class Grouping(NamedTuple):
    sources: Groups  # the clusters of each; the rest are noise
    score: float  # its log-probability, but for a constant


def steps(cues: Cues, same_source: Classifier, known: Groups = ()) -> Iterator[Step]:
    """Down to one group, or to those that are `known` to be different sources. Those come first."""
    taken = {cluster for group in known for cluster in group}
    groups = [*map(list, known), *([k] for k in range(cues.clusters) if k not in taken)]
    while True:
        same = same_source.log_odds(cues.of_pairs(groups)).clip(-SURE, SURE)
        same[: len(known), : len(known)] = -np.inf
        np.fill_diagonal(same, -np.inf)
        yield Step(groups, same)
        if same.max() == -np.inf:
            return
        i, j = sorted(divmod(int(same.argmax()), len(same)))
        groups = [group + groups[j] if k == i else group for k, group in enumerate(groups) if k != j]


def kind_cues(cues: Cues, step: Step) -> dict[str, Array | float]:
    own, shares = cues.of_groups(step.groups), cues.shares(step.groups)
    larger = own["size"] > own["size"][:, None]
    return {
        **own,
        **cues.of_recording(),
        "peak": percentile(shares, 100 - 400 / max(shares.shape[1], 8)),  # in its best half second
        "like a larger one": np.max(step.same, 1, initial=-SURE, where=larger),
        "like any other": np.max(step.same, 1, initial=-SURE),
        "larger ones": np.log1p(larger.sum(1)),
        "groups": np.log(len(step.groups)),
    }


def groupings(cues: Cues, odds: Odds, known: Groups = ()) -> dict[int, Grouping]:
    """The likeliest for each count that the clusters allow."""
    best, joins = dict[int, Grouping](), 0.0
    for step in steps(cues, odds.same_source, known):
        kinds = odds.kind.log_probabilities(kind_cues(cues, step))
        kinds[: len(known)] = 0, -1e3, -1e3
        spare = np.logaddexp(kinds[:, PART], kinds[:, NOISE])
        order = np.argsort(spare - kinds[:, SOURCE], kind="stable")  # The known sources keep their order.
        for count in range(max(len(known), 1), len(order) + 1):
            score = joins + kinds[order[:count], SOURCE].sum() + spare[order[count:]].sum()
            if count not in best or score > best[count].score:
                best[count] = Grouping(_with_parts(cues, step, order[:count].tolist(), kinds), score)
        joins += step.same.max()
    return best


def _with_parts(cues: Cues, step: Step, sources: Sequence[int], kinds: Array) -> Groups:
    """Each group that is neither one of the `sources` nor noise goes to the source that it is most like."""
    grouped = [list(step.groups[k]) for k in sources]
    for k, group in enumerate(step.groups):
        if k not in sources and kinds[k].argmax() != NOISE and cues.background not in group:
            grouped[int(step.same[k, sources].argmax())] += group
    return grouped


def likeliest(options: dict[int, Grouping]) -> int:
    return max(options, key=lambda count: options[count].score)


def count_cues(cues: Cues, options: dict[int, Grouping]) -> dict[str, float]:
    """How far the likeliest grouping leads its rivals, and how plainly its sources stand apart."""
    count = likeliest(options)
    sources, score = options[count]
    fewer, more = (score - options[n].score if n in options else 2 * SURE for n in (count - 1, count + 1))
    own, shares, activity = cues.of_groups(sources), cues.shares(sources), cues.evidence.activity.sum(1)
    return cues.of_recording() | {
        "count": np.log(count),
        "lead over fewer": np.log1p(fewer),
        "lead over more": np.log1p(more),
        "least size": own["size"].min(),
        "weakest path": own["path"].min(),
        "one peak": own["one peak"][own["size"].argmax()],
        "coherence": own["coherence"][own["size"].argmax()],
        "one source": count == 1,
        "least focus": own["focus"].min(),
        "least certainty": own["certainty"].min(),
        "certainty": own["certainty"].mean(),
        "most voices": own["one voice"].min(),
        "largest share": own["share"].max(),
        "least speech": own["speech"].min(),
        "most clusters": np.log(max(map(len, sources))),
        "unexplained": 1 - activity[np.concatenate(sources)].sum() / (activity.sum() + 1e-9),
        "turns": shares.max(0).sum() / (shares.sum() + 1e-9),
        "never stops": any(cues.background in group for group in sources),
    }


def overlap_odds(cues: Cues, options: dict[int, Grouping]) -> float:
    """The log-odds that the sources sound at once so much that clusters of segments cannot part them."""
    return float(shipped(__package__, "odds/overlap").log_odds(count_cues(cues, options)))


def ceaseless_cues(cues: Cues, sources: Groups) -> dict[str, Array]:
    """A source that never stops fills the others' pauses, so the background comes from its place."""
    pairs = cues.of_pairs([*sources, [cues.clusters - 1]])
    names = "nearest path", "nearest echoes", "nearest low directions", "together", "within ten seconds"
    background = {f"background's {name}": values for name, values in cues.of_groups([[cues.clusters - 1]]).items()}
    return cues.of_groups(sources) | {name: np.asarray(pairs[name])[:-1, -1] for name in names} | background


def ceaseless_odds(cues: Cues, sources: Groups) -> Array:
    """The log-odds that each source sounds all through a conversation, as a radio does."""
    return shipped(__package__, "odds/ceaseless").log_odds(ceaseless_cues(cues, sources))
