"""Scores for the screen."""

from collections.abc import Sequence
from unicodedata import combining, east_asian_width

from bss_cli.core.scoring.results import Evaluation, Item, means
from bss_cli.io.reports.summaries import summary_tables
from bss_cli.io.reports.tables import Table, about, how_scored, left_out_remark, mean_cells, score_table
from bss_cli.wording import counted


def item_table(item: Item) -> str:
    title = f"{item.name}: " if item.name else ""
    return f"{title}scores in dB; {about(item)}\n{_aligned(score_table([item]))}"


def evaluation_table(evaluation: Evaluation) -> str:
    items = [item for item in evaluation.items if item.sources]
    if len(items) > 1:
        title = f"{counted(len(items), 'item')}: scores in dB; {how_scored(evaluation)}"
        sources = f"{title}\n{_aligned(score_table(items))}"
    else:
        sources = "".join(map(item_table, items))
    return f"{sources}\n\n{summary_text(evaluation)}".strip()


def summary_text(evaluation: Evaluation) -> str:
    return "\n\n".join(f"{title}\n{_aligned(table)}" for title, table in summary_tables(evaluation).items())


def mean_line(items: Sequence[Item]) -> str:
    sources = [source for item in items for source in item.sources]
    mean = means(sources, items[0].metric)
    parts = [f"{label} {cell}" for label, cell in mean_cells(mean).items()]
    lacking = f"; {left_out_remark(mean.left_out, len(sources))}" if mean.left_out else ""
    return f"mean of {counted(len(items), 'item')}, in dB: {', '.join(parts)}{lacking}"


def _aligned(table: Table) -> str:
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in (table.head, *table.rows, *table.means)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < table.names else space + cell

    lines = ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in rows]
    return "\n".join(lines + table.remarks)


def _width(text: str) -> int:
    """In columns of a terminal."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)
