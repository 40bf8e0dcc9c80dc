"""An evaluation as CSV: one row per source and per item that could not be scored, or else its summary."""

import csv
import io
from collections.abc import Iterable, Iterator

from bss_cli.core.scoring.results import IMPROVED, Evaluation, Item, Source, values_of
from bss_cli.core.scoring.summary import Statistics, by_name, overall
from bss_cli.io.reports.summaries import ALL

BYTE_ORDER_MARK = "\ufeff"  # Excel reads UTF-8 only with it; pandas and LibreOffice drop it
STATISTICS = ("count", "mean", "median", "low", "high")

Row = dict[str, object]


def render(evaluation: Evaluation) -> str:
    mean = evaluation.mean
    columns = ["item", "reference", "estimate", "channel", *mean.columns]
    if mean.mixture:
        columns += [f"mixture_{score}" for score in mean.columns] + [f"{score}_improvement" for score in IMPROVED]
    return _written([*columns, "reason", "stem"], (row for item in evaluation.items for row in _rows(item)))


def render_summary(evaluation: Evaluation) -> str:
    """One row per stem name and score."""
    columns = ["stem", "score", *STATISTICS]
    if evaluation.baseline:
        columns += [f"difference_{name}" for name in STATISTICS]
    rows = (
        {"stem": name, "score": score, **_statistics(values), **_statistics(each.differences.get(score), "difference_")}
        for name, each in [*by_name(evaluation).items(), (ALL, overall(evaluation))]
        for score, values in each.scores.items()
    )
    return _written(columns, rows)


def _rows(item: Item) -> Iterator[Row]:
    if item.error:
        yield {"item": item.name, "reason": item.error}
    for source in item.sources:
        yield {"item": item.name, "stem": source.name, **vars(source), **_scores(source)}
    for name in item.missing:
        yield {"item": item.name, "stem": name, "reason": "no estimate covers it"}


def _scores(source: Source) -> dict[str, float]:
    untouched = values_of(source.mixture, None) if source.mixture else {}
    return values_of(source.scores, source.improvement) | {f"mixture_{key}": each for key, each in untouched.items()}


def _statistics(values: Statistics | None, prefix: str = "") -> Row:
    if not values:
        return {}
    cells = (values.count, values.mean, values.median, *(values.interval or (None, None)))
    return {prefix + name: cell for name, cell in zip(STATISTICS, cells, strict=True)}


def _written(columns: list[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return BYTE_ORDER_MARK + text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:z.4f}" if isinstance(value, float) else value
