"""The cells of the score table, which the screen, Markdown and HTML each lay out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from bss_cli.core.scoring.results import CEILING, LABELS, Evaluation, Item, Scores, Source, means, scores_of

PAIRED_BY = {"name": "name", **{score: f"best mean {label}" for score, label in LABELS.items()}}


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]
    means: list[list[str]]
    names: int  # how many columns, from the left, hold names and not numbers
    remarks: list[str]


def score_table(items: Sequence[Item]) -> Table:
    """A row for each source of these scored items, then the means."""
    scores, sources = scores_of(items[0].metric), [source for item in items for source in item.sources]
    mean, several = means(sources, items[0].metric), len(items) > 1
    channels = any(source.channel for source in sources)
    names = ["item"] * several + ["reference", "estimate"]
    details = ["seconds"] * several + ["channel"] * channels

    def numbers(values: Scores, gained: Scores | None = None) -> list[str]:
        improvement = [decibels(gained.sdr) if gained else ""] * bool(mean.improvement)
        return [decibels(values[score]) for score in scores] + improvement

    def row(item: Item, source: Source) -> list[str]:
        labels = [item.name] * several + [source.reference, source.estimate]
        facts = [f"{seconds(item):.2f}"] * several + [str(source.channel or "")] * channels
        return labels + facts + numbers(source.scores, source.improvement)

    blank = [""] * (len(names) + len(details) - 1)
    footer = [["mean", *blank, *numbers(mean.scores, mean.improvement)]]
    if mean.mixture:
        footer.append(["mixture", *blank, *numbers(mean.mixture)])
    head = names + details + [LABELS[score] for score in scores] + ["SDRi"] * bool(mean.improvement)
    rows = [row(item, source) for item in items for source in item.sources]
    return Table(head, rows, footer, len(names), _remarks(items, sources, mean.left_out))


def _remarks(items: Sequence[Item], sources: Sequence[Source], left_out: dict[str, int]) -> list[str]:
    remarks = []
    for item in items:
        prefix = f"{item.name}: " if len(items) > 1 else ""
        remarks += [f"{prefix}{source.reference}: {source.reason}" for source in item.sources if source.reason]
        if item.spare:
            remarks.append(f"{prefix}spare estimates: {', '.join(item.spare)}")
    if left_out:
        remarks.append(left_out_remark(left_out, len(sources)))
    if any(source.scores[score] == CEILING for source in sources for score in LABELS):
        remarks.append(f"{CEILING:g} dB is the ceiling")
    return remarks


def left_out_remark(left_out: dict[str, int], sources: int) -> str:
    counts = ", ".join(f"{LABELS[score]} {count}" for score, count in left_out.items())
    return f"of {counted(sources, 'source')}, the means leave out: {counts}"


def decibels(value: float | None) -> str:
    return "-" if value is None else f"{value:z.2f}"


def seconds(item: Item) -> float:
    return item.samples / item.sample_rate if item.samples and item.sample_rate else 0.0


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def how_scored(scored: Item | Evaluation) -> str:
    return f"metric {scored.metric}" + ("" if scored.metric == "gain" else f" ({counted(scored.taps, 'tap')})")


def about(item: Item) -> str:
    length = f"{seconds(item):.2f} s at {item.sample_rate} Hz" if item.sample_rate else f"{item.samples} samples"
    return f"{length}, {how_scored(item)}, paired by {PAIRED_BY.get(item.paired_by or '', 'best mean SIR')}"
