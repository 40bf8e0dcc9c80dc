"""Finding audio in folders, and the folder layout that links the commands."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from bss_cli.errors import InputError

AUDIO_EXTENSIONS = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".bwf", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus"}
    | {".rf64", ".snd", ".sph", ".w64", ".wav", ".wave"}
)
REPORT = "report.json"
PAGE = "report.html"
MARK = ".bss-results"  # lists the files that separations wrote in its folder


def source_name(number: int) -> str:
    return f"source_{number}.wav"


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `source_2` before `source_10`."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def is_audio(name: str) -> bool:
    return not name.startswith(".") and name[name.rfind(".") :].lower() in AUDIO_EXTENSIONS


def find_audio(folder: Path, leave_out: Path | None = None) -> Iterator[Path]:
    """Audio files at any depth, in natural order, without hidden ones or those under `leave_out`.

    Links to folders are followed, unless they lead back up. Where `leave_out` is the folder itself,
    only the folders of results in it are left out.
    """
    skipped = os.path.realpath(leave_out) if leave_out else None
    among_results = skipped == os.path.realpath(folder)

    def search(here: Path, above: frozenset[str]) -> Iterator[Path]:
        real = os.path.realpath(here)
        if above and (real == skipped or any(Path(parent).is_relative_to(real) for parent in above)):
            return
        files, folders = _listing(here)
        if not (above and among_results and MARK in files):
            yield from (here / name for name in sorted(filter(is_audio, files), key=natural))
        for name in sorted((name for name in folders if not name.startswith(".")), key=natural):
            yield from search(here / name, above | {real})

    return search(folder, frozenset())


def _listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the files and of the folders in a folder."""
    files: list[str] = []
    folders: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                (folders if is_folder(entry) else files).append(entry.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from error
    return files, folders


def is_folder(path: Path | os.DirEntry[str]) -> bool:
    """False too for what cannot be looked at, so that the cause is named when it is read."""
    try:
        return path.is_dir()
    except OSError:
        return False


def source_files(folder: Path) -> list[Path]:
    """The per-source files directly in a folder, in natural order; none if it is not a folder."""
    names = filter(is_audio, _listing(folder)[0]) if is_folder(folder) else []
    return [folder / name for name in sorted(names, key=natural) if Path(name).stem.lower() != "mixture"]


def sources_for(folder: Path, name: Path) -> list[Path]:
    """The per-source files of mixture `name`, given their own folder or a parent with a folder a mixture."""
    if files := source_files(folder / name) or source_files(folder):
        return files
    raise InputError(f"found no audio files in {folder / name} or {folder}")
