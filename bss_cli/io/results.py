"""A folder of stems: whose it is, whether it is complete, and how new results replace old ones.

Only files that the mark or an earlier report names are ever replaced or removed, and one that the user has changed
only on request. The report is the first old file to go and the last new one to arrive, so a folder that has one is
complete.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from bss_cli.errors import BssError, InputError, KeptError, UsageError
from bss_cli.io.edits import as_written, changed_among, entry, read_mark, write_mark
from bss_cli.io.layout import LABELS, MARK, REPORT, RTTM, TRANSCRIPTS, source_files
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
    """The names of the stems, and of any noise stem, leftover and turns."""
    names = [output["file"] for output in report["outputs"]]
    if noise := report.get("noise"):
        names.append(str(noise))
    if leftover := report.get("leftover"):
        names.append(str(leftover["file"]))
    return [*names, RTTM, LABELS] if report.get("turns") else names


def is_complete(folder: Path, report: Report) -> bool:
    """Whether each stem is still there, with any noise stem and turns."""
    return all(os.path.exists(folder / name) for name in result_files(report))  # noqa: PTH110, which never raises


def own_files(folder: Path) -> set[str]:
    """The names in a folder that earlier runs wrote. Refuses a folder of someone else's stems."""
    try:
        present = {path.name for path in folder.iterdir()}
        owned = {name for name, _ in read_mark(folder)} if MARK in present else None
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


def changed_files(folder: Path, among: Collection[str] | None = None) -> list[str]:
    """The names of the files that earlier runs wrote, and that have been changed since."""
    names = {name for name in own_files(folder) if among is None or name in among}
    return changed_among(folder, names, as_written(folder, names, read_report(folder)))


def refuse_changed(folder: Path, names: Collection[str]) -> None:
    if names:
        raise KeptError(
            f"{folder} stays as it is, since redoing it would lose the changes to {', '.join(names)}; "
            "choose another --output, or replace it with --overwrite"
        )


def transcript_files(folder: Path) -> list[str]:
    """The files of a transcript that a run wrote. The report knows them even in a copy that has lost its mark."""
    recorded, own = (read_report(folder) or {}).get("transcript"), own_files(folder)
    return [name for name in TRANSCRIPTS if name in own or (recorded and os.path.lexists(folder / name))]


def earlier_names(folder: Path, names: Collection[str]) -> dict[str, str]:
    """Free names, with one number, under which to keep those files of a transcript that are among `names`."""

    def numbered(number: int) -> dict[str, str]:
        return {name: name.replace(".", f"-earlier-{number}.") for name in TRANSCRIPTS}

    free = next(new for new in map(numbered, count(1)) if not any(os.path.lexists(folder / n) for n in new.values()))
    return {old: new for old, new in free.items() if old in names and os.path.lexists(folder / old)}


@contextmanager
def claimed(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Have a folder of results alone, after waiting for any other run that has it."""
    with ExitStack() as stack:
        with _writing_in(folder):
            stack.enter_context(locked(folder / LOCK, on_wait))
        yield


@contextmanager
def staged(
    folder: Path, kept: Collection[str] = (), overwrite: bool = False, aside: Mapping[str, str] | None = None
) -> Iterator[Path]:
    """A hidden folder in a claimed one. Once the block ends well, its files replace all earlier results but `kept`.

    Only with `overwrite` do they replace files that the user has changed, even while the block ran. The files in
    `aside` get the new names that it gives them, and are the user's from then on.
    """
    earlier, aside = own_files(folder), aside or {}
    try:
        with _writing_in(folder), stage_in(folder) as stage:
            old = as_written(folder, earlier, read_report(folder))
            write_mark(folder, old)
            yield stage
            names = sorted((path.name for path in stage.iterdir()), key=lambda name: name == REPORT)
            refuse_foreign(folder, [name for name in {*names} - {*earlier, *aside} if os.path.lexists(folder / name)])
            outdated = sorted(earlier.difference(kept), key=lambda name: name != REPORT)
            if not overwrite:
                refuse_changed(folder, changed_among(folder, {*outdated, *names}, old))
            new = {entry(stage / name) for name in names}
            write_mark(folder, old | new)
            moves = {folder / to: folder / name for name, to in aside.items() if os.path.lexists(folder / name)}
            moves |= {folder / name: stage / name for name in names}
            move_in(moves, [folder / name for name in outdated if name not in aside])
            write_mark(folder, new | {(name, stated) for name, stated in old if name in kept and name not in names})
    finally:
        with suppress(OSError, BssError):
            if not own_files(folder):
                (folder / MARK).unlink(missing_ok=True)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"cannot write in {folder}: {cause}; once that is mended, --resume finishes") from error
