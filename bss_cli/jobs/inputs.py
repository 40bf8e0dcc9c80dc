"""Opening everything that one separation reads."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bss_cli.core.pipeline.align.inputs import Input
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.run import align_inputs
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

    timeline: Timeline
    known: Known | None
    tracks: Sequence[Path]  # the file of each channel
    files: Sequence[AudioFile]  # one per track; a file comes once for each of its streams that is used
    altered: bool  # whether the recording is other than those files' channels side by side
    time_reference: int | None  # BWF: the first sample's place, in samples since midnight
    notes: list[str]
    warnings: list[str]

    @property
    def recording(self) -> Recording:
        return self.timeline.recording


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
        if not options.join:
            _check_count(inputs.tracks)
        files = open_streams(inputs.tracks, options, stack, notes := list[str]())
        warnings = list(dict.fromkeys(warning for file in files for warning in file.warnings))
        timeline = align_inputs(_as_inputs(files, options), options, progress)
        rate, of_streams = timeline.recording.rate, any(file.stream_count > 1 for file in files)
        yield Opened(
            timeline,
            _known(inputs, options, rate, stack, warnings) if inputs.filters else None,
            [files[k].path for k, group in zip(timeline.inputs, timeline.groups, strict=True) for _ in group],
            files,
            of_streams or not _is_as_stored(timeline, files),
            _time_reference(files[0], -timeline.lead_seconds, rate),
            [*notes, *timeline.notes],
            warnings,
        )


def _as_inputs(files: Sequence[AudioFile], options: FileOptions) -> list[Input]:
    """Under `join`, a part is one file with its streams, or with `tracks` the files of one length in one folder."""
    keys = [(file.path.parent, file.samples) if options.tracks else file.path for file in files]
    return [
        Input(file, file.label, keys.index(key) if options.join else 0) for file, key in zip(files, keys, strict=True)
    ]


def _is_as_stored(timeline: Timeline, files: Sequence[AudioFile]) -> bool:
    """Whether the recording is the files' channels side by side."""
    recording, stacked = timeline.recording, Stacked(files)
    same_shape = (recording.channels, recording.samples) == (stacked.channels, stacked.samples)
    return same_shape and not timeline.moved and all(file.rate == recording.rate for file in files)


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
