"""Which audio streams of a recording's files are its tracks. Cameras and screen recorders write a stream per mic."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bss_cli.core.pipeline.survey.dual_mono import without_copies
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from bss_cli.options.separate_files import FileOptions


def open_streams(paths: Sequence[Path], options: FileOptions, stack: ExitStack, notes: list[str]) -> list[AudioFile]:
    """An open file for each track, in order. `notes` gets what was chosen and read."""
    defaults = [stack.enter_context(AudioFile(path)) for path in paths]
    any_has_several = any(file.stream_count > 1 for file in defaults)
    tracks = []
    for file in defaults:
        if file.stream_count == 1 and (any_has_several or not options.streams):
            tracks.append(file)
            notes += file.notes
            continue
        numbers = options.streams or _unasked(file, options.tracks, notes)
        tracks += [file if k == file.stream else stack.enter_context(AudioFile(file.path, k)) for k in numbers]
        used = f"stream {numbers[0]} is used"
        if len(numbers) > 1:
            used = f"streams {', '.join(map(str, numbers))} are used as tracks"
        advice = "" if options.streams else "; --streams chooses others"
        if file.stream_count > 1:
            notes.append(f"{file.path.name} has {file.stream_count} audio streams, and {used}{advice}")
    if empty := next((file for file in tracks if file.samples == 0), None):
        raise InputError(f"{empty.path}: has no samples")
    return tracks


def _unasked(default: AudioFile, as_tracks: bool, notes: list[str]) -> Sequence[int]:
    """The default stream if it has two or more different channels. Otherwise, or among other tracks, all of them."""
    if not as_tracks and without_copies(default).channels > 1:
        return [default.stream]
    for k in range(1, default.stream_count + 1):
        if k not in default.decodable:
            notes.append(f"stream {k} of {default.path.name} is left out, since its codec is unknown")
    return default.decodable
