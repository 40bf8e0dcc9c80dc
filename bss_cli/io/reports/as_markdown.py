"""An evaluation as Markdown, for a CI summary or a paper: the verdict, the summaries, then the sources."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from bss_cli.core.scoring.results import Evaluation
from bss_cli.io.reports.summaries import summary_tables
from bss_cli.io.reports.tables import Table, how_scored, score_table
from bss_cli.io.reports.verdict import gravest_first, summary
from bss_cli.wording import counted

LEADING_PROBLEMS = 10  # the rest follow the table, so that the means stay in sight
# GitHub drops a step's summary of over 1 MiB. Three parts grow with the run, and each is cut to this many bytes.
MAX_PART_BYTES = 300_000
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
MARKUP = re.compile(r"[&<>\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?!\s)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?=\s)")


def render(evaluation: Evaluation) -> str:
    verdict = "" if evaluation.failures is None else f": the gate {'failed' if evaluation.failures else 'passed'}"
    lines = [f"## Separation scores{verdict}", ""]
    if evaluation.rules:
        lines += [f"The gate requires that {', and that '.join(evaluation.rules)}.", ""]
    if line := summary(evaluation):
        lines += [f"{_escaped(line)}.", ""]
    errors = [f"{item.name}: {item.error}" for item in evaluation.items if item.error]
    problems = [*map(str, gravest_first(evaluation.failures or ()))] or errors
    leading, rest = problems[:LEADING_PROBLEMS], problems[LEADING_PROBLEMS:]
    lines += _bullets([*leading, f"and {len(rest):,} more, at the end"] if rest else leading)
    if items := [item for item in evaluation.worst_first() if item.sources]:
        lines += [f"Scores in dB, {how_scored(evaluation)}.", ""]
        for title, table in summary_tables(evaluation).items():
            lines += [f"### {_escaped(title)}", "", *_table(table, means_first=False)]
        table = score_table(items)
        subject = f"{counted(len(items), 'item')}, worst first" if len(items) > 1 else _escaped(items[0].name)
        lines += [f"### {subject}", "", *_table(table, means_first=True)]
        notes = [f"{item.name}: {note}" for item in items for note in (*item.warnings, *item.notes)]
        lines += _bullets([*table.remarks, *notes])
    if rest:
        lines += ["### More failures", "", *_bullets(rest)]
    return "\n".join(lines).rstrip() + "\n"


def _table(table: Table, means_first: bool) -> list[str]:
    def cells(row: Sequence[str]) -> list[str]:
        return [*map(_escaped, row[: table.names]), *(cell.replace("*", r"\*") for cell in row[table.names :])]

    rule = [":--" if column < table.names else "--:" for column in range(len(table.head))]
    means = [[f"**{cell}**" if cell else "" for cell in cells(row)] for row in table.means]
    rows = [cells(row) for row in table.rows]
    body = means + rows if means_first else rows + means
    return _cut([f"| {' | '.join(row)} |" for row in (table.head, rule, *body)])


def _bullets(texts: Iterable[str]) -> list[str]:
    lines = [f"- {_escaped(text)}" for text in texts]
    return _cut(lines) if lines else []


def _cut(lines: list[str]) -> list[str]:
    """As many as fit in a part, and a blank line."""
    sizes = accumulate(len(line.encode(errors="backslashreplace")) + 1 for line in lines)
    kept = sum(size <= MAX_PART_BYTES for size in sizes)
    if kept == len(lines):
        return [*lines, ""]
    return [*lines[:kept], "", f"{len(lines) - kept:,} more lines are left out here. A JSON report has them all.", ""]


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda found: ENTITIES.get(found[0], "\\" + found[0]), " ".join(text.split()))
