"""Opening everything that one separation reads, and telling whether an earlier run read the same."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from bss_cli.core.pipeline.prepare.known import Known
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile, ClosedFile, read_filters
from bss_cli.io.files import digests
from bss_cli.io.layout import sources_for
from bss_cli.jobs.plan import Job, audio_in
from bss_cli.options.limits import MAX_CHANNELS
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions


@dataclass(frozen=True)
class Inputs:
    """The files that decide a job's stems."""

    tracks: Sequence[Path]
    filters: Sequence[Path]
    true_sources: Sequence[Path]
    training: Sequence[Path]


def find_inputs(job: Job, files: FileOptions) -> Inputs:
    return Inputs(
        [job.base / path for path in job.inputs],
        sources_for(job.base / files.filters, job.name) if files.filters else [],
        sources_for(job.base / files.true_sources, job.name) if files.true_sources else [],
        audio_in(job.base / path for path in files.train_on),
    )


def fingerprint(inputs: Inputs, request: Request, encoding: str) -> str:
    """The same for two runs that give the same stems. It goes by content, so files may be moved, copied or touched."""
    contents = {role: [digests(path) for path in paths] for role, paths in vars(inputs).items()}
    decisive = [contents, request.command, asdict(request.options), dict(request.tuning), encoding]
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()


@contextmanager
def opened(inputs: Inputs) -> Iterator[tuple[Recording, Known | None, list[str]]]:
    """The recording, what is known beside it, and notes on how they were read."""
    with ExitStack() as stack:
        tracks = _open_together(inputs.tracks, stack)
        recording = tracks[0] if len(tracks) == 1 else Stacked(tracks)
        notes = [
            f"{track.path.name} lasts {track.seconds:.2f} s, so it is padded at the end by "
            f"{recording.samples - track.samples} samples"
            for track in tracks
            if track.samples < recording.samples
        ]
        yield recording, _known(inputs, recording.rate, stack) if inputs.filters else None, notes


def _known(inputs: Inputs, rate: int, stack: ExitStack) -> Known:
    filters, filter_rate = read_filters(inputs.filters)
    if filter_rate != rate:
        folder = inputs.filters[0].parent
        raise InputError(f"the filters in {folder} are at {filter_rate} Hz, but the recording is at {rate} Hz")
    true_sources = Stacked(_open_together(inputs.true_sources, stack)) if inputs.true_sources else None
    return Known(filters, true_sources, [ClosedFile(path) for path in inputs.training])


def _open_together(paths: Sequence[Path], stack: ExitStack) -> list[AudioFile]:
    if len(paths) > MAX_CHANNELS:
        raise InputError(f"{len(paths)} files in one recording is over the limit of {MAX_CHANNELS} channels")
    files = [stack.enter_context(AudioFile(path)) for path in paths]
    for file in files:
        if file.samples == 0:
            raise InputError(f"{file.path}: has no samples")
        if file.rate != files[0].rate:
            raise InputError(f"{file.path} is at {file.rate} Hz, but {files[0].path} is at {files[0].rate} Hz")
    return files
