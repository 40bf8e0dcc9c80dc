"""Telling whether an earlier run read the same inputs with the same options."""

import hashlib
import json
from dataclasses import asdict

from bss_cli.io.files import digests
from bss_cli.jobs.inputs import Inputs
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions
from bss_cli.options.stem_names import AFTER_TRACKS

# Any other option counts only away from its default, so that a new one does not outdate every earlier result.
ALWAYS_IN_FINGERPRINT = ("method", "sources", "stems", "channel", "seed")


def fingerprint(inputs: Inputs, request: Request, files: FileOptions, *, moved: bool, misread_before: bool) -> str:
    """The same for two runs that give the same stems. It goes by content, so files may be moved, copied or touched."""
    contents = {role: [digests(path) for path in paths] for role, paths in vars(inputs).items()}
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
        "track_names": files.names == AFTER_TRACKS and [track.stem for track in inputs.tracks],
        "moved": moved,
        "misread_before": misread_before,
    }
    options |= {name: value for name, value in given.items() if value}
    decisive = [contents, request.command, options, dict(request.tuning), files.format]
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
