"""Which audio streams of a recording's files are its tracks. Cameras and screen recorders write a stream per mic."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from bss_cli.core.pipeline.survey.dual_mono import without_copies
from bss_cli.errors import InputError, NotAudioError
from bss_cli.io.audio import AudioFile
from bss_cli.options.separate_files import FileOptions


def open_streams(paths: Sequence[Path], options: FileOptions, stack: ExitStack, notes: list[str]) -> list[AudioFile]:
    """An open file for each track, in order. `notes` gets what was chosen and read.

    Unless streams are named, a file gives its default stream if that has two or more different channels. Otherwise, or
    among other tracks, it gives them all.
    """
    defaults = [stack.enter_context(AudioFile(path)) for path in paths]
    any_has_several = any(file.stream_count > 1 for file in defaults)
    tracks = []
    for file in defaults:
        if file.stream_count == 1 and (any_has_several or not options.streams):
            tracks.append(file)
            notes += file.notes
            continue
        before = len(tracks)
        if options.streams:
            tracks += [_stream(file, k, stack) for k in options.streams]
        elif options.tracks or without_copies(file).channels == 1:
            tracks += _all_streams(file, stack, notes)
        else:
            tracks.append(file)
        numbers = [track.stream for track in tracks[before:]]
        used = f"stream {numbers[0]} is used"
        if len(numbers) > 1:
            used = f"streams {', '.join(map(str, numbers))} are used as tracks"
        advice = "" if options.streams else "; --streams chooses others"
        if file.stream_count > 1:
            notes.append(f"{file.path.name} has {file.stream_count} audio streams, and {used}{advice}")
    if empty := next((file for file in tracks if file.samples == 0), None):
        raise InputError(f"{empty.path}: has no samples")
    return tracks


def _stream(default: AudioFile, number: int, stack: ExitStack) -> AudioFile:
    return default if number == default.stream else stack.enter_context(AudioFile(default.path, number))


def _all_streams(default: AudioFile, stack: ExitStack, notes: list[str]) -> Iterator[AudioFile]:
    for number in range(1, default.stream_count + 1):
        try:
            yield _stream(default, number, stack)
        except NotAudioError:
            notes.append(f"stream {number} of {default.path.name} is left out, since it is empty or cannot be decoded")
