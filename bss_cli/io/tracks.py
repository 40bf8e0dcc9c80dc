"""Open the files of an item as tracks to score or to show."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.scoring.tracks import Track
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.errors import InputError
from bss_cli.io.audio import AudioFile
from bss_cli.io.layout import REPORT
from bss_cli.io.matching import SourceFile


class _Channel(Recording):
    """One channel of a file, through a reader that the channels share so that a block is decoded once."""

    def __init__(self, file: Recording, index: int, read: Callable[[int, int], Array]) -> None:
        self._index, self._read_all = index, read
        self.rate, self.channels, self.samples, self.resolution = file.rate, 1, file.samples, file.resolution

    def _read(self, start: int, stop: int) -> Array:
        return self._read_all(start, stop)[self._index, None]


def open_tracks(files: Sequence[SourceFile], stack: ExitStack) -> Iterator[Track]:
    for file in files:
        audio = stack.enter_context(AudioFile(file.path))
        whole = _track([audio], file.label, file.name)
        if file.split and audio.channels > 1:
            read = lru_cache(maxsize=4)(audio.read)
            for k in range(audio.channels):
                channel, label = _Channel(audio, k, read), f"channel {k + 1}"
                yield replace(whole, recording=channel, label=label, origin=f"{label} of {file.path}", name=label)
        else:
            yield whole


def open_mixture(paths: Sequence[Path], stack: ExitStack) -> Track:
    """One file, or several as the channels of one recording."""
    return _track([stack.enter_context(AudioFile(path)) for path in paths], paths[0].name)


def _track(parts: Sequence[AudioFile], label: str, name: str = "") -> Track:
    """A warning gives its file's path, since a reference and its estimate often have one name."""
    notes = tuple(note for part in parts for note in part.notes)
    warnings = tuple(each.replace(part.path.name, str(part.path), 1) for part in parts for each in part.warnings)
    recording = parts[0] if len(parts) == 1 else Stacked(parts)
    return Track(recording, label, str(parts[0].path), name, notes=notes, warnings=warnings)


def reported_channels(folder: Path) -> dict[str, int]:
    """The channel that each mono stem stands for, by its name without extension, if a separation says so."""
    path = folder / REPORT
    try:
        report = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read for the stems' channels ({error}); mend or remove it") from error
    match report:
        case {"outputs": list(outputs)}:
            return dict(filter(None, map(_channel_of, outputs)))
    return {}


def _channel_of(output: object) -> tuple[str, int] | None:
    match output:
        case {"file": str(file), "channel": int(channel)} if channel > 0:
            return Path(file).stem, channel
    return None
