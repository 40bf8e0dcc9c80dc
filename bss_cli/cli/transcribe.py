"""`bss transcribe`."""

import sys
from typing import Any

import click

from bss_cli.cli.flags import given_values, with_flags
from bss_cli.cli.tally import Tally
from bss_cli.cli.terminal import Terminal
from bss_cli.errors import InputError, KeptError, system_error
from bss_cli.options.transcribe import TranscribeOptions


@click.command("transcribe")
@with_flags(TranscribeOptions.declared())
def transcribe(**flags: Any) -> None:
    """Write down who said what, from the stems of a separation. It needs the transcribe extra.

    RESULTS are folders that `bss separate` wrote, or their parent. Each gets transcript.txt, transcript.srt and
    transcript.json, and its report.html shows the transcript.

    \b
    Examples:
      bss transcribe separated/interview
      bss transcribe separated --model small --language de --resume
    """
    with given_values(TranscribeOptions.declared(), flags) as values:
        sys.exit(_run(TranscribeOptions.pick(values)))


def _run(options: TranscribeOptions) -> int:
    from bss_cli.core.runtime.progress import part_of
    from bss_cli.io.layout import TRANSCRIPTS
    from bss_cli.jobs.transcribe import Transcriber, plan

    terminal = Terminal(options.quiet)
    folders, tally, transcriber = plan(options), Tally(terminal), Transcriber(options, terminal.note)
    with terminal.progress("transcribing" + f" {len(folders)} results" * (len(folders) > 1)) as progress:
        for k, folder in enumerate(folders):
            try:
                outcome = transcriber(folder, part_of(progress, k / len(folders), (k + 1) / len(folders)))
            except KeptError as error:
                tally.keep(str(folder), str(error))
            except (InputError, OSError) as error:
                tally.fail(str(folder), str(system_error(error) if isinstance(error, OSError) else error))
            else:
                tally.warn(str(folder), outcome.warnings)
                tally.succeed(skipped=outcome.skipped)
                terminal.result("\n".join(str(folder / name) for name in TRANSCRIPTS))
    if len(folders) > 1:
        tally.sum_up()
    return tally.exit_code
