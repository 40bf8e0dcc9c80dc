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
IMAGE_METRICS = ("images", "framewise")  # these score every channel, and their SDR forgives nothing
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
        "BSS Eval v3 for sources or for images, BSS Eval v4 as in MUSDB tables (framewise), or a gain alone. "
        "Default: sources for mono estimates, else images.",
        choices=("sources", "images", "framewise", "gain"),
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
        "The channel of the references that mono estimates are scored against, from 1; own means channel k for "
        "reference k. A channel in the estimates' report.json overrides this. "
        "Default: the first, or the loudest if that is 20 dB louder.",
        metavar="K|own",
        parse=_channel,
    )
    trim: bool = option(False, "Cut an item's files to the shortest, instead of refusing unequal lengths.")
    stoi: bool = option(False, "Add STOI and ESTOI, which predict intelligibility. Needs the speech extra.")


@dataclass(frozen=True)
class GateOptions(Options):
    min_sdr: float | None = option(None, "Exit 3 if any source's SDR is under this.", metavar="DB")
    min_sir: float | None = option(None, "Exit 3 if any source's SIR is under this.", metavar="DB")
    min_sar: float | None = option(None, "Exit 3 if any source's SAR is under this.", metavar="DB")
    min_si_sdr: float | None = option(None, "Exit 3 if any source's SI-SDR is under this.", metavar="DB")
    tolerance: float | None = option(
        None, f"How far a score may fall under the baseline's. Default: {TOLERANCE}.", metavar="DB", low=0
    )

    def minimums(self) -> dict[str, float]:
        bounds = {"sdr": self.min_sdr, "sir": self.min_sir, "sar": self.min_sar, "si_sdr": self.min_si_sdr}
        return {score: bound for score, bound in bounds.items() if bound is not None}

    def check_baseline(self, baseline: object) -> None:
        if self.tolerance is not None and baseline is None:
            raise OptionError("tolerance", "needs a baseline to compare with")


@dataclass(frozen=True)
class _Inputs(Options):
    references: Path | None = option(None, "The true sources.", positional=True)
    estimates: Path | None = option(None, "The separated sources.", positional=True)
    mixtures: Path | None = option(
        None, "The mixture, or a folder of them: adds each score's improvement over the mixture's.", metavar="PATH"
    )
    layout: str | None = option(
        None,
        "How the files are arranged: NAME/SOURCE.wav, SOURCE/NAME.wav as in LibriMix, or one NAME.wav per item. "
        "Default: told from the folders.",
        choices=("by-item", "by-source", "flat"),
    )
    targets: str | None = option(
        None,
        "Which references to use where there are both s1_anechoic and s1_reverb, as in WHAMR!. Default: anechoic.",
        choices=("anechoic", "reverb"),
    )


@dataclass(frozen=True)
class EvaluateOptions(GateOptions, CompareOptions, _Inputs):
    baseline: Path | None = option(
        None,
        "An earlier JSON report to compare with. Exit 3 if any source's SDR, SIR, SAR or SI-SDR has fallen.",
        metavar="FILE",
    )
    report: tuple[Path, ...] = option(
        (),
        "Write a report: .json, .csv, .summary.csv, .md, .xml (JUnit), .html, or - for JSON on stdout. Repeatable.",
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
