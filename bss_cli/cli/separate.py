"""`bss separate`, and the two commands that limit it to one paper's family of methods."""

import sys
from collections.abc import Mapping
from typing import Any

import click

from bss_cli.cli.flags import given_values, with_flags
from bss_cli.options.methods import SEPARATE, SOS, UNDERDETERMINED, Command
from bss_cli.options.separate_files import check_options, declared_for


@click.command(SEPARATE)
@with_flags(declared_for(SEPARATE))
def separate(**flags: Any) -> None:
    """Pull recordings apart: a room, a stereo mix, or a close mic per talker. It chooses the method by itself.

    INPUTS are audio files, or folders to search at any depth. Each gets a folder with its stems and report.json.

    \b
    Examples:
      bss separate meeting.wav
      bss separate --tracks host.wav guest.wav
      bss separate archive/ -o separated --resume
    """
    _separate(SEPARATE, flags)


@click.command(SOS)
@with_flags(declared_for(SOS))
def separate_sos(**flags: Any) -> None:
    """Separate recordings that have no more sources than channels: a matrix mixture, a room, or a close mic each.

    INPUTS are audio files, or folders to search at any depth. Each gets a folder with its stems and report.json.

    \b
    Examples:
      bss separate-sos room.wav
      bss separate-sos --tracks host.wav guest.wav
      bss separate-sos archive/ -n 2 -o separated --resume
    """
    _separate(SOS, flags)


@click.command(UNDERDETERMINED)
@with_flags(declared_for(UNDERDETERMINED))
def separate_underdetermined(**flags: Any) -> None:
    """Separate any number of sources, even more than there are channels. They are counted for you.

    INPUTS are audio files, or folders to search at any depth. Each gets a folder with its stems and report.json.

    \b
    Examples:
      bss separate-underdetermined room.wav -n 3
      bss separate-underdetermined data/mixtures --filters data/filters --references data/references
    """
    _separate(UNDERDETERMINED, flags)


def _separate(command: Command, flags: Mapping[str, Any]) -> None:
    with given_values(declared_for(command), flags) as values:
        files, request = check_options(command, values)

        from bss_cli.cli.batch import run_batch

        sys.exit(run_batch(files, request))
