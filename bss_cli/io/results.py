"""A folder of stems: whose it is, whether it is complete, and how new results replace old ones.

Only files that the mark or an earlier report names are ever replaced or removed. The report is the first old
file to go and the last new one to arrive, so a folder that has one is complete.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bss_cli.core.runtime.threads import uninterrupted
from bss_cli.errors import InputError, UsageError
from bss_cli.io.files import PARTIAL, write_text
from bss_cli.io.layout import MARK, REPORT, source_files

Report = dict[str, Any]


def read_report(folder: Path) -> Report | None:
    """The folder's report, if it has one that a separation wrote."""
    try:
        report: Report = json.loads((folder / REPORT).read_bytes())
        ours = {"format", "version", "method"} <= report.keys() and all(
            isinstance(output["file"], str) for output in report["outputs"]
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return report if ours else None


def is_complete(folder: Path, report: Report) -> bool:
    """Whether each stem is still there, at the size that it was written."""
    try:
        return all((folder / output["file"]).stat().st_size == output.get("bytes") for output in report["outputs"])
    except OSError:
        return False


def own_files(folder: Path) -> set[str]:
    """The names in a folder that earlier runs wrote. Refuses a folder of someone else's stems."""
    try:
        present = {path.name for path in folder.iterdir()}
        owned = set((folder / MARK).read_text("utf-8", "replace").split()) if MARK in present else None
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise UsageError(f"cannot put results in {folder} ({error.strerror}); choose another --output") from error
    if report := read_report(folder):
        owned = (owned or set()) | {REPORT, *(output["file"] for output in report["outputs"])}
    if owned is None:
        refuse_foreign(folder, [path.name for path in source_files(folder)] + [REPORT] * (REPORT in present))
    return (owned or set()) & present


def refuse_foreign(folder: Path, names: Collection[str]) -> None:
    if names:
        raise UsageError(f"{folder / min(names)} was not written by a separation, so it stays; choose another --output")


@contextmanager
def staged(folder: Path, names: Collection[str], kept: Collection[str] = ()) -> Iterator[Path]:
    """A hidden folder to write `names` in. Once the block ends well, they replace all earlier results but `kept`."""
    earlier, stage = own_files(folder), folder / f".{os.urandom(6).hex()}{PARTIAL}"
    refuse_foreign(folder, [name for name in names if name not in earlier and os.path.lexists(folder / name)])
    try:
        try:
            sweep(folder)
            stage.mkdir(parents=True)
            _mark(folder, {*earlier, *names})
            yield stage
            uninterrupted(lambda: _move_in(stage, names, earlier.difference(kept), kept))
        finally:
            if stage.exists():  # otherwise it has moved in, or a later run has taken the folder over
                _abandon(stage)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot write in {folder}: {cause}; once that is mended, --resume finishes") from error


def sweep(folder: Path) -> None:
    """Remove what a killed run left."""
    for path in folder.glob(f".*{PARTIAL}"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _mark(folder: Path, names: Collection[str]) -> None:
    write_text(folder / MARK, "".join(f"{name}\n" for name in sorted(names)))


def _move_in(stage: Path, names: Collection[str], outdated: set[str], kept: Collection[str]) -> None:
    folder = stage.parent
    for name in names:
        (stage / name).stat()  # all is here, before anything goes
    for name in sorted(outdated, key=lambda name: name != REPORT):
        (folder / name).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == REPORT):
        (stage / name).replace(folder / name)
    shutil.rmtree(stage, ignore_errors=True)
    if outdated.difference(names):
        _mark(folder, {*names, *kept})


def _abandon(stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    with suppress(OSError, UsageError):
        if left := own_files(stage.parent):
            _mark(stage.parent, left)
        else:
            (stage.parent / MARK).unlink(missing_ok=True)
            stage.parent.rmdir()
