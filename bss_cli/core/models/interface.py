"""What a method is given, and what it returns: a model that is fitted once, and then renders block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.diarisation.activity import Activity
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

Render = Callable[[int, int], Array]  # takes a range of samples to `(stems, outputs, samples)`
Role = Literal["close", "feed", "room", "unused"]


@dataclass(frozen=True)
class Track:
    """Channels that belong together, such as one mic or a stereo pair, and what they are for."""

    channels: tuple[int, ...]  # from 0
    role: Role


@dataclass(frozen=True)
class Problem:
    """A recording with no dead or doubled channel and no NaN, with each channel at unit variance."""

    recording: Recording  # to apply a model to: it keeps any DC offset, so that the stems sum to the input
    centred: Recording  # to fit on: the same with no offset
    passages: Passages  # of `centred`, for a bounded excerpt
    covariance: Array  # (mics, mics), of `centred` over the samples that are not digital silence
    levels: Array  # (mics,): the RMS that each channel had before
    offset: Array  # (mics,): each channel's DC offset, which `centred` lacks
    rank: int  # independent signals among the channels; a channel that is a sum of others adds none
    sources: int  # to find, unless the method's `stems` are "any": then it counts for itself, or goes by `asked`
    asked: int | None = None  # the number of sources, if the user gave it
    noise: bool = True  # whether a background may get a stem of its own
    seed: int = 0
    activity: Activity | None = None  # who sounds when, for the method for rooms
    tracks: Sequence[Track] = ()  # for `bleed`, which otherwise takes each channel for a close mic
    absent: Sequence[tuple[int, int]] = ()  # ranges of samples in which a mic is filled in from the others
    filters: Array | None = None  # (mics, sources, taps), from sources of about unit power to `recording`
    true_sources: Recording | None = None  # one channel per source, on the scale of `filters`; for `oracle` alone
    training: Sequence[Recording] = ()  # the user's clean speech
    progress: Progress = no_progress

    def spectra(self, stft: Stft, frames: range, start: int, stop: int) -> tuple[Array, Array]:
        """The centred spectra of some frames, and which samples of a range within them are not digital silence."""
        audio = self.centred.window(*stft.extent(frames))
        return stft.analyse(audio, frames), np.asarray(audio.read(start, stop).any(0))


@dataclass(frozen=True)
class Stem:
    role: Literal["source", "noise"] = "source"
    channel: int | None = None  # the mic that it belongs to, from 0; None leaves that to the pipeline


class Model(ABC):
    """Turns any range of the recording into the same range of every stem."""

    block = 1 << 17  # samples to render per call
    large_blocks = False  # if so, the threads share one block at a time, to save memory
    stems: Sequence[Stem]  # the sources, and then any noise
    power: Array  # (stems, mics): how strongly each mic hears each stem; only ratios along a row matter

    @property
    def sources(self) -> int:
        return sum(stem.role == "source" for stem in self.stems)

    @abstractmethod
    def renderer(self, pickup: Array) -> Render:
        """`pickup` `(stems, outputs, mics)` weighs the mics of each stem's image into its outputs.

        Any thread may call the result.
        """


class MatrixModel(Model):
    """The sources are `unmixing @ x`, and they reach the mics through the columns of `mixing`."""

    def __init__(self, recording: Recording, unmixing: Array, mixing: Array) -> None:
        self._recording, self._unmixing, self._mixing = recording, unmixing, mixing
        self.stems, self.power, self.block = [Stem()] * len(unmixing), mixing.T**2, recording.piece

    def matrix(self, pickup: Array) -> Array:
        """`(sources, outputs, mics)`: what takes the recording to the stems."""
        return (pickup @ self._mixing.T[..., None]) * self._unmixing[:, None]

    def renderer(self, pickup: Array) -> Render:
        matrix = self.matrix(pickup)
        return lambda start, stop: matrix @ self._recording.read(start, stop)


class DryModel(ABC):
    """Estimates the sources as they were before the known filters. Any thread may call it."""

    block = 1 << 17
    large_blocks = False

    @abstractmethod
    def dry(self, start: int, stop: int) -> Array:
        """`(sources, samples)`, for a range inside the recording."""


@dataclass(frozen=True)
class Fit:
    model: Model | DryModel
    iterations: int
    converged: bool = True
    cost: Sequence[float] = ()  # by iteration
    resolved: Mapping[str, Any] = field(default_factory=dict)  # options that the method set from the recording
    findings: Mapping[str, Any] = field(default_factory=dict)  # for the report: a list with a JSON value per source
    counted: int | None = None  # how many sources the recording plainly holds, if the method can tell


def has_settled(cost: Sequence[float], tolerance: float) -> bool:
    """Whether the last iteration added no more than `tolerance` of all that the fit has gained."""
    return len(cost) > 2 and cost[-2] - cost[-1] <= tolerance * abs(cost[0] - cost[-1])
