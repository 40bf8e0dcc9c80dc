"""Open the files of an item as tracks to score or to show."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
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
        notes = (*audio.warnings, *audio.notes)
        if file.split and audio.channels > 1:
            read = lru_cache(maxsize=4)(audio.read)
            for k in range(audio.channels):
                label = f"channel {k + 1}"
                yield Track(_Channel(audio, k, read), label, f"{label} of {file.path}", label, notes=notes)
        else:
            yield Track(audio, file.label, str(file.path), file.name, notes=notes)


def open_mixture(paths: Sequence[Path], stack: ExitStack) -> Track:
    """One file, or several as the channels of one recording."""
    parts = [stack.enter_context(AudioFile(path)) for path in paths]
    return Track(parts[0] if len(parts) == 1 else Stacked(parts), paths[0].name, str(paths[0]))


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
