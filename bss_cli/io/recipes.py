"""A recipe: the config that `bss mix` writes beside a mixture, which repeats it."""

import os
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from bss_cli.options.mix import MixOptions
from bss_cli.options.mix_files import RECIPE_FORMAT
from bss_cli.options.shapes import Range

HEADER = "# Written by bss mix. `bss mix -c` on this file gives the same audio again."


def recipe_text(
    path: Path, name: str, inputs: Sequence[Path], links: Mapping[str, Path], settled: MixOptions, fingerprint: str
) -> str:
    """The recipe to be saved at `path`. `links` holds the other keys that name a file or folder."""
    folder = Path(os.path.realpath(path.parent))
    values: dict[str, Any] = {
        "format": RECIPE_FORMAT,
        "name": _quoted(name),
        "inputs": [_link(p, folder) for p in inputs],
    }
    values |= {key: _link(linked, folder) for key, linked in links.items()}
    values |= {key.replace("_", "-"): _rows(value) for key, value in settled.given().items()}
    yaml, text = YAML(pure=True), StringIO()
    yaml.width = 100_000
    yaml.indent(sequence=4, offset=2)
    yaml.dump(values, text)
    return f"{HEADER}\n{_stamp(fingerprint)}\n{text.getvalue()}"


def is_recipe(path: Path) -> bool:
    """Whether `bss mix` wrote this file, which makes the mixture of that name its own to replace."""
    return HEADER.encode() in _head(path)


def has_fingerprint(path: Path, fingerprint: str) -> bool:
    return _stamp(fingerprint).encode() in _head(path)


def _stamp(fingerprint: str) -> str:
    return f"# Fingerprint of the inputs and options, for --resume: {fingerprint}"


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(1024)
    except OSError:
        return b""


def _link(path: Path, folder: Path) -> str:
    """Relative where the two share a folder, so that they can move together."""
    real = Path(os.path.realpath(path.parent), path.name)
    return _quoted((Path(os.path.relpath(real, folder)) if real.parts[:2] == folder.parts[:2] else real).as_posix())


def _quoted(text: str) -> str:
    """Only double quotes keep every odd character, such as a Unicode line break."""
    return text if text.isprintable() else DoubleQuotedScalarString(text)


def _rows(value: Any) -> Any:
    """Tuples as lists on one line, and ranges as they are typed."""
    if isinstance(value, Range):
        return repr(value)
    if not isinstance(value, tuple):
        return value
    if isinstance(value[0], tuple):
        return [_rows(row) for row in value]
    row = CommentedSeq(value)
    row.fa.set_flow_style()
    return row
