"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bss_cli.errors import InputError

PARTIAL = ".bss-partial"


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A hidden name to write to, which becomes `path` once the block ends well."""
    partial = path.with_name(f".{os.urandom(6).hex()}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))
