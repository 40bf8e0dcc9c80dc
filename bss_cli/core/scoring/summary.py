"""Statistics over the items of a run, for each stem name, and the paired difference from a baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum, sqrt

from bss_cli.core.scoring.results import Evaluation, values_of

NORMAL_QUANTILE = 1.959964  # at 97.5%
FIRST_T_QUANTILES = (12.706205, 4.302653, 3.182446, 2.776445)  # where the series below is not yet close

Values = dict[str, float]  # by column: a score, or the improvement in one, such as sdr_improvement


@dataclass(frozen=True)
class Statistics:
    count: int
    mean: float
    median: float
    margin: float | None  # half the width of the mean's 95% interval, which needs two values

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.margin is None else (self.mean - self.margin, self.mean + self.margin)

    @property
    def excludes_zero(self) -> bool:
        return self.margin is not None and abs(self.mean) > self.margin


@dataclass(frozen=True)
class Summary:
    """By column. A column is absent where no item has a value in it."""

    scores: dict[str, Statistics]
    differences: dict[str, Statistics]  # this run less the baseline, over the sources that both have


def by_name(run: Evaluation) -> dict[str, Summary]:
    """For each stem name, in the order in which the names first come."""
    now, changes = _values(run), _differences(run)
    names: dict[str, list[tuple[str, str]]] = {}
    for item, name in now:
        names.setdefault(name, []).append((item, name))
    return {
        name: Summary(_columns(now[key] for key in keys), _columns(changes.get(key, {}) for key in keys))
        for name, keys in names.items()
    }


def overall(run: Evaluation) -> Summary:
    """Over the items' means. The sources of one mixture are not independent, so an item counts once."""

    def item_means(values: dict[tuple[str, str], Values]) -> Iterable[Values]:
        items: dict[str, list[Values]] = {}
        for (item, _), row in values.items():
            items.setdefault(item, []).append(row)
        return ({column: each.mean for column, each in _columns(rows).items()} for rows in items.values())

    return Summary(_columns(item_means(_values(run))), _columns(item_means(_differences(run))))


def statistics(values: Sequence[float]) -> Statistics:
    """The interval is Student's."""
    count, ordered = len(values), sorted(values)
    mean, median = fsum(values) / count, (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    if count == 1:
        return Statistics(count, mean, median, None)
    variance = fsum((value - mean) ** 2 for value in values) / (count - 1)
    return Statistics(count, mean, median, t_quantile(count - 1) * sqrt(variance / count))


def t_quantile(degrees: int) -> float:
    """At 97.5%, by Abramowitz and Stegun's 26.7.5. scipy takes longer to import than a few items take to score."""
    if degrees <= len(FIRST_T_QUANTILES):
        return FIRST_T_QUANTILES[degrees - 1]
    x = NORMAL_QUANTILE
    terms = (
        x,
        (x**3 + x) / 4,
        (5 * x**5 + 16 * x**3 + 3 * x) / 96,
        (3 * x**7 + 19 * x**5 + 17 * x**3 - 15 * x) / 384,
        (79 * x**9 + 776 * x**7 + 1482 * x**5 - 1920 * x**3 - 945 * x) / 92160,
    )
    return fsum(term / degrees**power for power, term in enumerate(terms))


def _columns(rows: Iterable[Values]) -> dict[str, Statistics]:
    columns: dict[str, list[float]] = {}
    for row in rows:
        for column, value in row.items():
            columns.setdefault(column, []).append(value)
    return {column: statistics(values) for column, values in columns.items()}


def _values(run: Evaluation) -> dict[tuple[str, str], Values]:
    """By item and stem name."""
    return {
        (item.name, source.name): values_of(source.scores, source.improvement)
        for item in run.items
        for source in item.sources
    }


def _differences(run: Evaluation) -> dict[tuple[str, str], Values]:
    then = _values(run.baseline) if run.baseline else {}
    return {
        key: {column: value - then[key][column] for column, value in row.items() if column in then[key]}
        for key, row in _values(run).items()
        if key in then
    }
