"""An evaluation as CSV: a row a source, and one for each item that could not be scored."""

import csv
import io

from bss_cli.core.scoring.results import IMPROVED, Evaluation, Item, Source, scores_of

BYTE_ORDER_MARK = "\ufeff"  # Excel reads UTF-8 only with it; pandas and LibreOffice drop it


def render(evaluation: Evaluation) -> str:
    scores = scores_of(evaluation.metric)
    columns = ["item", "reference", "estimate", "channel", *scores]
    if evaluation.mean.mixture:
        columns += [f"mixture_{score}" for score in scores] + [f"{score}_improvement" for score in IMPROVED]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*columns, "reason"], extrasaction="ignore")
    writer.writeheader()
    for item in evaluation.items:
        rows = [_row(item, source) for source in item.sources] or [{"item": item.name, "reason": item.error}]
        writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return BYTE_ORDER_MARK + text.getvalue()


def _row(item: Item, source: Source) -> dict[str, object]:
    row: dict[str, object] = {"item": item.name, **vars(source), **vars(source.scores)}
    if source.mixture and source.improvement:
        row |= {f"mixture_{score}": value for score, value in vars(source.mixture).items()}
        row |= {f"{score}_improvement": source.improvement[score] for score in IMPROVED}
    return row


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return f"{value:z.4f}" if isinstance(value, float) else value
