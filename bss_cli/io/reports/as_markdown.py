"""An evaluation as Markdown, for a CI summary: the verdict, the means, then the sources, worst item first."""

import re
from collections.abc import Iterable

from bss_cli.core.scoring.results import Evaluation
from bss_cli.io.reports.tables import counted, how_scored, score_table
from bss_cli.io.reports.verdict import gravest_first, summary

LEADING_PROBLEMS = 10  # the rest follow the table, so that the means stay in sight
ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
MARKUP = re.compile(r"[&<>\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?!\s)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?=\s)")


def render(evaluation: Evaluation) -> str:
    verdict = "" if evaluation.failures is None else f": the gate {'failed' if evaluation.failures else 'passed'}"
    lines = [f"## Separation scores{verdict}", ""]
    if line := summary(evaluation):
        lines += [f"{_escaped(line)}.", ""]
    errors = [f"{item.name}: {item.error}" for item in evaluation.items if item.error]
    problems = [*map(str, gravest_first(evaluation.failures or ()))] or errors
    rest = problems[LEADING_PROBLEMS:]
    lines += _bullets(problems[:LEADING_PROBLEMS] + [f"and {len(rest):,} more, at the end"] * bool(rest))
    if items := [item for item in evaluation.worst_first() if item.sources]:
        table = score_table(items)
        subject = f"{counted(len(items), 'item')}, worst first" if len(items) > 1 else _escaped(items[0].name)
        lines += [f"{subject}: scores in dB, {how_scored(evaluation)}.", ""]
        rule = [":--" if k < table.names else "--:" for k in range(len(table.head))]
        means = [[f"**{cell}**" if cell else "" for cell in row] for row in table.means]
        sources = [[*map(_escaped, row[: table.names]), *row[table.names :]] for row in table.rows]
        lines += [f"| {' | '.join(row)} |" for row in (table.head, rule, *means, *sources)]
        lines += ["", *_bullets(table.remarks)]
    if rest:
        lines += ["### More failures", "", *_bullets(rest)]
    return "\n".join(lines).rstrip() + "\n"


def _bullets(texts: Iterable[str]) -> list[str]:
    lines = [f"- {_escaped(text)}" for text in texts]
    return [*lines, ""] if lines else []


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda found: ENTITIES.get(found[0], "\\" + found[0]), " ".join(text.split()))
