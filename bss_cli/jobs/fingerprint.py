"""Telling whether an earlier run read the same inputs with the same options."""

import hashlib
import json
from dataclasses import asdict

from bss_cli.io.files import digests
from bss_cli.io.given_turns import TurnsFile
from bss_cli.jobs.inputs import Inputs, Opened
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions
from bss_cli.options.stem_names import AFTER_TRACKS

# Any other option counts only away from its default, so that a new one does not outdate every earlier result.
ALWAYS_IN_FINGERPRINT = ("method", "sources", "stems", "channel", "seed")

Contents = dict[str, list[list[str]]]  # for each kind of input, the digests of each file


def contents_of(inputs: Inputs) -> Contents:
    return {role: [digests(path) for path in paths] for role, paths in vars(inputs).items()}


def fingerprint(contents: Contents, request: Request, files: FileOptions, read: Opened, turns: TurnsFile | None) -> str:
    """The same for two runs that give the same stems. It goes by content, so files may be moved, copied or touched."""
    streams = [file.stream for file in read.files]
    declared = request.options.declared()
    options = {
        name: value
        for name, value in asdict(request.options).items()
        if name in ALWAYS_IN_FINGERPRINT or value != declared[name].default
    }
    given = {
        "start": files.start,
        "duration": files.duration,
        "names": files.names,
        "turns": turns and turns.turns,
        "track_names": files.names == AFTER_TRACKS and [file.path.stem for file in read.files],
        "moved": read.timeline.moved,
        "joined": len(read.timeline.groups) < len(read.files),
        "streams": max(streams) > 1 and streams,
    }
    options |= {name: value for name, value in given.items() if value}
    decisive = [contents, request.command, options, dict(request.tuning), files.format]
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
