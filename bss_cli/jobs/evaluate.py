"""One evaluation from files to reports: match the items, score them, apply the gates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.scoring.checks import MissingError
from bss_cli.core.scoring.gates import gated, require_comparable
from bss_cli.core.scoring.intelligibility import require_speech
from bss_cli.core.scoring.results import Evaluation, Item
from bss_cli.errors import BssError, InputError, OptionError
from bss_cli.io.audio import AudioFile
from bss_cli.io.datasets import Tree
from bss_cli.io.files import write_text
from bss_cli.io.layout import REPORT, is_folder
from bss_cli.io.matching import ItemFiles, match
from bss_cli.io.reports import require_plots
from bss_cli.io.reports.as_json import read_baseline
from bss_cli.jobs.evaluate_item import score_files
from bss_cli.jobs.executors import run_jobs
from bss_cli.options.evaluate import IMAGE_METRICS, STDOUT, TAPS, CompareOptions, EvaluateOptions

SUMMARY_CSV = ".summary.csv"
FORMATS = {".json": "as_json", ".csv": "as_csv", ".md": "as_markdown", ".xml": "as_junit"}  # each has a `render`


@dataclass(frozen=True)
class Plan:
    """What will be scored, and how. Making one finds every mistake that can be found before the work."""

    options: EvaluateOptions
    files: list[ItemFiles]
    unscored: Evaluation
    baseline: Evaluation | None
    notes: list[str]


def plan_evaluation(options: EvaluateOptions) -> Plan:
    references, estimates = options.sides()
    baseline = read_baseline(options.baseline) if options.baseline else None
    if options.stoi:
        require_speech()
    images = options.metric in IMAGE_METRICS
    files, unmatched = match(references, estimates, options.mixtures, options.layout, options.targets, images)
    _check_reports(options, files)
    nothing = _nothing_to_score(references, estimates, files, unmatched)
    if nothing and not (baseline or options.minimums()):
        raise InputError(nothing)
    notes = []
    if nothing or unmatched:
        notes.append(nothing or f"no references for the estimates in {_some(unmatched)}")
    forms = Tree(references).targets
    if options.targets and options.targets not in forms:
        raise OptionError("targets", f"{references} has no folder s1_{options.targets}")
    if len(forms) > 1 and not options.targets:
        notes.append("the references are the anechoic sources; --targets reverb scores against the reverberant ones")

    multichannel = _has_multichannel_estimates(files)
    if multichannel is None:  # With nothing to go by, let the baseline's items fail the gate as missing.
        multichannel = bool(baseline and baseline.metric == "images")
    unscored = Evaluation(*options.resolved(multichannel), options.channel, options.trim)
    if options.taps not in (TAPS, unscored.taps):
        notes.append("the metric gain has no use for --taps")
    if baseline:
        require_comparable(unscored, baseline)
        known = {item.name for item in baseline.items}
        if new := [item.name for item in files if item.name not in known]:
            notes.append(f"not in the baseline, so not compared with it: {_some(new)}")
    return Plan(options, files, unscored, baseline, notes)


def run_evaluation(plan: Plan, progress: Progress = no_progress) -> tuple[Evaluation, bool]:
    """The gated scores, and whether every input that is there could be processed."""
    blank = plan.unscored
    options = replace(plan.options, metric=blank.metric)
    outcomes = run_jobs(partial(_score, options), plan.files, cores=options.jobs, progress=progress)
    items, processed = [], True
    for files, outcome in zip(plan.files, outcomes, strict=True):
        if isinstance(outcome, BssError):
            processed &= isinstance(outcome, MissingError)
            outcome = Item(files.name, blank.metric, blank.taps, error=str(outcome))
        items.append(outcome)
    return gated(replace(blank, items=tuple(items)), options, plan.baseline), processed


def write_reports(plan: Plan, evaluation: Evaluation) -> Iterator[Path]:
    """Write each report that goes to a file, and give its path."""
    for path in plan.options.report:
        if str(path) != STDOUT:
            write_text(path, _rendered(path, plan, evaluation))
            yield path


def _rendered(path: Path, plan: Plan, evaluation: Evaluation) -> str:
    if path.suffix.lower() == ".html":
        from bss_cli.io.reports.as_html import evaluation_html

        return evaluation_html(evaluation, plan.files, path.parent)
    module = import_module(f"bss_cli.io.reports.{FORMATS[path.suffix.lower()]}")
    is_summary = f".{path.name.lower()}".endswith(SUMMARY_CSV)
    text: str = module.render_summary(evaluation) if is_summary else module.render(evaluation)
    return text


def _score(options: EvaluateOptions, files: ItemFiles, progress: Progress) -> Item:
    if not files.estimates:
        raise MissingError(f"found no estimates in {options.estimates} for it")
    if options.mixtures and not files.mixture:
        raise InputError(f"found no mixture in {options.mixtures}, as {files.name}.wav or {files.name}/mixture.wav")
    return score_files(files, CompareOptions.pick(asdict(options)), progress)


def _nothing_to_score(references: Path, estimates: Path, items: list[ItemFiles], unmatched: list[str]) -> str | None:
    if any(item.estimates for item in items):
        return None
    if items and unmatched:
        return (
            f"no item is on both sides: {references} has {_some([item.name for item in items])}, "
            f"but {estimates} has {_some(unmatched)}"
        )
    empty = estimates if items else references
    return f"found no audio files in {empty}" if empty.exists() else f"{empty} does not exist"


def _has_multichannel_estimates(items: Sequence[ItemFiles]) -> bool | None:
    """The first estimate that opens decides for the run, so that its means are of one metric."""
    for file in (file for item in items for file in item.estimates):
        with suppress(InputError), AudioFile(file.path) as audio:
            return audio.channels > 1 and not file.split
    return None


def _check_reports(options: EvaluateOptions, items: Sequence[ItemFiles]) -> None:
    for path in options.report:
        if path.suffix.lower() == ".html":
            require_plots()
        if is_folder(path):
            raise OptionError("report", f"{path} is a folder")
        if options.baseline and path.exists() and path.samefile(options.baseline):
            raise OptionError("report", f"{path} would replace the baseline; write the report under another name")
        folders = (file.path.parent for item in items for file in item.estimates[:1])
        if path.name == REPORT and path.exists() and any(path.parent.samefile(folder) for folder in folders):
            raise OptionError("report", f"{path} would replace the estimates' own report; choose another name")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
