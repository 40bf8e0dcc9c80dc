"""From a command's inputs to one job per recording. Every clash is found here, before any work."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bss_cli.errors import InputError, UsageError
from bss_cli.io.given_turns import read_labels
from bss_cli.io.layout import PAGE, PassedOver, find_audio, is_folder, is_mixture, source_files
from bss_cli.io.results import own_files, refuse_foreign
from bss_cli.options.separate_files import FileOptions
from bss_cli.options.stem_names import folded


@dataclass(frozen=True)
class Job:
    name: Path  # of its folder, under the output folder and under any parent of per-source folders
    inputs: tuple[Path, ...]  # a file, or the tracks or parts
    base: Path = Path()  # where relative paths start; a cluster's workers stand in other folders

    @property
    def label(self) -> str:
        return str(self.inputs[0])


def plan(files: FileOptions, passed_over: PassedOver | None = None) -> list[Job]:
    """`passed_over` gets the count of the files in folders that are not separated."""
    passed_over = PassedOver() if passed_over is None else passed_over
    if files.tracks or files.join:
        tracks = tuple(file for path in files.inputs for file in _files_in(path, files.output, passed_over))
        jobs = [Job(Path(_stem(tracks[0])), tracks)]
    else:
        jobs = [job for path in files.inputs for job in _jobs_in(path, files.output, passed_over)]
    if files.turns and len(jobs) > 1 and not is_folder(files.turns) and not read_labels(files.turns)[0].recording:
        raise UsageError(f"{files.turns} does not name its recording; for a batch, give a folder or RTTM to --turns")
    _refuse_shared_outputs(jobs, files.output)
    _check_earlier_results(jobs, files)
    _refuse_read_only(files.output)
    return [replace(job, base=Path.cwd()) for job in jobs] if files.scheduler else jobs


def audio_in(paths: Iterable[Path]) -> list[Path]:
    """The files among `paths`, and those in its folders."""
    return [file for path in paths for file in _files_in(path, None, PassedOver())]


def _files_in(path: Path, output: Path | None, passed_over: PassedOver) -> list[Path]:
    if not is_folder(path):
        return [path]
    if not (found := list(find_audio(path, output, others := PassedOver()))):
        raise InputError(f"found no audio files in {path}" + (f"; {others}" if others else ""))
    passed_over.update(others)
    return found


def _jobs_in(path: Path, output: Path, passed_over: PassedOver) -> list[Job]:
    """In a data set, a folder with a `mixture.wav` is one recording, and its other files are the true sources."""
    found, root = _files_in(path, output, passed_over), path if is_folder(path) else path.parent
    items = {file.parent for file in found if is_mixture(file) and file.parent.name != "mixtures"}  # `bss mix`'s folder
    jobs = []
    for file in found:
        if file.parent not in items:
            jobs.append(Job(file.parent.relative_to(root) / _stem(file), (file,)))
        elif not is_mixture(file):
            passed_over["beside a mixture"] += 1
        elif file.parent != root:
            jobs.append(Job(file.parent.relative_to(root), (file,)))
        else:
            jobs.append(Job(Path(root.name if root.name.strip(".") else file.stem), (file,)))
    return jobs


def _stem(path: Path) -> str:
    """`...wav` must not name the folder above, and on Windows no folder's name ends in a space or a dot."""
    unfit = path.stem.endswith((" ", ".")) if sys.platform == "win32" else not path.stem.strip(".")
    return path.name if unfit else path.stem


def _refuse_shared_outputs(jobs: Sequence[Job], output: Path) -> None:
    taken: dict[str, Job] = {}
    for job in jobs:
        key = str(job.name)
        if sys.platform in ("darwin", "win32"):  # their file systems take `A.wav` and `a.wav` for one name
            key = folded(key)
        if (other := taken.setdefault(key, job)) is not job:
            raise UsageError(
                f"{other.label} and {job.label} would both write to {output / job.name}; "
                "rename one, or give each its own run and --output"
            )


def _refuse_read_only(output: Path) -> None:
    existing = next(filter(os.path.lexists, (output, *output.parents)), output)
    if os.path.lexists(existing) and not is_folder(existing):
        raise UsageError(f"cannot put results in {existing} ({os.strerror(errno.ENOTDIR)}); choose another --output")
    if not os.access(existing, os.W_OK):
        raise UsageError(f"cannot write in {existing}; choose another --output")


def _check_earlier_results(jobs: Sequence[Job], files: FileOptions) -> None:
    if files.html:
        for folder in (files.output / job.name for job in jobs):
            if os.path.lexists(folder / PAGE):
                refuse_foreign(folder, {PAGE} - own_files(folder))
    used = [(files.output / job.name, names) for job in jobs if (names := own_files(files.output / job.name))]
    if not used:
        return
    read = {os.path.realpath(path): path for path in _everything_read(jobs, files)}
    for folder, names in used:
        real = Path(os.path.realpath(folder))
        if clash := next((read[key] for name in sorted(names) if (key := str(real / name)) in read), None):
            raise UsageError(f"the results in {folder} would replace the input {clash}; choose another --output")
    if not (files.overwrite or files.resume):
        others = f", and in {len(used) - 1} more" if len(used) > 1 else ""
        raise UsageError(
            f"there are already results in {used[0][0]}{others}; "
            "--overwrite replaces them, and --resume keeps the complete ones"
        )


def _everything_read(jobs: Sequence[Job], files: FileOptions) -> Iterator[Path]:
    yield from (path for job in jobs for path in job.inputs)
    yield from audio_in(files.train_on)
    for parent in filter(None, (files.filters, files.true_sources, files.references)):
        for folder in (parent, *(parent / job.name for job in jobs)):
            yield from source_files(folder)
