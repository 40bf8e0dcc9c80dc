"""Finding audio in folders, and the folder layout that links the commands."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from bss_cli.errors import InputError

AUDIO_EXTENSIONS = frozenset(
    f".{name}"
    for name in ("aif", "aifc", "aiff", "au", "bwf", "caf", "flac", "mp3", "oga", "ogg", "opus", "rf64", "w64", "wav")
)
REPORT = "report.json"


def source_name(number: int) -> str:
    return f"source_{number}.wav"


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `source_2` before `source_10`."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def is_audio(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in AUDIO_EXTENSIONS


def find_audio(folder: Path, leave_out: Path | None = None) -> Iterator[Path]:
    """Audio files at any depth, in natural order, without hidden ones or those under `leave_out`."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})")

    skipped = leave_out.resolve() if leave_out else None
    for root, folders, files in os.walk(folder, onerror=refuse):
        shown = (name for name in folders if not name.startswith(".") and Path(root, name).resolve() != skipped)
        folders[:] = sorted(shown, key=natural)
        yield from (Path(root, name) for name in sorted(filter(is_audio, files), key=natural))


def source_files(folder: Path) -> list[Path]:
    """The per-source files directly in a folder, in natural order; none if it is not a folder."""
    files = [path for path in folder.iterdir() if is_audio(path.name)] if folder.is_dir() else []
    return sorted((path for path in files if path.stem.lower() != "mixture"), key=lambda path: natural(path.name))


def sources_for(folder: Path, name: Path) -> list[Path]:
    """The per-source files of mixture `name`, given their own folder or a parent with a folder a mixture."""
    if files := source_files(folder / name) or source_files(folder):
        return files
    raise InputError(f"found no audio files in {folder / name} or {folder}")
