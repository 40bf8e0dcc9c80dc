"""Brings the sources to one channel each, one rate, one length and their levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.mixing.conversation import Schedule, Talker, audible_turns, draw_schedules
from bss_cli.core.signal.recording import ArrayRecording, Recording, Stacked, require_finite
from bss_cli.core.signal.resampling import Resampled
from bss_cli.core.signal.turns import Turn
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, over_limit
from bss_cli.options.mix import MixOptions

RMS = 0.05  # of a source at level 0 dB: -26 dB from full scale, the usual level of speech
BLOCK = 1 << 17
HELD = 1 << 21  # sources of no more samples in all are decoded once, and not in each pass


@dataclass(frozen=True)
class Source:
    name: str
    recording: Recording


@dataclass(frozen=True)
class Aligned:
    recording: Recording  # one channel per source
    gains: Array  # (sources,): what brings each to its level
    schedules: list[Schedule]  # one per source, or none if all sound at once
    turns: list[Turn] | None
    notes: list[str]


class _Excerpt(Recording):
    """The mean of a source's channels from `skip` seconds on."""

    def __init__(self, source: Source, skip: float) -> None:
        self._source, self.rate, self.channels = source, source.recording.rate, 1
        self._skip = round(skip * self.rate)
        self.samples = source.recording.samples - self._skip

    def _read(self, start: int, stop: int) -> Array:
        block = self._source.recording.read(start + self._skip, stop + self._skip)
        require_finite(block, start + self._skip, self.rate, self._source.name)
        return block.mean(axis=0, keepdims=True)


class Looped(Recording):
    """A recording from sample `skip` on, which starts over whenever it ends. It has no silence around it."""

    def __init__(self, recording: Recording, samples: int, skip: int = 0) -> None:
        self.rate, self.channels, self.samples = recording.rate, recording.channels, samples
        self._recording, self._skip = recording, skip

    def read(self, start: int, stop: int) -> Array:
        return self._read(start, stop)

    def _read(self, start: int, stop: int) -> Array:
        period = self._recording.samples
        first = (start + self._skip) % period
        last = first + min(stop - start, period)
        once = np.hstack(
            [self._recording.read(first, min(last, period)), self._recording.read(0, max(last - period, 0))]
        )
        return np.tile(once, ceil_div(stop - start, period))[:, : stop - start]


def mixing_rate(sources: Sequence[Source], options: MixOptions) -> int:
    return options.rate or max(source.recording.rate for source in sources)


def align(sources: Sequence[Source], settled: MixOptions) -> Aligned:
    """The sources side by side: all from the start, or in turns."""
    starts = np.broadcast_to(np.array(settled.starts or 0.0), len(sources))
    rate = mixing_rate(sources, settled)
    parts = [mono(source, rate, float(skip)) for source, skip in zip(sources, starts, strict=True)]
    samples = max(round(settled.duration * rate), 1) if settled.duration else max(part.samples for part in parts)
    if settled.turns:
        schedules = draw_schedules(settled, len(sources), samples, rate)
        tracks = [Talker(Looped(part, own.samples), own, samples) for part, own in zip(parts, schedules, strict=True)]
        needed = sounding = [schedule.samples for schedule in schedules]
    else:
        schedules, tracks = [], []
        needed, sounding = [samples] * len(parts), [min(part.samples, samples) for part in parts]
    recording: Recording = Stacked(tracks or parts)
    recording.samples = samples
    if recording.samples * recording.channels <= HELD:
        recording = ArrayRecording(recording.read(0, recording.samples), rate)
    power = varying_energy(recording, np.array(sounding)) / needed
    if not power.all():
        raise silence_error(sources[int(np.argmin(power))])
    filling = "repeated" if settled.turns else "padded with silence"
    notes = [note for each in zip(sources, parts, needed, strict=True) for note in changes(*each, filling)]
    gains = RMS * 10 ** (np.array(settled.levels) / 20) / np.sqrt(power)
    turns = audible_turns(tracks, np.sqrt(power)) if settled.turns else None
    return Aligned(recording, gains, schedules, turns, notes)


def mono(source: Source, rate: int, skip: float = 0) -> Recording:
    """A source from `skip` seconds on, as one channel at `rate`."""
    excerpt = _excerpt(source, skip)
    return excerpt if excerpt.rate == rate else Resampled(excerpt, rate)


def changes(source: Source, part: Recording, needed: int, filling: str) -> list[str]:
    """Notes on how a source became `part`, and on how that is filled up to `needed` samples."""
    channels, rate = source.recording.channels, source.recording.rate
    made = []
    if channels > 1:
        made.append(f"its {channels} channels averaged to one")
    if rate != part.rate:
        made.append(f"resampled from {rate} to {part.rate} Hz")
    if part.samples < needed:
        made.append(f"{filling} from {part.seconds:.2f} to {needed / part.rate:.2f} s")
    return [f"{source.name}: {change}" for change in made]


def silence_error(source: Source) -> InputError:
    how = "" if source.recording.channels == 1 else ", once its channels are averaged"
    return InputError(f"{source.name}: silent in the part that is used{how}, so it cannot be given a level")


def varying_energy(recording: Recording, sounding: Array | int) -> Array:
    """Each channel's energy without its DC offset, which lasts for the `sounding` samples that are not padding."""
    total, energy = np.zeros((2, recording.channels))
    for start, stop in spans(recording.samples, BLOCK):
        block = recording.read(start, stop)
        total += block.sum(axis=1)
        energy += np.einsum("ct,ct->c", block, block)
    varying = energy - total**2 / sounding
    return np.where(varying > 1e-10 * energy, varying, 0)


def _excerpt(source: Source, skip: float) -> Recording:
    name, recording = source.name, source.recording
    if recording.samples == 0:
        raise InputError(f"{name}: has no samples")
    if recording.rate > MAX_RATE:
        raise InputError(over_limit(f"{name}: {recording.rate} Hz", f"{MAX_RATE} Hz"))
    if recording.channels > MAX_CHANNELS:
        raise InputError(over_limit(f"{name}: {recording.channels} channels", MAX_CHANNELS))
    if (excerpt := _Excerpt(source, skip)).samples <= 0:
        raise InputError(f"{name}: is {recording.seconds:.2f} s long, so it cannot start at {skip:g} s")
    return excerpt
