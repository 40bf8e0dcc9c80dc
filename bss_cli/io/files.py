"""Files that appear whole or not at all, and what tells one file's content from another's."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bss_cli.core.runtime.threads import each
from bss_cli.errors import InputError

PARTIAL = ".bss-partial"
HASHED_PIECE = 1 << 22  # bytes; a file is hashed in pieces so that threads can share it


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


def digests(path: Path) -> list[str]:
    def of_piece(start: int) -> str:
        with path.open("rb") as file:
            file.seek(start)
            return hashlib.sha256(file.read(HASHED_PIECE)).hexdigest()

    return each(of_piece, range(0, path.stat().st_size, HASHED_PIECE))


def joined(pieces: Iterable[str]) -> str:
    """One digest for those of a file's pieces."""
    return hashlib.sha256("".join(pieces).encode()).hexdigest()


def digest(path: Path) -> str:
    return joined(digests(path))
