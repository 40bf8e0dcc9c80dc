"""Pages to look at and listen to. Each is one file that loads nothing from the network."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from bss_cli.core.scoring.results import LABELS, Evaluation, Failure, Item, Means, means, scores_of
from bss_cli.io.layout import PAGE
from bss_cli.io.matching import ItemFiles
from bss_cli.io.reports import tables
from bss_cli.io.reports.as_json import item_from_json
from bss_cli.io.reports.page.charts import Spread, curve, spread
from bss_cli.io.reports.page.lanes import evaluation_lanes, separation_lanes
from bss_cli.io.reports.page.listening import Listening, clock
from bss_cli.io.reports.page.spectrograms import legend_colours
from bss_cli.io.reports.verdict import gravest_first, miss, summary
from bss_cli.version import __version__

Report = Mapping[str, Any]


@dataclass(frozen=True)
class Row:
    """An item in a batch's table."""

    name: str
    address: str
    trouble: str
    cells: list[str | float | None]


def evaluation_html(evaluation: Evaluation, files: Sequence[ItemFiles], folder: Path) -> str:
    """For a page that will lie in `folder`."""
    listening, found = Listening(folder), {each.name: each for each in files}
    items, failures = evaluation.worst_first(), evaluation.failures_by_item()
    columns = list(_columns(evaluation.mean, evaluation.metric))
    margins = any(map(miss, evaluation.failures or ()))
    rows, details = [], []
    for number, item in enumerate(items, 1):
        lanes = evaluation_lanes(item, found[item.name]) if item.sources else []
        views = listening.views(lanes, item.samples, item.sample_rate) if item.samples and item.sample_rate else []
        failed = failures.pop(item.name, [])
        problems = [failure.message for failure in failed] or ([item.error] if item.error else [])
        trouble = "not scored" if item.error else "failed" if problems else "gaps" if item.mean.left_out else ""
        values = _columns(item.mean, item.metric)
        cells = [*map(values.get, columns), *[_margin(failed)] * margins]
        rows.append(Row(item.name, f"#item-{number}", trouble, cells))
        details.append({"item": item, "lanes": lanes, "views": views, "problems": problems})
    return _render(
        "evaluation.html",
        evaluation=evaluation,
        means=_columns(evaluation.mean, evaluation.metric),
        summary=summary(evaluation),
        columns=columns + ["to bound"] * margins,
        rows=rows,
        spreads=_spreads(items),
        details=details,
        other_failures=[str(failure) for group in failures.values() for failure in group],
    )


def separation_html(report: Report, mixture: Sequence[Path], stems: Sequence[Path], folder: Path) -> str:
    """For a page that will lie in `folder`, beside the stems under the names that `report` gives them."""
    item = _scores(report)
    lanes = separation_lanes(report["outputs"], item, mixture, stems, folder)
    cost = report.get("cost", [])
    return _render(
        "separation.html",
        report=report,
        name=Path(report["input"]).name,
        item=item,
        means=_columns(item.mean, item.metric) if item else {},
        lanes=lanes,
        views=Listening(folder).views(lanes, report["samples"], report["sample_rate"]),
        curve=curve(cost) if len(cost) > 1 else None,
    )


def index_html(reports: Mapping[str, Report], failures: Sequence[str] = ()) -> str:
    """A batch of separations, by each one's folder relative to this page, and a line for each input that failed.

    Without scores, worst is not converged.
    """
    scored = {name: item for name, report in reports.items() if (item := _scores(report))}
    metrics = {(item.metric, item.taps) for item in scored.values()}
    items = list(scored.values()) if len(metrics) == 1 else []  # Means across metrics would mislead.
    overall = (
        _columns(means([s for item in items for s in item.sources], items[0].metric), items[0].metric) if items else {}
    )
    columns = list(overall) or ["SDR", "SIR", "SAR"] * bool(scored)
    values = {name: _columns(item.mean, item.metric) for name, item in scored.items()}

    def rank(name: str) -> tuple[bool, float, bool]:
        sdr = values.get(name, {}).get("SDR")
        return name not in scored, float("-inf") if sdr is None else sdr, reports[name]["converged"]

    def row(name: str) -> Row:
        report, address = reports[name], quote(os.fsencode(f"{name}/{PAGE}"))
        cells = [*map(values.get(name, {}).get, columns), report["method"], report["samples"] / report["sample_rate"]]
        return Row(name, address, "" if report["converged"] else "not converged", cells)

    rows = [row(name) for name in sorted(reports, key=rank)]
    columns += ["method", "seconds"]
    return _render("index.html", means=overall, columns=columns, rows=rows, spreads=_spreads(items), failures=failures)


def _margin(failures: Sequence[Failure]) -> str | float | None:
    """An item's widest miss, as a negative number so that it sorts like a score. Blank if the item passed."""
    if not failures:
        return ""
    widest = miss(gravest_first(failures)[0])
    return None if widest is None else -widest


def _scores(report: Report) -> Item | None:
    return item_from_json(report["scores"]) if report.get("scores") else None


def _columns(mean: Means, metric: str) -> dict[str, float | None]:
    columns = {LABELS[score]: mean.scores[score] for score in scores_of(metric)}
    return columns | ({"SDRi": mean.improvement.sdr} if mean.improvement else {})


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
    environment.globals |= {"tables": tables, "clock": clock, "version": __version__, "colours": legend_colours()}
    return environment
