"""Running a separating command's jobs, and telling the user how each went."""

from collections.abc import Sequence
from contextlib import closing

from bss_cli.cli.tally import Tally
from bss_cli.cli.terminal import Terminal
from bss_cli.errors import BssError, KeptError, OptionError
from bss_cli.io.layout import PAGE, PassedOver
from bss_cli.io.results import Report, result_files
from bss_cli.jobs.executors import run_jobs
from bss_cli.jobs.index import INDEX, refuse_foreign_index, update_indexes
from bss_cli.jobs.plan import Job, plan
from bss_cli.jobs.separate import Outcome, Separator
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions


def run_batch(files: FileOptions, request: Request) -> int:
    """Separate every input, and give the exit code."""
    jobs = plan(files, passed_over := PassedOver())
    terminal, several = Terminal(files.quiet), len(jobs) > 1
    if files.html:
        _check_pages(files, several)
    here = not (several or files.scheduler)
    work = Separator(files, request, (lambda note: terminal.note(f"{jobs[0].label}: {note}")) if here else None)
    batch = _Batch(files, terminal)
    try:
        with (
            terminal.progress(f"separating {len(jobs)} files" if several else "separating") as progress,
            closing(run_jobs(work, jobs, cores=files.jobs, scheduler=files.scheduler, progress=progress)) as outcomes,
        ):
            for job, outcome in zip(jobs, outcomes, strict=True):
                batch.add(job, outcome)
    finally:  # even an interrupted run may have replaced results that an index shows
        update_indexes(files.output, batch.errors, create=files.html and several)
    if several:
        batch.sum_up(passed_over)
    elif passed_over:
        terminal.note(str(passed_over))
    if isinstance(outcome, BssError) and not several:
        return outcome.exit_code
    return batch.tally.exit_code


def _check_pages(files: FileOptions, several: bool) -> None:
    from bss_cli.io.reports import require_plots

    require_plots()
    if several:
        refuse_foreign_index(files.output)


class _Batch:
    def __init__(self, files: FileOptions, terminal: Terminal) -> None:
        self._files, self._terminal = files, terminal
        self._scores: list[Report] = []
        self.tally = Tally(terminal)
        self.errors: dict[Job, str | None] = {}  # None for a job that went well

    def add(self, job: Job, outcome: Outcome | BssError) -> None:
        if isinstance(outcome, BssError):
            self.errors[job] = cause = _cause(job, outcome)
            (self.tally.keep if isinstance(outcome, KeptError) else self.tally.fail)(job.label, cause)
            return
        self.errors[job] = outcome.error
        for note in outcome.told:
            self._terminal.note(f"{job.label}: {note}")
        self.tally.warn(job.label, outcome.warnings)
        names = result_files(outcome.report)
        if self._files.html:
            names.append(PAGE)
        self._terminal.result("\n".join(str(self._files.output / job.name / name) for name in names))
        if outcome.scores:
            self._scores.append(outcome.scores)
            self._terminal.result(_table(outcome.scores))
        if outcome.error:
            self.tally.fail(job.label, outcome.error)
        else:
            self.tally.succeed(skipped=outcome.skipped)

    def sum_up(self, passed_over: PassedOver) -> None:
        if self._scores:
            self._terminal.result(_means(self._scores))
        if self._files.html:
            self._terminal.result(str(self._files.output / INDEX))
        self.tally.sum_up(str(passed_over) if passed_over else "")


def _cause(job: Job, error: BssError) -> str:
    if isinstance(error, OptionError):
        return f"--{error.key.replace('_', '-')}: {error.cause}"
    return str(error).removeprefix(f"{job.base / job.inputs[0]}: ")


def _table(scores: Report) -> str:
    from bss_cli.io.reports.as_json import item_from_json
    from bss_cli.io.reports.as_text import item_table

    return item_table(item_from_json(scores))


def _means(scores: Sequence[Report]) -> str:
    from bss_cli.io.reports.as_json import item_from_json
    from bss_cli.io.reports.as_text import mean_line

    return mean_line([item_from_json(each) for each in scores])
