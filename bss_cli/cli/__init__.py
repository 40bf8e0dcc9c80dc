"""The `bss` command. Nothing here loads numpy until a command has checked its options."""

import atexit
import gc
import os
import sys
from typing import Any, NoReturn

import click

from bss_cli.cli.terminal import Terminal, replace_closed_streams
from bss_cli.errors import BssError, InputError, system_error
from bss_cli.version import __version__
from bss_cli.wording import as_flags

INTERRUPTED = 130
# Each command's module and summary, so that `bss --help` need load none of them.
COMMANDS = {
    "separate": ("separate", "Pull a recording apart into one stem per source."),
    "transcribe": ("transcribe", "Write down who said what, from the stems."),
    "mix": ("mix", "Make test mixtures and their references."),
    "separate-sos": ("separate", "Separate up to as many sources as channels."),
    "separate-underdetermined": ("separate", "Separate any number, blind or with known filters."),
    "evaluate": ("evaluate", "Score estimates, and gate on the scores."),
}


class _Bss(click.Group):
    """Loads only the command that runs, and turns errors into a message and an exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from importlib import import_module

        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"bss_cli.cli.{module}"), cmd_name.replace("-", "_"))
        command.short_help = summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. The commands are {', '.join(COMMANDS)}.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BssError as error:
            _fail(error)
        except BrokenPipeError:
            raise  # from --help; click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            _fail(system_error(error))
        except RuntimeError as error:  # how `Path.resolve` tells of a loop of links before Python 3.13
            if not isinstance(error.__context__, OSError):
                raise
            _fail(system_error(error.__context__))
        except MemoryError:
            _fail(InputError("ran out of memory"))
        except KeyboardInterrupt:
            Terminal().note("interrupted")
            sys.exit(INTERRUPTED)


def _fail(error: BssError) -> NoReturn:
    Terminal().error(as_flags(str(error)))
    sys.exit(error.exit_code)


@click.group(cls=_Bss, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="bss")
def bss() -> None:
    """Pull simultaneous voices or instruments apart from a multichannel recording.

    `bss COMMAND --help` lists a command's options.

    \b
    Examples:
      bss separate meeting.wav
      bss separate --tracks host.wav guest.wav
      bss transcribe separated/meeting
      bss evaluate references/ separated/
    """


def main() -> None:
    # bss runs its own threads; BLAS would start more as numpy loads.
    for variable in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):  # only this can limit Apple's Accelerate
        os.environ[variable] = "1"
    replace_closed_streams()
    # Arrays hold no cycles, so collecting often, and once more at exit, only walks the imported modules.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    bss(prog_name="bss")
