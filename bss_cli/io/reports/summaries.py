"""The cells of the summary tables, with a row per stem name and a column per score, as papers have them."""

from collections.abc import Callable

from bss_cli.core.scoring.results import Evaluation
from bss_cli.core.scoring.summary import Statistics, by_name, overall
from bss_cli.io.reports.tables import Table, column_labels, figure

MAX_NAMES = 24
ALL = "all"

Columns = dict[str, Statistics]


def summary_tables(evaluation: Evaluation) -> dict[str, Table]:
    """By title. One item is its own summary, so it has only the change from a baseline."""
    several = sum(bool(item.sources) for item in evaluation.items) > 1
    summaries, whole = by_name(evaluation), overall(evaluation)
    # A name that no other item has, such as a talker's, has nothing to be summarised with.
    names = [name for name, summary in summaries.items() if _count(summary.scores) > 1 or not several][:MAX_NAMES]
    labels = column_labels(evaluation.mean)

    def table(rows: dict[str, Columns], last: Columns, cell: Callable[[str, Statistics], str]) -> Table:
        shown = [column for column in labels if column in last]

        def row(name: str, columns: Columns) -> list[str]:
            cells = (cell(column, columns[column]) if column in columns else "-" for column in shown)
            return [name, str(_count(columns)), *cells]

        footer = [row(ALL, last)] if len(summaries) > 1 or not names else []
        return Table(
            ["stem", "items", *map(labels.__getitem__, shown)], [row(*each) for each in rows.items()], footer, 1, []
        )

    tables = {}
    if several and whole.scores:
        scores = {name: summaries[name].scores for name in names}
        tables["Median over items"] = table(scores, whole.scores, _median)
        tables["Mean ± 95% interval"] = table(scores, whole.scores, _mean)
    if whole.differences:
        title = "Change from the baseline"
        if several:
            title += ": mean ± 95% interval, with * where the interval excludes 0"
        tables[title] = table({name: summaries[name].differences for name in names}, whole.differences, _change)
    return tables


def _count(columns: Columns) -> int:
    return max((each.count for each in columns.values()), default=0)


def _median(column: str, values: Statistics) -> str:
    return figure(column, values.median)


def _mean(column: str, values: Statistics, sign: str = "") -> str:
    mean = figure(column, values.mean, sign)
    return mean if values.margin is None else f"{mean} ± {figure(column, values.margin)}"


def _change(column: str, values: Statistics) -> str:
    visible = float(figure(column, values.mean)) != 0  # Rounding noise can be consistent too.
    return ("*" if values.excludes_zero and visible else "") + _mean(column, values, "+")
