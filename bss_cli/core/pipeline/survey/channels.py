"""One pass over a recording that finds what is awkward in it, and the clean view that methods get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.survey.dual_mono import is_copy
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.meter import Meter
from bss_cli.core.signal.moments import moments
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, MIN_SECONDS, over_limit

DEAD = 1e-6  # a channel's power over the loudest one's; mics 40 dB apart stay well clear of it


@dataclass(frozen=True)
class Channels:
    """Channels are numbered as in the recording, from 0."""

    chosen: list[int]  # the channels that the user wants used
    originals: dict[int, int]  # for each live one, the channel that it is a copy of, or else itself
    offset: Array  # (channels,): the mean
    covariance: Array  # (channels, channels)
    resolution: float
    meter: Meter  # the power of each channel over time
    notes: list[str]

    @property
    def count(self) -> int:
        return len(self.offset)

    @property
    def live(self) -> list[int]:
        return list(self.originals)

    @property
    def usable(self) -> list[int]:
        """The live channels that are no copies."""
        return [k for k, original in self.originals.items() if k == original]

    @property
    def levels(self) -> Array:
        """`(usable,)`: the RMS."""
        return np.sqrt(np.diag(self.covariance)[self.usable])

    @property
    def correlation(self) -> Array:
        """`(usable, usable)`: the covariance of the clean view."""
        return self.covariance[np.ix_(self.usable, self.usable)] / np.outer(self.levels, self.levels)

    @property
    def rank(self) -> int:
        """The number of independent signals above quantisation."""
        rounding = max(1e-9, np.mean((self.resolution / self.levels) ** 2) / 2)
        return max(int(np.sum(np.linalg.eigvalsh(self.correlation) > rounding)), 1)

    @property
    def restore(self) -> Array:
        """`(channels, usable)`: takes the clean view back to the recording's channels."""
        gains = np.zeros_like(self.covariance)
        for k, original in self.originals.items():
            gains[k, original] = self.covariance[k, original] / self.covariance[original, original]
        return gains[:, self.usable] * self.levels

    def of(self, usable: Sequence[int]) -> "Channels":
        """Only some of the usable ones, and their copies."""
        return replace(self, originals={k: original for k, original in self.originals.items() if original in usable})


class CleanView(Derived):
    """The usable channels, at unit variance. Digital silence stays zero, even when they are centred."""

    def __init__(self, recording: Recording, found: Channels, *, centred: bool = False) -> None:
        super().__init__(recording)
        self._recording, self._usable, self._levels = recording, found.usable, found.levels[:, None]
        self._offset = found.offset[found.usable, None] if centred else None
        self.channels, self.resolution = len(found.usable), recording.resolution / found.levels.min()

    def _read(self, start: int, stop: int) -> Array:
        block = np.ascontiguousarray(self._recording.read(start, stop))[self._usable]
        if self._offset is not None:
            block -= self._offset * block.any(0)
        block /= self._levels
        return block


def check_channels(recording: Recording, chosen: Sequence[int], progress: Progress = no_progress) -> Channels:
    """Refuse what cannot be separated, and find the dead channels, copies, offsets and levels of the rest."""
    meter = Meter(recording.channels, recording.samples, recording.rate)
    mean, covariance = moments(recording, progress, meter)
    power = np.diag(covariance)
    varying = [k for k in chosen if power[k] > 1e-12 * mean[k] ** 2]
    if not varying:
        raise InputError(f"all {len(chosen)} channels are silent")
    live = [k for k in varying if power[k] > DEAD * power[varying].max()]
    originals: dict[int, int] = {}
    for k in live:
        originals[k] = next((j for j in dict.fromkeys(originals.values()) if is_copy(recording, covariance, j, k)), k)
    causes = [f"channel {k + 1} is dead" for k in chosen if k not in live]
    causes += [f"channel {k + 1} is a copy of channel {j + 1}" for k, j in originals.items() if j != k]
    if len(set(originals.values())) < 2:
        kind = "dual mono" if len(live) > 1 else "in effect mono"
        raise InputError(f"the recording is {kind} ({'; '.join(causes)}), and separating needs two different channels")
    notes = [f"{cause}, so it is left out" for cause in causes]
    return Channels(list(chosen), originals, mean, covariance, recording.resolution, meter, notes)


def chosen_channels(recording: Recording, asked: Sequence[int] | None) -> list[int]:
    """The channels to use, from 0, given those `asked` for from 1. Refuses a recording that is past a limit."""
    if asked and max(asked) > recording.channels:
        raise InputError(f"`channels` names channel {max(asked)}, but the recording has {recording.channels}")
    chosen = sorted(k - 1 for k in asked) if asked else list(range(recording.channels))
    if len(chosen) > MAX_CHANNELS:
        raise InputError(over_limit(f"{len(chosen)} channels", MAX_CHANNELS, "choose some with `channels`"))
    if recording.rate > MAX_RATE:
        raise InputError(over_limit(f"{recording.rate} Hz", f"{MAX_RATE} Hz"))
    if recording.samples == 0:
        raise InputError("the recording has no samples")
    if recording.channels < 2:
        raise InputError("the recording is mono, and separating needs two channels; for a file per mic, use `tracks`")
    if recording.seconds < MIN_SECONDS:
        raise InputError(f"the recording lasts {recording.seconds:.3f} s, and separating needs {MIN_SECONDS} s")
    return chosen
