"""Pages to look at and listen to. Each is one file that loads nothing from the network."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from bss_cli.core.scoring.results import LABELS, Evaluation, Failure, Item, means
from bss_cli.io.layout import PAGE, SEGLST
from bss_cli.io.matching import ItemFiles
from bss_cli.io.reports import tables
from bss_cli.io.reports.as_json import item_from_json
from bss_cli.io.reports.page.charts import Spread, curve, spread
from bss_cli.io.reports.page.copies import write_copies
from bss_cli.io.reports.page.lanes import Report, evaluation_lanes, separation_lanes
from bss_cli.io.reports.page.listening import Listening
from bss_cli.io.reports.page.marks import marks_of, timed_pieces
from bss_cli.io.reports.page.spectrograms import columns_to_zoom, legend_colours
from bss_cli.io.reports.page.timeline import alignment_table, other_notes, speakers
from bss_cli.io.reports.page.transcript import with_transcript
from bss_cli.io.reports.summaries import summary_tables
from bss_cli.io.reports.verdict import gravest_first, miss, summary
from bss_cli.io.transcripts import read_transcript
from bss_cli.version import __version__
from bss_cli.wording import clock, counted


@dataclass(frozen=True)
class Row:
    """An item in a batch's table."""

    name: str
    address: str
    trouble: str
    cells: list[str]
    warnings: Sequence[str] = ()


def evaluation_html(evaluation: Evaluation, files: Sequence[ItemFiles], folder: Path) -> str:
    """For a page that will lie in `folder`."""
    listening, found = Listening(folder), {each.name: each for each in files}
    items, failures = evaluation.worst_first(), evaluation.failures_by_item()
    overall = tables.mean_cells(evaluation.mean)
    margins = any(map(miss, evaluation.failures or ()))
    rows, details = [], []
    for item in items:
        lanes = evaluation_lanes(item, found[item.name]) if item.sources else []
        views = listening.views(lanes, item.samples, item.sample_rate) if item.samples and item.sample_rate else []
        failed = failures.pop(item.name, [])
        problems = [failure.message for failure in failed] or ([item.error] if item.error else [])
        cells = _cells(item, overall)
        if margins:
            cells.append(_margin(failed))
        anchor = f"item={quote(os.fsencode(item.name))}"
        rows.append(Row(item.name, f"#{anchor}", _trouble(item, bool(failed)), cells, item.warnings))
        details.append({"item": item, "anchor": anchor, "lanes": lanes, "views": views, "problems": problems})
    return _render(
        "evaluation.html",
        evaluation=evaluation,
        means=overall,
        summary=summary(evaluation),
        summaries=summary_tables(evaluation),
        columns=[*overall, "to bound"] if margins else list(overall),
        rows=rows,
        spreads=_spreads(items),
        details=details,
        other_failures=[str(failure) for group in failures.values() for failure in group],
    )


def write_separation_page(report: Report, mixture: Sequence[Path], folder: Path, stage: Path) -> None:
    """Write to `stage` the page of the result in `folder`, with those copies of its audio that are not yet there."""
    item, cost, length = _scores(report), report.get("cost", []), (report["samples"], report["sample_rate"])
    lanes = separation_lanes(report, item, mixture, folder)
    views = Listening(folder).views(lanes, *length, columns_to_zoom(report["samples"] / report["sample_rate"]))
    if any(view.linked for view in views):
        write_copies([lane for lane in lanes if lane.copied and lane.link and not lane.link.exists()], *length, stage)
    text = _render(
        "separation.html",
        report=report,
        name=Path(report["input"]).name,
        warnings=list(map(timed_pieces, report.get("warnings") or [])),
        notes=other_notes(report),
        item=item,
        means=tables.mean_cells(item.mean) if item else {},
        lanes=lanes,
        views=views,
        speakers=speakers(report, folder),
        marks=marks_of(report),
        alignment=alignment_table(report),
        curve=curve(cost) if len(cost) > 1 else None,
    )
    page = text.encode(errors="backslashreplace")
    lines = read_transcript(folder) if report.get("transcript") and (folder / SEGLST).exists() else []
    (stage / PAGE).write_bytes(with_transcript(page, lines) or page)


def index_html(reports: Mapping[str, Report], failures: Sequence[str] = ()) -> str:
    """A batch of separations, by each one's folder relative to this page, and a line for each input that failed.

    Results with warnings come first, then those with the lowest scores, or else those that did not converge.
    """
    scored = {name: item for name, report in reports.items() if (item := _scores(report))}
    metrics = {(item.metric, item.taps) for item in scored.values()}
    items = list(scored.values()) if len(metrics) == 1 else []  # Means across metrics would mislead.
    overall = tables.mean_cells(means([s for item in items for s in item.sources], items[0].metric)) if items else {}
    scores = list(overall) or (["SDR", "SIR", "SAR"] if scored else [])

    def rank(name: str) -> tuple[bool, bool, float, bool]:
        sdr = scored[name].mean.scores.sdr if name in scored else None
        return (
            not reports[name].get("warnings"),
            name not in scored,
            -inf if sdr is None else sdr,
            reports[name]["converged"],
        )

    def row(name: str) -> Row:
        report, warnings = reports[name], reports[name].get("warnings") or []
        # The anchor tells the page how many folders up this index is, for its link back.
        address = f"{quote(os.fsencode(f'{name}/{PAGE}'))}#up={name.count('/') + 1}"
        trouble = counted(len(warnings), "warning") if warnings else "" if report["converged"] else "not converged"
        stems = f"{len(report['outputs'])}{' + noise' if report.get('noise') else ''}"
        facts = [stems, f"{report['samples'] / report['sample_rate']:.2f}", report["method"]]
        return Row(name, address, trouble, _cells(scored.get(name), scores) + facts, warnings)

    rows = [row(name) for name in sorted(reports, key=rank)]
    columns = [*scores, "sources", "seconds", "method"]
    return _render("index.html", means=overall, columns=columns, rows=rows, spreads=_spreads(items), failures=failures)


def _cells(item: Item | None, headings: Iterable[str]) -> list[str]:
    cells = tables.mean_cells(item.mean) if item else {}
    return [cells.get(heading, "-") for heading in headings]


def _trouble(item: Item, failed: bool) -> str:
    if item.error:
        return "not scored"
    if failed:
        return "failed"
    if item.warnings:
        return "damaged file"
    return "gaps" if any(source.scores.sdr is None for source in item.sources) else ""


def _margin(failures: Sequence[Failure]) -> str:
    """An item's widest miss, as a negative number so that it sorts like a score. Blank if the item passed."""
    if not failures:
        return ""
    widest = miss(gravest_first(failures)[0])
    return tables.decibels(None if widest is None else -widest)


def _scores(report: Report) -> Item | None:
    return item_from_json(report["scores"]) if report.get("scores") else None


def _spreads(items: Sequence[Item]) -> list[Spread]:
    rows = [item.mean.scores for item in items]
    columns = {score: [value for row in rows if (value := row[score]) is not None] for score in ("sdr", "sir", "sar")}
    return [spread(LABELS[score], values) for score, values in columns.items() if len(values) > 1]


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("bss_cli.io.reports", "page")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"tables": tables, "clock": clock, "counted": counted}
    environment.globals |= {"version": __version__, "colours": legend_colours()}
    return environment
