"""What scoring gives. Every report and gate reads these and nothing else. None is a score that does not exist."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum, inf

from bss_cli.options.evaluate import IMAGE_METRICS

CEILING = 100.0  # dB, and its negative is the floor
RATIOS = {"sdr": "SDR", "isr": "ISR", "sir": "SIR", "sar": "SAR", "si_sdr": "SI-SDR"}  # in dB
INTELLIGIBILITY = {"stoi": "STOI", "estoi": "ESTOI"}  # up to 1
LABELS = RATIOS | INTELLIGIBILITY
IMPROVED = ("sdr", "sir", "si_sdr")  # a clean mixture has no artefacts, so a change in SAR or ISR would say nothing

SILENT_REFERENCE = "the reference is silent"
SILENT_ESTIMATE = "the estimate is silent"
LONE_REFERENCE = "SIR needs a second sounding reference"
NO_WINDOW = "in every window, a reference or an estimate is silent"
TOO_LITTLE_SPEECH = "STOI needs about 0.4 s of sound"


@dataclass(frozen=True)
class Scores:
    sdr: float | None = None
    isr: float | None = None
    sir: float | None = None
    sar: float | None = None
    si_sdr: float | None = None
    stoi: float | None = None
    estoi: float | None = None

    def __getitem__(self, score: str) -> float | None:
        value: float | None = getattr(self, score)
        return value

    def __sub__(self, other: "Scores") -> "Scores":
        pairs = {score: (self[score], other[score]) for score in IMPROVED}
        return Scores(**{score: a - b for score, (a, b) in pairs.items() if a is not None and b is not None})


def values_of(scores: Scores, improvement: Scores | None) -> dict[str, float]:
    """Those that exist, under keys such as `sdr` and `sdr_improvement`."""
    values = dict(vars(scores))
    if improvement:
        values |= {f"{score}_improvement": improvement[score] for score in IMPROVED}
    return {key: value for key, value in values.items() if value is not None}


def mean_of(rows: Iterable[Scores | None]) -> Scores:
    """Each score's mean over the rows where it exists."""
    present = [row for row in rows if row]
    columns = {score: [value for row in present if (value := row[score]) is not None] for score in LABELS}
    return Scores(**{score: fsum(values) / len(values) for score, values in columns.items() if values})


@dataclass(frozen=True)
class Source:
    """A reference, the estimate paired with it, and their scores."""

    reference: str
    estimate: str
    scores: Scores
    channel: int | None = None  # the channel, from 1, by which a multichannel reference counted
    reason: str | None = None  # why a score does not exist
    mixture: Scores | None = None  # of the untouched mixture, against this reference
    name: str = ""  # of the stem, such as vocals or s1, which it shares with its like in other items
    parts: tuple[str, ...] = ()  # the references that were added up to make this one, if any were

    @property
    def improvement(self) -> Scores | None:
        return self.scores - self.mixture if self.mixture else None

    @property
    def sounding(self) -> bool:
        return self.reason != SILENT_REFERENCE


def scores_of(metric: str, sources: Iterable[Source]) -> list[str]:
    """The scores that a table of these sources has."""
    ratios = [score for score in RATIOS if score != "isr" or metric in IMAGE_METRICS]
    asked = any(source.scores.stoi is not None or source.reason == TOO_LITTLE_SPEECH for source in sources)
    return [*ratios, *INTELLIGIBILITY] if asked else ratios


@dataclass(frozen=True)
class Means:
    scores: Scores
    mixture: Scores | None
    improvement: Scores | None
    left_out: dict[str, int]  # how many sources lack each score, where any does
    columns: list[str]  # the scores that these sources have, or should have


def means(sources: Sequence[Source], metric: str) -> Means:
    columns = scores_of(metric, sources)
    lacking = {score: sum(source.scores[score] is None for source in sources) for score in columns}
    compared = any(source.mixture for source in sources)
    return Means(
        mean_of(source.scores for source in sources),
        mean_of(source.mixture for source in sources) if compared else None,
        mean_of(source.improvement for source in sources) if compared else None,
        {score: count for score, count in lacking.items() if count},
        columns,
    )


@dataclass(frozen=True)
class Item:
    """One mixture's sources, or else the `error` that kept them from being scored."""

    name: str
    metric: str
    taps: int
    sources: tuple[Source, ...] = ()
    paired_by: str | None = None  # name, sir, sdr or si_sdr
    spare: tuple[str, ...] = ()  # estimates that no reference took
    sample_rate: int | None = None
    samples: int | None = None
    notes: tuple[str, ...] = ()
    error: str | None = None
    missing: tuple[str, ...] = ()  # the names of the sounding references that no estimate covers
    warnings: tuple[str, ...] = ()  # of damage to its files

    @property
    def mean(self) -> Means:
        return means(self.sources, self.metric)


@dataclass(frozen=True)
class Failure:
    """One way in which a gate failed. The message gives the value and the bound, where there are any."""

    item: str | None
    message: str
    score: str | None = None
    value: float | None = None
    bound: float | None = None

    def __str__(self) -> str:
        return f"{self.item}: {self.message}" if self.item else self.message


@dataclass(frozen=True)
class Evaluation:
    """Items that were all scored one way."""

    metric: str
    taps: int
    channel: int | str | None
    trim: bool
    items: tuple[Item, ...] = ()
    failures: tuple[Failure, ...] | None = None  # None where no gate was set
    rules: tuple[str, ...] = ()  # what the gates ask, in words
    baseline: "Evaluation | None" = None

    @property
    def mean(self) -> Means:
        return means([source for item in self.items for source in item.sources], self.metric)

    def failures_by_item(self) -> dict[str | None, list[Failure]]:
        grouped: dict[str | None, list[Failure]] = {}
        for failure in self.failures or ():
            grouped.setdefault(failure.item, []).append(failure)
        return grouped

    def worst_first(self) -> list[Item]:
        """Items that failed or lack a score, then the rest, each by rising mean SDR."""
        failed = self.failures_by_item()

        def rank(item: Item) -> tuple[bool, float]:
            whole = all(source.scores.sdr is not None for source in item.sources if source.sounding)
            sound = whole and item.name not in failed and not item.error
            sdr = item.mean.scores.sdr
            return sound, -inf if sdr is None else sdr

        return sorted(self.items, key=rank)
