"""`bss mix`."""

import os
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from bss_cli.cli.flags import given_values, with_flags
from bss_cli.cli.tally import Tally
from bss_cli.cli.terminal import Terminal
from bss_cli.errors import BssError, InputError, UsageError
from bss_cli.options.mix import MixOptions
from bss_cli.options.mix_files import MixFileOptions

if TYPE_CHECKING:
    from bss_cli.jobs.mix import MixJob

DECLARED = MixOptions.declared() | MixFileOptions.declared()
SHOWN_NOTES = 5  # of a data set, whose every mixture may have some


@click.command()
@with_flags(DECLARED)
def mix(**flags: Any) -> None:
    """Mix clean sources, and write the mixture, references, dry sources, filters and a recipe that repeats it.

    A range such as 10..30 is drawn from the seed. Levels, angles, times, SNRs and lengths in a room take one.

    \b
    Examples:
      bss mix a.wav b.wav c.wav --mics 2 --mixing fir --name talk
      bss mix a.wav b.wav --mixing room --rt60 0.4 --levels 0,-6 --snr 30
      bss mix a.wav b.wav --mixing room --turns 2..8 --sway 0.02 --noise fan.wav
      bss mix speech/ --count 50 --sources 2 --levels -3..3 --duration 8
      bss mix a.wav b.wav c.wav --mixing conversation --device xy --include walker
      bss mix speech/ --count 1000 --mixing session --duration 10
    """
    with given_values(DECLARED, flags) as values:
        options, files = MixOptions.pick(values), MixFileOptions.pick(values)
        options.check_filters(given=files.filters is not None)
        options = options.with_noise(given=bool(files.noise))
        if files.count:
            for count in files.source_counts(options):
                options.check_sources(count)
        elif not any(map(os.path.isdir, files.inputs)):
            options.check_sources(len(files.inputs))

        from bss_cli.jobs.mix_plan import plan_mixtures

        terminal = Terminal(files.quiet)
        jobs, notes = plan_mixtures(options, files)
        for note in notes:
            terminal.note(note)
        (_run_data_set if files.count else _run_one)(jobs, files, terminal)


def _run_one(jobs: "list[MixJob]", files: MixFileOptions, terminal: Terminal) -> None:
    from bss_cli.jobs.executors import run_jobs
    from bss_cli.jobs.mix import run_mix

    with terminal.progress("mixing") as progress:
        (outcome,) = run_jobs(run_mix, jobs, cores=files.jobs, progress=progress)
    if isinstance(outcome, BssError):
        raise outcome
    for note in outcome.notes:
        terminal.note(note)
    for warning in outcome.warnings:
        terminal.warning(warning)
    terminal.result(f"{jobs[0].files.mixture}: {outcome.summary or 'already complete'}")


def _run_data_set(jobs: "list[MixJob]", files: MixFileOptions, terminal: Terminal) -> None:
    from bss_cli.jobs.executors import run_jobs
    from bss_cli.jobs.mix import run_mix

    tally, notes = Tally(terminal), []
    with (
        terminal.progress("mixing") as progress,
        closing(run_jobs(run_mix, jobs, cores=files.jobs, progress=progress)) as outcomes,
    ):
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, UsageError):  # the rest would meet it too
                raise outcome
            if isinstance(outcome, BssError):
                tally.fail(job.files.name, str(outcome))
            else:
                tally.succeed(skipped=outcome.summary is None)
                tally.warn(job.files.name, outcome.warnings)
                notes += [f"{job.files.name}: {note}" for note in outcome.notes]
    for note in notes[:SHOWN_NOTES]:
        terminal.note(note)
    if len(notes) > SHOWN_NOTES:
        terminal.note(f"and {len(notes) - SHOWN_NOTES} more notes on resampling, padding, channels or gain")
    terminal.result(f"{files.output / 'mixtures'}: {tally}")
    if tally.failed:
        sys.exit(InputError.exit_code)
