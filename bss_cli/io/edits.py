"""Which of a result's files the user has changed since a run wrote them.

The folder's mark has a line for each file, with its name, a tab and the digest of its content. While new files
replace old ones, a name has two lines. Marks from before 0.3.0 hold names alone, and then the report is the evidence.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bss_cli.io.files import digest, write_text
from bss_cli.io.layout import LABELS, MARK, REPORT, RTTM
from bss_cli.io.turns import same_turns

Entry = tuple[str, str]  # a file's name, and its digest or else nothing
CHANGED = "changed"  # stands for the digest of a file that had been changed before any was taken
SAME_TIME = 2.0  # seconds; FAT keeps dates no finer, and a copy gives its files dates that differ a little


def entry(path: Path) -> Entry:
    """The report has no digest, since it is the runs' own record and nobody's work."""
    return path.name, digest(path) if path.name != REPORT and path.is_file() else ""


def read_mark(folder: Path) -> set[Entry]:
    lines = (folder / MARK).read_text("utf-8", "replace").splitlines() if (folder / MARK).exists() else []
    return {(name, stated) for name, _, stated in (line.partition("\t") for line in lines)}


def write_mark(folder: Path, entries: Iterable[Entry]) -> None:
    write_text(folder / MARK, "".join(f"{name}\t{stated}\n" for name, stated in sorted(entries)))


def as_written(folder: Path, names: Iterable[str], report: Mapping[str, Any] | None) -> set[Entry]:
    """The mark's entries for these files, with one made up from the report for each file that has no digest."""
    names = set(names)
    entries = {(name, stated) for name, stated in read_mark(folder) if name in names and stated}
    return entries | {
        (name, CHANGED) if report and _departs_from(report, folder / name) else entry(folder / name)
        for name in names - {name for name, _ in entries}
    }


def changed_among(folder: Path, names: Iterable[str], entries: set[Entry]) -> list[str]:
    return [name for name in sorted(names) if (found := entry(folder / name))[1] and found not in entries]


def _departs_from(report: Mapping[str, Any], path: Path) -> bool:
    """Stems and turns are written before their report, and the two files of turns say the same."""
    sizes = {output["file"]: output.get("bytes") for output in report["outputs"]}
    if path.name not in (*sizes, report.get("noise"), RTTM, LABELS) or not path.is_file():
        return False
    status = path.stat()
    if status.st_mtime > path.with_name(REPORT).stat().st_mtime + SAME_TIME:
        return True
    if path.name not in (RTTM, LABELS):
        return sizes.get(path.name) not in (None, status.st_size)
    both = [path.with_name(RTTM), path.with_name(LABELS)]
    if not all(each.exists() and each.stat().st_mtime <= status.st_mtime for each in both):
        return False
    return not same_turns(*(each.read_text("utf-8", "replace") for each in both))
