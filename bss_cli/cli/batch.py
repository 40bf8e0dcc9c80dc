"""Running a separating command's jobs, and telling the user how each went."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from bss_cli.cli.terminal import Terminal
from bss_cli.errors import BssError, OptionError
from bss_cli.io.layout import PAGE
from bss_cli.io.results import Report
from bss_cli.jobs.executors import run_jobs
from bss_cli.jobs.plan import Job, plan
from bss_cli.jobs.separate import Outcome, Separator
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions


def run_batch(files: FileOptions, request: Request) -> int:
    """Separate every input, and give the exit code."""
    jobs = plan(files)
    terminal, several = Terminal(files.quiet), len(jobs) > 1
    if files.html:
        _check_pages(files, several)
    here = not (several or files.scheduler)
    work = Separator(files, request, (lambda note: terminal.note(f"{jobs[0].label}: {note}")) if here else None)
    tally = _Tally(files, terminal)
    with (
        terminal.progress(f"separating {len(jobs)} files" if several else "separating") as progress,
        closing(run_jobs(work, jobs, cores=files.jobs, scheduler=files.scheduler, progress=progress)) as outcomes,
    ):
        for job, outcome in zip(jobs, outcomes, strict=True):
            tally.add(job, outcome)
    if not several:
        return outcome.exit_code if isinstance(outcome, BssError) else 0
    tally.sum_up()
    return 1 if tally.failed else 0


def _check_pages(files: FileOptions, several: bool) -> None:
    from bss_cli.io.reports import require_plots

    require_plots()
    if several:
        from bss_cli.jobs.index import refuse_foreign_index

        refuse_foreign_index(files.output)


class _Tally:
    def __init__(self, files: FileOptions, terminal: Terminal) -> None:
        self._files, self._terminal = files, terminal
        self._counts = Counter[str]()
        self._scores: list[Report] = []
        self.failed: list[str] = []

    def add(self, job: Job, outcome: Outcome | BssError) -> None:
        if isinstance(outcome, BssError):
            self.failed.append(job.label)
            self._terminal.error(f"{job.label}: {_cause(job, outcome)}")
            return
        self._counts["skipped" if outcome.skipped else "done"] += 1
        for note in outcome.told:
            self._terminal.note(f"{job.label}: {note}")
        names = [output["file"] for output in outcome.report["outputs"]] + [PAGE] * self._files.html
        self._terminal.result("\n".join(str(self._files.output / job.name / name) for name in names))
        if self._files.references:
            self._scores.append(outcome.report["scores"])
            self._terminal.result(_table(self._scores[-1]))

    def sum_up(self) -> None:
        if self._scores:
            self._terminal.result(_means(self._scores))
        if self._files.html and self._counts:
            from bss_cli.jobs.index import write_index

            self._terminal.result(str(write_index(self._files.output)))
        summary = f"{self._counts['done']} done, {self._counts['skipped']} skipped, {len(self.failed)} failed"
        if self.failed:
            self._terminal.error("\n  ".join([f"{summary}:", *self.failed]))
        else:
            self._terminal.note(summary)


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
