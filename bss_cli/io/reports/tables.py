"""The cells of the score table, which the screen, Markdown and HTML each lay out in their own way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bss_cli.core.scoring.results import (
    CEILING,
    INTELLIGIBILITY,
    LABELS,
    LONE_REFERENCE,
    RATIOS,
    Evaluation,
    Item,
    Means,
    Source,
    means,
    values_of,
)
from bss_cli.wording import counted

IMPROVEMENTS = {"sdr_improvement": "SDRi", "si_sdr_improvement": "SI-SDRi"}
PAIRED_BY = {"name": "name", **{score: f"best mean {label}" for score, label in LABELS.items()}}


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]
    means: list[list[str]]
    names: int  # how many columns, from the left, hold names and not numbers
    remarks: list[str]


def column_labels(mean: Means) -> dict[str, str]:
    """The heading of each column of scores, by its key in `values_of`."""
    labels = {score: LABELS[score] for score in mean.columns}
    return labels | IMPROVEMENTS if mean.improvement else labels


def mean_cells(mean: Means) -> dict[str, str]:
    """By heading."""
    values = values_of(mean.scores, mean.improvement)
    return {label: figure(column, values.get(column)) for column, label in column_labels(mean).items()}


def score_table(items: Sequence[Item]) -> Table:
    """A row for each source of these scored items, then the means."""
    sources = [source for item in items for source in item.sources]
    mean = means(sources, items[0].metric)
    labels = column_labels(mean)
    names, details = ["reference", "estimate"], []
    if len(items) > 1:
        names, details = ["item", *names], ["seconds"]
    if any(source.channel for source in sources):
        details.append("channel")

    def row(item: Item, source: Source) -> list[str]:
        facts = {
            "item": item.name,
            "reference": source.reference,
            "estimate": source.estimate,
            "seconds": f"{seconds(item):.2f}",
            "channel": str(source.channel or ""),
        }
        values = values_of(source.scores, source.improvement)
        return [facts[key] for key in names + details] + [figure(column, values.get(column)) for column in labels]

    blank = [""] * (len(names) + len(details) - 1)
    footer = [["mean", *blank, *mean_cells(mean).values()]]
    if mixture := mean.mixture:
        cells = (figure(column, mixture[column]) if column in LABELS else "" for column in labels)
        footer.append(["mixture", *blank, *cells])
    rows = [row(item, source) for item in items for source in item.sources]
    return Table([*names, *details, *labels.values()], rows, footer, len(names), _remarks(items, sources, mean))


def _remarks(items: Sequence[Item], sources: Sequence[Source], mean: Means) -> list[str]:
    """What holds for many items is said once."""
    remarks = []
    for item in items:
        prefix = f"{item.name}: " if len(items) > 1 else ""
        lacking = (source for source in item.sources if source.reason not in (None, LONE_REFERENCE))
        remarks += [f"{prefix}{source.reference}: {source.reason}" for source in lacking]
        if item.spare:
            remarks.append(f"{prefix}spare estimates: {', '.join(item.spare)}")
    for missing, count in Counter(item.missing for item in items if item.missing).items():
        where = f" in {counted(count, 'item')}" if len(items) > 1 else ""
        remarks.append(f"missing{where}: {', '.join(missing)}")
    if any(source.reason == LONE_REFERENCE for source in sources):
        remarks.append(LONE_REFERENCE)
    if mean.left_out:
        remarks.append(left_out_remark(mean.left_out, len(sources)))
    if any(source.scores[score] == CEILING for source in sources for score in RATIOS):
        remarks.append(f"{CEILING:g} dB is the ceiling")
    return remarks


def left_out_remark(left_out: dict[str, int], sources: int) -> str:
    counts = ", ".join(f"{LABELS[score]} {count}" for score, count in left_out.items())
    return f"of {counted(sources, 'source')}, the means leave out: {counts}"


def figure(column: str, value: float | None, sign: str = "") -> str:
    """A score, to the decimals that are usual for its column."""
    return "-" if value is None else f"{value:{sign}z.{3 if column in INTELLIGIBILITY else 2}f}"


def decibels(value: float | None) -> str:
    return figure("sdr", value)


def seconds(item: Item) -> float:
    return item.samples / item.sample_rate if item.samples and item.sample_rate else 0.0


def how_scored(scored: Item | Evaluation) -> str:
    return f"metric {scored.metric}" + ("" if scored.metric == "gain" else f" ({counted(scored.taps, 'tap')})")


def about(item: Item) -> str:
    length = f"{seconds(item):.2f} s at {item.sample_rate} Hz" if item.sample_rate else f"{item.samples} samples"
    return f"{length}, {how_scored(item)}, paired by {PAIRED_BY.get(item.paired_by or '', 'best mean SIR')}"
