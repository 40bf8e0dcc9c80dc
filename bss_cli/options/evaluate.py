"""The options of `evaluate`: how to score, what to require of the scores, and which files to use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, number, option, shown
from bss_cli.options.limits import MAX_CHANNELS

OWN = "own"
STDOUT = "-"
TAPS = 512
TOLERANCE = 0.1
REPORT_EXTENSIONS = (".json", ".csv", ".md", ".xml", ".html")


def _channel(value: Any) -> int | str:
    if str(value).strip().lower() == OWN:
        return OWN
    try:
        return int(number(value, int, 1, MAX_CHANNELS))
    except ValueError:
        raise ValueError(f"{shown(value)} is not {OWN} or a whole number from 1 to {MAX_CHANNELS}") from None


@dataclass(frozen=True)
class ScoreOptions(Options):
    """What the separating commands also take, for `--references`."""

    metric: str | None = option(
        None,
        "What a score forgives: a filter, a filter on each channel, or a gain. "
        "Default: sources for mono estimates, else images.",
        choices=("sources", "images", "gain"),
    )
    taps: int = option(TAPS, "Length of the filter that a score forgives.", metavar="N", low=1, high=16_384)

    def resolved(self, multichannel_estimates: bool) -> tuple[str, int]:
        """The metric and its taps."""
        metric = self.metric or ("images" if multichannel_estimates else "sources")
        return metric, 1 if metric == "gain" else self.taps


@dataclass(frozen=True)
class CompareOptions(ScoreOptions):
    """All that decides a score."""

    channel: int | str | None = option(
        None,
        "The references' channel to hold mono estimates against, from 1, or own for reference k on channel k. "
        "The estimates' report.json comes first. Default: the first, or the best where that is 20 dB louder.",
        metavar="K|own",
        parse=_channel,
    )
    trim: bool = option(False, "Cut to the shortest length in place of refusing unequal ones.")


@dataclass(frozen=True)
class GateOptions(Options):
    min_sdr: float | None = option(None, "Exit 3 if any source's SDR is under this.", metavar="DB")
    min_sir: float | None = option(None, "Exit 3 if any source's SIR is under this.", metavar="DB")
    min_sar: float | None = option(None, "Exit 3 if any source's SAR is under this.", metavar="DB")
    tolerance: float | None = option(
        None, f"How far a mean may fall under the baseline's. Default: {TOLERANCE}.", metavar="DB", low=0
    )

    def minimums(self) -> dict[str, float]:
        bounds = {"sdr": self.min_sdr, "sir": self.min_sir, "sar": self.min_sar}
        return {score: bound for score, bound in bounds.items() if bound is not None}

    def check_baseline(self, baseline: object) -> None:
        if self.tolerance is not None and baseline is None:
            raise OptionError("tolerance", "needs a baseline to compare with")


@dataclass(frozen=True)
class _Inputs(Options):
    references: Path | None = option(None, "The true sources.", positional=True)
    estimates: Path | None = option(None, "What a separator gave.", positional=True)
    mixtures: Path | None = option(
        None, "The mixture, or a folder of them: adds the improvement over leaving it untouched.", metavar="PATH"
    )
    layout: str | None = option(
        None,
        "NAME/SOURCE.wav, or SOURCE/NAME.wav as in WSJ0-2mix and LibriMix. "
        "Default: by-source where a folder has s1 and s2.",
        choices=("by-item", "by-source"),
    )


@dataclass(frozen=True)
class EvaluateOptions(GateOptions, CompareOptions, _Inputs):
    baseline: Path | None = option(
        None, "An earlier JSON report. Exit 3 if an item's mean SDR, SIR or SAR has fallen.", metavar="FILE"
    )
    report: tuple[Path, ...] = option(
        (),
        "Write a report: .json, .csv, .md, .xml (JUnit), .html, or - for JSON on stdout. Repeatable.",
        metavar="FILE",
    )
    jobs: int | None = option(None, "Processes. Default: all usable cores.", short="-j", metavar="N", low=1)
    quiet: bool = option(False, "Leave out progress and notes.", short="-q")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_baseline(self.baseline)
        for path in self.report:
            if str(path) != STDOUT and path.suffix.lower() not in REPORT_EXTENSIONS:
                raise OptionError("report", f"{path} must end in one of {', '.join(REPORT_EXTENSIONS)}, or be -")

    def sides(self) -> tuple[Path, Path]:
        if self.references and self.estimates:
            return self.references, self.estimates
        missing = "estimates" if self.references else "references"
        raise OptionError(missing, "is missing; give both, as in bss evaluate data/references separated")
