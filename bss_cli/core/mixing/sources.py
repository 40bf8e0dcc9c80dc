"""Brings the sources to one channel each, one rate, one length and their levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.signal.recording import ArrayRecording, Recording, Stacked, require_finite
from bss_cli.core.signal.resampling import Resampled
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE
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
    recording: Recording  # a channel a source
    gains: Array  # (sources,): what brings each to its level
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


def mixing_rate(sources: Sequence[Source], options: MixOptions) -> int:
    return options.rate or max(source.recording.rate for source in sources)


def align(sources: Sequence[Source], settled: MixOptions) -> Aligned:
    starts = np.broadcast_to(np.array(settled.starts or 0.0), len(sources))
    excerpts = [_excerpt(source, float(skip)) for source, skip in zip(sources, starts, strict=True)]
    rate = mixing_rate(sources, settled)
    parts = [excerpt if excerpt.rate == rate else Resampled(excerpt, rate) for excerpt in excerpts]
    recording: Recording = Stacked(parts)
    if settled.duration:
        recording.samples = max(round(settled.duration * rate), 1)
    notes = [note for source, part in zip(sources, parts, strict=True) for note in _changes(source, part, recording)]
    if recording.samples * recording.channels <= HELD:
        recording = ArrayRecording(recording.read(0, recording.samples), rate)
    power = _power(recording, np.minimum([part.samples for part in parts], recording.samples))
    if not power.all():
        silent = sources[int(np.argmin(power))]
        how = "" if silent.recording.channels == 1 else ", once its channels are averaged"
        raise InputError(f"{silent.name}: silent in the part that is used{how}, so it cannot be given a level")
    return Aligned(recording, RMS * 10 ** (np.array(settled.levels) / 20) / np.sqrt(power), notes)


def _excerpt(source: Source, skip: float) -> Recording:
    name, recording = source.name, source.recording
    if recording.samples == 0:
        raise InputError(f"{name}: has no samples")
    if recording.rate > MAX_RATE:
        raise InputError(f"{name}: {recording.rate} Hz is over the limit of {MAX_RATE} Hz")
    if recording.channels > MAX_CHANNELS:
        raise InputError(f"{name}: {recording.channels} channels is over the limit of {MAX_CHANNELS}")
    if (excerpt := _Excerpt(source, skip)).samples <= 0:
        raise InputError(f"{name}: is {recording.seconds:.2f} s long, so it cannot start at {skip:g} s")
    return excerpt


def _changes(source: Source, part: Recording, whole: Recording) -> list[str]:
    channels, rate = source.recording.channels, source.recording.rate
    changes = {
        f"its {channels} channels averaged to one": channels > 1,
        f"resampled from {rate} to {whole.rate} Hz": rate != whole.rate,
        f"padded with silence from {part.seconds:.2f} to {whole.seconds:.2f} s": part.samples < whole.samples,
    }
    return [f"{source.name}: {change}" for change, made in changes.items() if made]


def _power(recording: Recording, lengths: Array) -> Array:
    """Each channel's mean power, padding included, leaving out the DC offset of its first `lengths` samples."""
    total, energy = np.zeros((2, recording.channels))
    for start, stop in spans(recording.samples, BLOCK):
        block = recording.read(start, stop)
        total += block.sum(axis=1)
        energy += np.einsum("ct,ct->c", block, block)
    varying = energy - total**2 / lengths
    return np.where(varying > 1e-10 * energy, varying / recording.samples, 0)
