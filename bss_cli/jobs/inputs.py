"""Opening everything that one separation reads, and bringing its tracks together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bss_cli.core.kernels.arrays import ceil_div
from bss_cli.core.pipeline.align.alignment import Aligned, Alignment
from bss_cli.core.pipeline.survey.dual_mono import without_copies
from bss_cli.core.pipeline.survey.known import Known
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.core.signal.section import section
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile, ClosedFile, read_filters
from bss_cli.io.layout import sources_for
from bss_cli.jobs.plan import Job, audio_in
from bss_cli.jobs.streams import open_streams
from bss_cli.options.limits import MAX_CHANNELS, over_limit
from bss_cli.options.separate_files import FileOptions


@dataclass(frozen=True)
class Inputs:
    """The files that decide a job's stems."""

    tracks: Sequence[Path]
    filters: Sequence[Path]
    true_sources: Sequence[Path]
    training: Sequence[Path]


@dataclass(frozen=True)
class Opened:
    """The recording to separate, and what there is to say about how it was read."""

    recording: Recording
    known: Known | None
    tracks: Sequence[Path]  # the file of each channel
    files: Sequence[AudioFile]  # one per track; a file comes once for each of its streams that is used
    alignments: Sequence[Alignment]  # one per track, or none if no aligning was tried
    moved: bool  # whether aligning moved any track
    altered: bool  # whether the recording is other than those files' channels side by side
    time_reference: int | None  # BWF: the first sample's place, in samples since midnight
    notes: list[str]
    warnings: list[str]


def find_inputs(job: Job, files: FileOptions) -> Inputs:
    return Inputs(
        [job.base / path for path in job.inputs],
        sources_for(job.base / files.filters, job.name) if files.filters else [],
        sources_for(job.base / files.true_sources, job.name) if files.true_sources else [],
        audio_in(job.base / path for path in files.train_on),
    )


@contextmanager
def opened(inputs: Inputs, options: FileOptions, progress: Progress = no_progress) -> Iterator[Opened]:
    with ExitStack() as stack:
        _check_count(inputs.tracks)
        files = open_streams(inputs.tracks, options, stack, notes := list[str]())
        warnings = list(dict.fromkeys(warning for file in files for warning in file.warnings))
        tracks, aligned = list[Recording](files), Aligned(files[0], 0.0, ())
        if len(files) > 1:
            tracks = [_as_track(file, notes) for file in files]
            aligned = _aligned(tracks, options.sync, progress)
        moved = any(each.offset_seconds or each.ppm or each.gaps for each in aligned.alignments)
        if aligned.alignments:
            notes.append(f"{files[0].label} sets the clock")
            lines = [each.describe(file.label) for file, each in zip(files, aligned.alignments, strict=True)]
            notes += lines if aligned.alignments[0].gaps else lines[1:]
        if not moved:
            notes += _padding_notes(files, aligned.recording)
        recording = section(aligned.recording, options.start, options.duration)
        resampled = len({file.rate for file in files}) > 1
        of_streams = any(file.stream_count > 1 for file in files)
        yield Opened(
            recording,
            _known(inputs, options, recording.rate, stack, warnings) if inputs.filters else None,
            [file.path for file, track in zip(files, tracks, strict=True) for _ in range(track.channels)],
            files,
            aligned.alignments,
            moved,
            moved or resampled or of_streams or tracks != files or recording is not aligned.recording,
            _time_reference(files[0], (options.start or 0) - aligned.lead_seconds, recording.rate),
            notes,
            warnings,
        )


def _aligned(tracks: Sequence[Recording], sync: bool, progress: Progress) -> Aligned:
    from bss_cli.core.pipeline.align.timeline import align, as_aligned

    return align(tracks, progress) if sync else replace(as_aligned(tracks), alignments=())


def _padding_notes(files: Sequence[AudioFile], whole: Recording) -> list[str]:
    missing = [whole.samples - ceil_div(file.samples * whole.rate, file.rate) for file in files]
    return [
        f"{file.label} lasts {file.seconds:.2f} s, so it is padded at the end by {samples} samples"
        for file, samples in zip(files, missing, strict=True)
        if samples > 0
    ]


def _as_track(file: AudioFile, notes: list[str]) -> Recording:
    track = without_copies(file)
    if track is not file:
        notes.append(f"the channels of {file.label} hold one signal, so it counts as one track")
    return track


def _time_reference(first: AudioFile, seconds_later: float, rate: int) -> int | None:
    if first.time_reference is None:
        return None
    samples = round(first.time_reference * rate / first.rate) + round(seconds_later * rate)
    return samples if samples >= 0 else samples % (24 * 3600 * rate)  # before midnight


def _known(inputs: Inputs, options: FileOptions, rate: int, stack: ExitStack, warnings: list[str]) -> Known:
    filters, filter_rate = read_filters(inputs.filters, warnings)
    if filter_rate != rate:
        folder = inputs.filters[0].parent
        raise InputError(f"the filters in {folder} are at {filter_rate} Hz, but the recording is at {rate} Hz")
    true_sources = None
    if inputs.true_sources:
        files = _open_together(inputs.true_sources, stack)
        if odd := next((file for file in files if file.rate != files[0].rate), None):
            raise InputError(f"{odd.path} is at {odd.rate} Hz, but {files[0].path} is at {files[0].rate} Hz")
        warnings += [warning for file in files for warning in file.warnings]
        true_sources = section(Stacked(files), options.start, options.duration)
    return Known(filters, true_sources, [ClosedFile(path) for path in inputs.training])


def _check_count(paths: Sequence[Path]) -> None:
    if len(paths) > MAX_CHANNELS:
        raise InputError(over_limit(f"{len(paths)} files in one recording", f"{MAX_CHANNELS} channels"))


def _open_together(paths: Sequence[Path], stack: ExitStack) -> list[AudioFile]:
    _check_count(paths)
    files = [stack.enter_context(AudioFile(path)) for path in paths]
    for file in files:
        if file.samples == 0:
            raise InputError(f"{file.path}: has no samples")
    return files
