"""A recorder per mic, each with its own start, clock and sample rate."""

from collections.abc import Iterator
from dataclasses import dataclass

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.warping import TimeMap, Warped
from bss_cli.errors import OptionError
from bss_cli.options.mix import MixOptions
from bss_cli.options.shapes import Range


@dataclass(frozen=True)
class Recorder:
    mic: int  # an index, from 0
    offset: float  # seconds from the mixture's start to its own
    ppm: float  # by which its clock runs fast, so that it takes more samples
    rate: int

    def track(self, mixture: Recording) -> Recording:
        """What it keeps of its mic, up to the mixture's end."""
        clock = TimeMap.linear(self.offset, drift=1 / (1 + self.ppm * 1e-6) - 1)
        return Warped(Section(mixture, 0, mixture.samples, [self.mic]), clock, self.rate)


def make_recorders(settled: MixOptions, mics: int, rate: int, seconds: float) -> list[Recorder]:
    """There are none if the mics share a recorder."""
    count = mics if settled.has_recorders else 0
    offsets, drifts = settled.offsets or (0.0,) * count, settled.drifts or (0.0,) * count
    rates = settled.mic_rates or (rate,) * count
    assert not isinstance(offsets, Range) and not isinstance(drifts, Range)
    if (latest := max(offsets, default=0)) >= seconds:
        raise OptionError("offsets", f"a recorder would start at {latest:g} s, but the mixture lasts {seconds:g} s")
    return [Recorder(mic, *settings) for mic, settings in enumerate(zip(offsets, drifts, rates, strict=True))]


def track_blocks(track: Recording, mixture: Recording) -> Iterator[Array]:
    """A track in consecutive blocks, none of which reads more than a piece of its mixture."""
    size = min(mixture.piece * track.rate // mixture.rate, track.piece)
    return in_order(lambda span: track.read(*span), spans(track.samples, size))
