"""The signals to be scored, and the channel by which each multichannel one counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.scoring.correlations import correlate
from bss_cli.core.scoring.metrics import ratio
from bss_cli.core.signal.levels import BARELY_HEARD
from bss_cli.core.signal.recording import Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.options.evaluate import OWN


@dataclass(frozen=True)
class Track:
    """A reference, an estimate or a mixture."""

    recording: Recording
    label: str  # in reports
    origin: str  # in errors
    name: str = ""  # to pair by
    channel: int | None = None  # the mixture's channel, from 1, that its separator says a mono estimate stands for
    parts: tuple["Track", ...] = ()  # the references that add up to it, if it is their sum
    notes: tuple[str, ...] = ()  # on how its file was read
    warnings: tuple[str, ...] = ()  # of damage to its file

    def read(self, start: int, stop: int) -> Array:
        block = self.recording.read(start, stop)
        require_finite(block, start, self.recording.rate, self.origin)
        return block

    @cached_property
    def energy(self) -> Array:
        """Of each channel. It costs a pass over the track."""
        blocks = (self.read(*span) for span in spans(self.recording.samples, 1 << 16))
        return sum((np.einsum("ct,ct->c", block, block) for block in blocks), np.zeros(self.recording.channels))

    def usual_channel(self) -> int:
        barely = self.recording.channels > 1 and self.energy[0] < BARELY_HEARD * self.energy.max()
        return int(self.energy.argmax()) if barely else 0

    def row(self, channel: int) -> int:
        """A mono track stands for any channel."""
        if channel >= self.recording.channels > 1:
            raise InputError(f"{self.origin} has {self.recording.channels} channels, so no channel {channel + 1}")
        return min(channel, self.recording.channels - 1)


class Rows(Recording):
    """Chosen channels of several tracks, as one recording of `samples`."""

    def __init__(self, picks: Sequence[tuple[Track, Sequence[int]]], samples: int) -> None:
        self._picks = [(track, [track.row(channel) for channel in channels]) for track, channels in picks]
        self.rate, self.samples = picks[0][0].recording.rate, samples
        self.channels = sum(len(channels) for _, channels in picks)

    def _read(self, start: int, stop: int) -> Array:
        block, filled = np.empty((self.channels, stop - start)), 0
        for track, rows in self._picks:
            track.read(start, stop).take(rows, 0, block[filled : filled + len(rows)], mode="clip")
            filled += len(rows)
        return block


class Sum(Recording):
    """Several tracks added up. A mono track goes into every channel."""

    def __init__(self, parts: Sequence[Track]) -> None:
        self.rate, self.samples = parts[0].recording.rate, min(part.recording.samples for part in parts)
        self.channels = max(part.recording.channels for part in parts)
        self._parts = [Rows([(part, range(self.channels))], self.samples) for part in parts]

    def _read(self, start: int, stop: int) -> Array:
        return np.sum([part.read(start, stop) for part in self._parts], axis=0)


def channel_table(
    references: Sequence[Track], estimates: Sequence[Track], mixture: Track | None, asked: int | str | None
) -> Array:
    """`(references, estimates)`: the channel, from 0, on which each pair would be compared."""

    def fallback(k: int) -> int:
        if asked:
            return k if asked == OWN else int(asked) - 1
        mono = references[k].recording.channels == 1
        return (mixture if mono and mixture else references[k]).usual_channel()

    return np.array([[e.channel - 1 if e.channel else fallback(k) for e in estimates] for k in range(len(references))])


def si_sdr_across_channels(
    references: Sequence[Track], estimates: Sequence[Track], table: Array, samples: int
) -> Array:
    """`(references, estimates)`, each pair on its channel in `table`."""
    used, place = np.unique(table, return_inverse=True)
    signals = Rows([(track, used.tolist()) for track in (*references, *estimates)], samples)
    products, energy = correlate(signals, len(references) * len(used), 1)
    true = np.arange(len(references))[:, None] * len(used) + place
    found = (len(references) + np.arange(len(estimates))) * len(used) + place
    scaled = products[true, 0, found] ** 2 / np.where(energy[true] > 0, energy[true], 1)
    return ratio(scaled, energy[found] - scaled)
