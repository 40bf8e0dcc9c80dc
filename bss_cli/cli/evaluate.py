"""`bss evaluate`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from bss_cli.cli.flags import given_values, with_flags
from bss_cli.cli.terminal import Terminal
from bss_cli.errors import InputError
from bss_cli.options.evaluate import STDOUT, EvaluateOptions

if TYPE_CHECKING:
    from bss_cli.core.scoring.results import Evaluation

GATE_FAILED = 3
MAX_NOTES = 20


@click.command()
@with_flags(EvaluateOptions.declared())
def evaluate(**flags: Any) -> None:
    """Score ESTIMATES against REFERENCES with BSS Eval (SDR, SIR, SAR) and SI-SDR.

    Give two folders with one file per source, two parents of such folders, a data set such as MUSDB18-HQ or LibriMix
    and a separator's output, or two files with one source per channel. Estimates pair with references by name.
    Those with only a number for a name pair by best mean SIR.

    \b
    Examples:
      bss evaluate data/references separated --mixtures data/mixtures --report scores.html
      bss evaluate data/references separated --min-sdr 10 --baseline scores.json
      bss evaluate musdb18hq/test separated --metric framewise --report table.md
    """
    with given_values(EvaluateOptions.declared(), flags) as values:
        options = EvaluateOptions(**values)
        options.sides()

        from bss_cli.jobs.evaluate import plan_evaluation, run_evaluation, write_reports

        plan = plan_evaluation(options)
    terminal = Terminal(options.quiet)
    for note in plan.notes:
        terminal.note(note)
    with terminal.progress("scoring") as progress:
        evaluation, processed = run_evaluation(plan, progress)
    try:  # The reports come first, so that they are there even if nobody reads the output.
        written = list(write_reports(plan, evaluation))
    finally:
        _show(evaluation, terminal, as_json=STDOUT in map(str, options.report))
        _show_verdict(evaluation, terminal)
    for path in written:
        terminal.note(f"wrote {path}")
    if processed and evaluation.failures:
        sys.exit(GATE_FAILED)
    if any(item.error for item in evaluation.items):
        sys.exit(InputError.exit_code)


def _show(evaluation: "Evaluation", terminal: Terminal, as_json: bool) -> None:
    from bss_cli.io.reports.as_json import render
    from bss_cli.io.reports.as_text import evaluation_table

    if table := evaluation_table(evaluation):
        (terminal.note if as_json else terminal.result)(table)
    notes = [f"{item.name}: {note}" for item in evaluation.items for note in item.notes]
    for note in notes[:MAX_NOTES]:
        terminal.note(note)
    if len(notes) > MAX_NOTES:
        terminal.note(f"and {len(notes) - MAX_NOTES:,} more notes, which the reports hold")
    for item in evaluation.items:
        for warning in item.warnings:
            terminal.warning(f"{item.name}: {warning}")
    if as_json:
        terminal.result(render(evaluation, ascii_only=True).rstrip())


def _show_verdict(evaluation: "Evaluation", terminal: Terminal) -> None:
    from bss_cli.io.reports.verdict import summary
    from bss_cli.wording import counted

    if evaluation.failures:
        for failure in evaluation.failures:
            terminal.error(f"gate failed: {failure}")
        if line := summary(evaluation):
            terminal.note(line)
    elif evaluation.failures is not None:
        terminal.note("the gate passed")
    elif failed := [item for item in evaluation.items if item.error]:
        for item in failed:
            terminal.error(f"{item.name}: {item.error}")
        if len(evaluation.items) > 1:
            terminal.note(f"{len(failed)} of {counted(len(evaluation.items), 'item')} could not be scored")
