"""The page that lists every `report.html` in an output folder, and the inputs that failed."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bss_cli.errors import InputError, UsageError
from bss_cli.io.files import write_text
from bss_cli.io.layout import PAGE
from bss_cli.io.locks import LOCK, locked
from bss_cli.io.results import read_report
from bss_cli.jobs.plan import Job

INDEX = "index.html"
FAILED = ".bss-failed"  # the failures that the index shows, so that they outlast a run on other inputs
SIGNATURE = "\n<!-- bss writes this index again after each batch. -->\n"


def refuse_foreign_index(output: Path) -> None:
    if os.path.lexists(output / INDEX) and not _has_own_index(output):
        raise UsageError(f"{output / INDEX} was not written by a separation, so it stays; choose another --output")


def update_indexes(output: Path, errors: Mapping[Job, str | None], create: bool) -> None:
    """Bring up to date every index that shows the results in `output`. `errors` has None for a job that went well."""
    real = Path(os.path.realpath(output))
    if create or _has_own_index(real):
        _update(real, real, errors)
    for folder in filter(_has_own_index, real.parents):
        with suppress(OSError, InputError):  # it may be someone else's to write
            _update(folder, real, errors)


def _has_own_index(folder: Path) -> bool:
    try:
        return (folder / INDEX).is_file() and (folder / INDEX).read_bytes().endswith(SIGNATURE.encode())
    except OSError:
        return False


def _update(folder: Path, output: Path, errors: Mapping[Job, str | None]) -> None:
    with locked(folder / f".index{LOCK}"):
        failures = _earlier_failures(folder)
        for job, cause in errors.items():
            name = (output / job.name).relative_to(folder).as_posix()
            failures.pop(name, None)
            if cause:
                failures[name] = [str(job.inputs[0].absolute()), f"{job.label}: {cause}"]
        if failures:
            write_text(folder / FAILED, json.dumps(failures))
        else:
            (folder / FAILED).unlink(missing_ok=True)
        _write(folder, [line for _, line in failures.values()])


def _earlier_failures(folder: Path) -> dict[str, list[str]]:
    """The input and the error of each failed result, by the result's name, while that input is still there."""
    try:
        stored = json.loads((folder / FAILED).read_bytes())
        return {name: [path, line] for name, (path, line) in stored.items() if os.path.lexists(path)}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _write(folder: Path, failures: list[str]) -> None:
    """It lists the pages of earlier batches too, so replacing it loses nothing."""
    results = sorted(page.parent for page in folder.rglob(PAGE))
    reports = {result.relative_to(folder).as_posix(): report for result in results if (report := read_report(result))}
    if reports or failures:
        with suppress(ModuleNotFoundError):  # without the plots extra, no index is better than a stale one
            from bss_cli.io.reports.as_html import index_html

            write_text(folder / INDEX, index_html(reports, failures) + SIGNATURE)
            return
    (folder / INDEX).unlink(missing_ok=True)
