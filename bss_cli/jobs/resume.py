"""Whether the result that is already in a folder stands, may be replaced, or is someone's work that has to stay."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bss_cli.core.signal.recording import Recording
from bss_cli.errors import KeptError, UsageError
from bss_cli.io.files import joined
from bss_cli.io.results import Report, changed_files, is_complete, read_report, refuse_changed
from bss_cli.jobs.fingerprint import Contents
from bss_cli.options.separate_files import FileOptions


@dataclass(frozen=True)
class Origin:
    """What tells a recording, or its first track, from another of the same name."""

    path: str  # from the result's folder, so that the two may move together
    digest: str
    time_reference: int | None  # BWF; it tells two cards apart that were read at one path

    @classmethod
    def of(cls, path: Path, contents: Contents, time_reference: int | None, folder: Path) -> Self:
        place = os.path.realpath(path)
        with suppress(ValueError):  # on Windows, no path leads from one drive to another
            place = os.path.relpath(place, os.path.realpath(folder))
        return cls(Path(place).as_posix(), joined(contents["tracks"][0]), time_reference)

    def is_in(self, report: Report, folder: Path, base: Path) -> bool:
        """Whether the report is of this recording: the same content anywhere, or the same file since edited."""
        match report.get("origin"):
            case {"path": str(path), "digest": digest, "time_reference": stamp}:
                stamps = {stamp, self.time_reference} - {None}
                return digest == self.digest or (_same(folder / path, folder / self.path) and len(stamps) < 2)
        return _same(base / str(report.get("input")), folder / self.path)  # reports from before 0.3.0 say no more


def _same(one: Path, other: Path) -> bool:
    return Path(os.path.realpath(one)) == Path(os.path.realpath(other))


def standing_report(
    folder: Path, files: FileOptions, identity: str, recording: Recording, is_own: Callable[[Report], bool]
) -> Report | None:
    """The report of a result that can stand, or None if one may be written. The plan may be hours old by now."""
    if files.overwrite:
        return None
    if report := read_report(folder):
        same_run = report.get("fingerprint") == identity
        same_length = (report.get("channels"), report.get("samples")) == (recording.channels, recording.samples)
        if same_run and same_length and is_complete(folder, report):
            return report
        if not files.resume:
            raise UsageError(f"another run has written to {folder} since this one began; --overwrite replaces that")
        if not (same_run or is_own(report)):
            raise KeptError(
                f"{folder} holds the result of another recording, {report.get('input')}, so it stays; "
                "choose another --output, or replace it with --overwrite"
            )
    refuse_changed(folder, changed_files(folder))
    return None
