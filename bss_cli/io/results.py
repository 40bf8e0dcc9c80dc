"""A folder of stems: whose it is, whether it is complete, and how new results replace old ones.

Only files that the mark or an earlier report names are ever replaced or removed. The report is the first old
file to go and the last new one to arrive, so a folder that has one is complete.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bss_cli.errors import BssError, InputError, UsageError
from bss_cli.io.files import write_text
from bss_cli.io.layout import LABELS, MARK, REPORT, RTTM, source_files
from bss_cli.io.locks import LOCK, locked
from bss_cli.io.staging import move_in, stage_in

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


def save_report(stage: Path, report: Report) -> None:
    # A file name that is not valid Unicode comes out as the JSON escape that reads back as the same name.
    text = json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    (stage / REPORT).write_bytes(text.encode(errors="backslashreplace"))


def result_files(report: Report) -> list[str]:
    """The names of the stems, and of any noise stem and turns."""
    names = [output["file"] for output in report["outputs"]]
    if noise := report.get("noise"):
        names.append(str(noise))
    return [*names, RTTM, LABELS] if report.get("turns") else names


def is_complete(folder: Path, report: Report) -> bool:
    """Whether each stem is still there, at the size that it was written, with any noise stem and turns."""
    try:
        present = all((folder / name).exists() for name in result_files(report))
        return present and all(
            (folder / output["file"]).stat().st_size == output.get("bytes") for output in report["outputs"]
        )
    except OSError:
        return False


def own_files(folder: Path) -> set[str]:
    """The names in a folder that earlier runs wrote. Refuses a folder of someone else's stems."""
    try:
        present = {path.name for path in folder.iterdir()}
        owned = set((folder / MARK).read_text("utf-8", "replace").splitlines()) if MARK in present else None
    except FileNotFoundError:
        return set()
    except OSError as error:
        raise UsageError(f"cannot put results in {folder} ({error.strerror}); choose another --output") from error
    if report := read_report(folder):
        owned = (owned or set()) | {REPORT, *result_files(report)}
    if owned is None:
        refuse_foreign(folder, {path.name for path in source_files(folder)} | ({REPORT} & present))
    return (owned or set()) & present


def refuse_foreign(folder: Path, names: Collection[str]) -> None:
    if names:
        raise UsageError(f"{folder / min(names)} was not written by a separation, so it stays; choose another --output")


@contextmanager
def claimed(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Have a folder of results alone, after waiting for any other run that has it."""
    with ExitStack() as stack:
        with _writing_in(folder):
            stack.enter_context(locked(folder / LOCK, on_wait))
        yield


@contextmanager
def staged(folder: Path, kept: Collection[str] = ()) -> Iterator[Path]:
    """A hidden folder in a claimed one. Once the block ends well, its files replace all earlier results but `kept`."""
    earlier = own_files(folder)
    try:
        with _writing_in(folder), stage_in(folder) as stage:
            _mark(folder, earlier)
            yield stage
            names = sorted((path.name for path in stage.iterdir()), key=lambda name: name == REPORT)
            refuse_foreign(folder, [name for name in names if name not in earlier and os.path.lexists(folder / name)])
            _mark(folder, {*earlier, *names})
            outdated = sorted(earlier.difference(kept), key=lambda name: name != REPORT)
            move_in({folder / name: stage / name for name in names}, [folder / name for name in outdated])
    finally:
        with suppress(OSError, BssError):
            if left := own_files(folder):
                _mark(folder, left)
            else:
                (folder / MARK).unlink(missing_ok=True)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot write in {folder}: {cause}; once that is mended, --resume finishes") from error


def _mark(folder: Path, names: Collection[str]) -> None:
    write_text(folder / MARK, "".join(f"{name}\n" for name in sorted(names)))
