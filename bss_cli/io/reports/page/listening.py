"""An item's audio for the page. It is embedded while there is room, so that the page can travel, and else linked."""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import soundfile as sf

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.warping import TimeMap, Warped
from bss_cli.io.audio import AudioFile
from bss_cli.io.layout import PAGE_AUDIO
from bss_cli.io.reports.page.spectrograms import COLUMNS, RANGE, frequency_ticks, picture, spectrogram, top_of_scale
from bss_cli.wording import clock

EMBEDDED_VALUES = 10_000_000  # samples times channels in a page: about 15 MB
PICTURES = 150
EXCERPT_SECONDS = 20

Reader = Callable[[int, int], Array]


class Part(NamedTuple):
    """A file, by one channel (from 0) or by all."""

    path: Path
    channel: int | None = None


@dataclass(frozen=True)
class Lane:
    """One thing to listen to: the sum of its parts."""

    kind: str  # mixture, input, stem, noise, estimate or reference
    label: str
    caption: str
    parts: Sequence[Part]
    link: Path | None  # a file that a browser can play in its place

    @property
    def copied(self) -> bool:
        """Whether that file is a copy that is made for the page."""
        return bool(self.link and PAGE_AUDIO.fullmatch(self.link.name))


@dataclass(frozen=True)
class View:
    """A stretch of time, with an address of audio and of a picture for each lane, where there is one."""

    title: str
    start: float
    seconds: float
    audio: list[str | None]
    pictures: list[str] | None = None
    scale: tuple[int, int] | None = None  # dB
    frequencies: Sequence[tuple[str, float]] = ()

    @property
    def linked(self) -> bool:
        return any(address and not address.startswith("data:") for address in self.audio)


class Listening:
    """Makes the views of a page. Items get embedded audio and pictures in the order asked, until the page is full."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._values, self._pictures = folder.resolve(), EMBEDDED_VALUES, PICTURES

    def views(self, lanes: Sequence[Lane], samples: int, rate: int, columns: int = COLUMNS) -> list[View]:
        """The whole recording's spectrograms are `columns` wide."""
        linked = View("Whole recording", 0, samples / rate, [self._address(lane.link) for lane in lanes])
        if self._pictures < len(lanes):
            return [linked]
        with readers_of(lanes, rate) as readers:
            powers = each(lambda read: spectrogram(read, 0, samples, rate, columns), readers)
            whole = self._drawn(linked, powers, rate)
            room = self._values // sum(len(read(0, 1)) for read in readers)
            if samples <= room:
                return [replace(whole, audio=self._embedded(readers, 0, samples, rate))]
            if (samples <= EXCERPT_SECONDS * rate and self._values < EMBEDDED_VALUES) or room < rate:
                return [whole]
            length = min(EXCERPT_SECONDS * rate, room)
            start = _busiest(powers, length, samples)
            shown, audio = start / rate, self._embedded(readers, start, start + length, rate)
            excerpt = View(f"Excerpt from {clock(shown)}", shown, length / rate, audio)
            excerpt = self._drawn(excerpt, [spectrogram(read, start, start + length, rate) for read in readers], rate)
        return [whole, excerpt] if any(whole.audio) else [excerpt, whole]

    def _address(self, path: Path | None) -> str | None:
        if path is None:
            return None
        try:
            return quote(os.fsencode(Path(os.path.relpath(path.resolve(), self._folder)).as_posix()))
        except ValueError:  # On Windows, no relative path leads to another drive.
            return path.resolve().as_uri()

    def _drawn(self, view: View, powers: list[Array], rate: int) -> View:
        self._pictures -= len(powers)
        top = top_of_scale(powers)
        pictures = [_data("image/jpeg", picture(power, top)) for power in powers]
        return replace(view, pictures=pictures, scale=(top - RANGE, top), frequencies=frequency_ticks(rate))

    def _embedded(self, readers: Sequence[Reader], start: int, stop: int, rate: int) -> list[str | None]:
        """As FLAC, since a lossy codec would add artefacts of its own. One gain serves all, so levels compare."""
        clips = [read(start, stop) for read in readers]
        self._values -= sum(clip.size for clip in clips)
        gain = 0.9 / (max(np.abs(clip).max() for clip in clips) or 1)
        return [_data("audio/flac", _flac(gain * clip, rate)) for clip in clips]


@contextmanager
def readers_of(lanes: Sequence[Lane], rate: int) -> Iterator[list[Reader]]:
    with ExitStack() as stack:
        paths = {part.path for lane in lanes for part in lane.parts}
        files = {path: _at_rate(stack.enter_context(AudioFile(path)), rate) for path in paths}
        yield [partial(_heard, [(files[part.path], part.channel) for part in lane.parts]) for lane in lanes]


def _at_rate(file: Recording, rate: int) -> Recording:
    return file if file.rate == rate else Warped(file, TimeMap.linear(), rate)


def _heard(parts: Sequence[tuple[Recording, int | None]], start: int, stop: int) -> Array:
    """Mono or stereo."""

    def part(file: Recording, channel: int | None) -> Array:
        block = file.read(start, stop)
        if channel is not None and channel < len(block):
            return block[channel, None]
        return block if len(block) <= 2 else block.mean(0, keepdims=True)

    return np.nan_to_num(sum(part(*pair) for pair in parts), posinf=0, neginf=0)


def _busiest(powers: Sequence[Array], length: int, samples: int) -> int:
    """Where an excerpt holds the most of every lane, so that a source that seldom sounds is in it."""
    columns = powers[0].shape[1]
    width = max(columns * length // samples, 1)
    held = [np.convolve(power.sum(0), np.ones(width), "valid") / power.sum() for power in powers if power.any()]
    column = int(np.argmax(sum(np.log(share + 1e-6) for share in held)))
    return min(column * samples // columns, samples - length)


def _flac(clip: Array, rate: int) -> bytes:
    encoded = io.BytesIO()
    sf.write(encoded, np.rint(32767 * clip.T).astype(np.int16), rate, format="FLAC")
    return encoded.getvalue()


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
