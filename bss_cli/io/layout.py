"""Finding audio in folders, and the folder layout that links the commands."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bss_cli.errors import InputError
from bss_cli.wording import counted

AUDIO_EXTENSIONS = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".bwf", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus"}
    | {".rf64", ".snd", ".sph", ".w64", ".wav", ".wave"}
)
MEDIA_EXTENSIONS = frozenset(  # those of phones, cameras and calls
    {".3g2", ".3gp", ".aac", ".ac3", ".amr", ".ape", ".avi", ".m2ts", ".m4a", ".m4b", ".m4v", ".mka", ".mkv"}
    | {".mov", ".mp2", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".weba", ".webm", ".wma", ".wmv", ".wv"}
)
MIXTURE = "mixture"  # in a data set, the name of the file that lies beside its true sources
LINEAR_MIXTURE = "linear_mixture"  # the sum of the sources, which musdbconvert writes there too
REPORT = "report.json"
NOISE = "noise"  # the stem of a room's background, without its extension
LEFTOVER = "leftover"  # likewise, of any sound that is in no stem
RTTM, LABELS = "turns.rttm", "turns.txt"
GIVEN_TURNS = "given-turns"  # a copy of the turns that the user gave, without its extension
PAGE = "report.html"
PAGE_AUDIO = re.compile(r"page-(mixture|channel-\d+)\.mp3")  # copies of a long recording, for the page to play
TRANSCRIPTS = TRANSCRIPT, SUBTITLES, SEGLST = "transcript.txt", "transcript.srt", "transcript.json"
MARK = ".bss-results"  # lists the files that separations wrote in its folder, with their digests


class PassedOver(Counter[str]):
    """How many files a search left out, by extension or other cause."""

    def __str__(self) -> str:
        kinds = ", ".join(f"{count} {kind}" for kind, count in self.most_common())
        return f"passed over {counted(self.total(), 'file')} ({kinds})"


def source_name(number: int) -> str:
    return f"source_{number}.wav"


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `source_2` before `source_10`."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def is_mixture(path: Path) -> bool:
    return path.stem.lower() == MIXTURE


def may_be_source(path: Path) -> bool:
    return path.stem.lower() not in (MIXTURE, LINEAR_MIXTURE)


def _audio_among(names: Sequence[str], passed_over: PassedOver | None = None) -> list[str]:
    """In natural order. A video or a phone's file gives way to an audio file of its name, which was made from it."""
    names = [name for name in names if not PAGE_AUDIO.fullmatch(name)]
    parts = {name: os.path.splitext(name) for name in names if not name.startswith(".")}  # noqa: PTH122, for speed
    converted = {stem for stem, extension in parts.values() if extension.lower() in AUDIO_EXTENSIONS}
    found = []
    for name, (stem, extension) in parts.items():
        if (kind := extension.lower()) in AUDIO_EXTENSIONS or (kind in MEDIA_EXTENSIONS and stem not in converted):
            found.append(name)
        elif passed_over is not None:
            passed_over[kind or "with no extension"] += 1
    return sorted(found, key=natural)


def find_audio(folder: Path, leave_out: Path | None = None, passed_over: PassedOver | None = None) -> Iterator[Path]:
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
            yield from (here / name for name in _audio_among(files, passed_over))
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
    names = _audio_among(_listing(folder)[0]) if is_folder(folder) else []
    return [folder / name for name in names if may_be_source(Path(name))]


def sources_for(folder: Path, name: Path) -> list[Path]:
    """The per-source files of mixture `name`, given their own folder or a parent with one folder per mixture."""
    if files := source_files(folder / name) or source_files(folder):
        return files
    raise InputError(f"found no audio files in {folder / name} or {folder}")
