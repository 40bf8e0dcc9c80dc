"""SCMs that follow a conversation: each place has its own, and only the talkers who are active are in the model."""

from collections.abc import Iterator, Sequence

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, runs, spread
from bss_cli.core.kernels.hermitian import adjoint, loaded, pack, trace, unpack
from bss_cli.core.models.diarisation.activity import Conversation
from bss_cli.core.models.interface import Problem
from bss_cli.core.models.local_gaussian.background import Background
from bss_cli.core.models.local_gaussian.covariances import scms_in_basis
from bss_cli.core.models.local_gaussian.rendering import Scms, Segment
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.smoothing import convolved, moving_max, moving_mean
from bss_cli.core.signal.stft import Stft

REACH, INTRUDING = 6, 2  # cells to each side in which a talker who is heard may be speaking, and may spoil an SCM
INACTIVE = 0.01  # the weight of a talker who is in a segment but not speaking
LEFT_OUT = 0.35  # a talker whose weight stays under this is not in the segment
MAX_FRAMES = 128  # that a place's SCM is measured on
MAX_HZ = 12_000
MAX_DIRECTIONS = 8  # that are kept of a larger array
MAX_DIMENSIONS = 4  # that a segment is separated in
POOLED = 8  # bins
SEGMENT_SECONDS, SEGMENTS_PER_BLOCK = 4, 8
MIN_SEGMENT_FRAMES = 18  # setting up a segment costs as much as filtering several frames
BLOCK_VALUES = 1 << 22  # samples over all stems


class MovingTalkers:
    """A `SpatialModel`. Each talker's SCM in a segment is a blend of the places that they speak from in it."""

    def __init__(
        self,
        problem: Problem,
        stft: Stft,
        conversation: Conversation,
        background: Background | None,
    ) -> None:
        recording, excerpt = problem.centred, problem.passages.excerpt(24)
        sizes = list(map(len, conversation.places))
        talkers = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self._talkers, self._rank = talkers, max(problem.rank, 2)
        self._length = max(round(SEGMENT_SECONDS * recording.rate / stft.hop), MIN_SEGMENT_FRAMES)
        self._active, self._usage, alone = _frame_weights(conversation, stft, recording.samples)
        bins = stft.bin_at(min(excerpt.top_hz, MAX_HZ), recording.rate)
        # A block works on every segment that it touches, so it should hold several.
        affordable = BLOCK_VALUES // (len(talkers) + 1)
        self.block = min(affordable, SEGMENTS_PER_BLOCK * self._length * stft.hop)
        self._span = None
        if recording.channels > MAX_DIRECTIONS:
            colour = Basis.of(excerpt.spectra(stft)[:bins], MAX_DIRECTIONS).colour
            self._span = colour / np.linalg.norm(colour, axis=1, keepdims=True)

        def scatter(weights: Array) -> tuple[Array, Array]:
            chosen = measured_frames(weights)
            x = np.concatenate([stft.analyse(recording, range(*run), bins) for run in runs(chosen)], 2)
            covariance = (x * weights[chosen]) @ adjoint(x)
            return _unit_trace(self._reduced(covariance)), np.einsum("fii->i", covariance).real

        self._places, heard = map(np.array, zip(*each(scatter, alone), strict=True))
        self._noise = None if background is None else self._reduced(background.at(stft, bins))
        self.power = np.array([heard[places].sum(0) for places in talkers])
        if background:
            self.power = np.vstack([self.power, np.ones(recording.channels)])
        self.overall = self._scms(range(len(talkers)), self._usage.sum(1), slice(1))

    def segments(self, frames: range, margin: int) -> Iterator[Segment]:
        """They lie on a fixed grid."""
        for first in range(frames.start // self._length * self._length, frames.stop, self._length):
            span = slice(first, first + self._length)
            activity = self._active[:, span]
            active = np.flatnonzero(activity.max(1) >= min(activity.max(), LEFT_OUT)).tolist()
            weights = activity[active] + INACTIVE
            if self._noise is not None:
                weights = np.vstack([weights, np.ones_like(weights[:1])])
            scms = self._scms(active, self._usage[:, span].sum(1), slice(None))
            low, high = max(frames.start - margin, first), min(frames.stop + margin, first + activity.shape[1])
            yield Segment(range(low, high), scms, weights[:, low - first : high - first])

    def _scms(self, active: Sequence[int], usage: Array, bins: slice) -> Scms:
        blends = [self._blend(self._talkers[n], usage, bins) for n in active]
        sound, noise, stems = np.sum(blends, 0), None, list(active)
        if self._noise is not None:
            noise, stems = self._noise[bins], [*active, len(self._talkers)]
            sound += 0.1 * _unit_trace(noise)
        basis = _pooled_basis(sound, min(len(active) + 1, MAX_DIMENSIONS, self._rank))
        scm, noise_power = scms_in_basis(unpack(np.stack(blends, 1)), noise, basis)
        if self._span is not None:
            basis = Basis(basis.whiten @ adjoint(self._span[bins]), self._span[bins] @ basis.colour)
        return Scms(stems, basis, scm, noise_power)

    def _blend(self, places: Array, usage: Array, bins: slice) -> Array:
        weights = usage[places] + TINY
        return np.tensordot(weights / weights.sum(), self._places[places, bins], 1)

    def _reduced(self, covariance: Array) -> Array:
        return covariance if self._span is None else adjoint(self._span) @ covariance @ self._span


def measured_frames(weights: Array) -> Array:
    """Flags frames from the best third. The top few alone are too similar to give a full-rank covariance."""
    usable = np.count_nonzero(weights >= 0.02 * weights.max())
    best = np.argsort(-weights, kind="stable")[: max(usable // 3, min(usable, MAX_FRAMES))]
    return np.isin(np.arange(len(weights)), spread(np.sort(best), MAX_FRAMES))


def _pooled_basis(covariance: Array, dimensions: int) -> Basis:
    """Neighbouring bins overlap, so they can share the costly eigendecomposition."""
    pooled = Basis.of_covariance(unpack(np.add.reduceat(covariance, range(0, len(covariance), POOLED))), dimensions)
    return Basis(*(np.repeat(each, POOLED, 0)[: len(covariance)] for each in (pooled.whiten, pooled.colour)))


def _unit_trace(covariance: Array) -> Array:
    packed = loaded(pack(covariance), 0)
    return (packed / trace(packed)).astype(np.float32)


def _frame_weights(conversation: Conversation, stft: Stft, samples: int) -> tuple[Array, Array, Array]:
    """Per frame: whether each talker may be speaking, how much each place is used, and how surely it is alone."""
    half = stft.size // 2 // conversation.cell
    kernel = np.cos(np.pi * np.arange(-half, half + 1) * conversation.cell / stft.size) ** 4  # the window's power
    centres = (np.array(stft.covering(0, samples)) + 1 - stft.overlap / 2) * stft.hop

    def at_frames(rows: Array) -> Array:
        times = conversation.cell_centres
        return np.array([np.interp(centres, times, row) for row in convolved(rows, kernel / kernel.sum())], np.float32)

    active = at_frames(moving_max(conversation.present, REACH)) ** 0.6
    present = at_frames(np.maximum(conversation.present, 0.7 * moving_max(conversation.present, INTRUDING)))
    alone, absent = at_frames(conversation.alone), 1 - present + 1e-4
    alone *= (alone / (alone + present.sum(0) - present + TINY) * absent.prod(0, float) / absent) ** 4
    usage, measured = [], []
    for places, own, speaking in zip(map(at_frames, conversation.places), alone, active, strict=True):
        # A talker's places resemble each other, so each gets some weight in every turn. Cubing leaves it to the best.
        preference = moving_mean(places, 1).astype(float) ** 3 + TINY
        preference /= preference.sum(0)
        usage.append(places * preference * (speaking + INACTIVE))
        measured.append(own * preference + TINY)
    return active, np.vstack(usage, dtype=np.float32), np.vstack(measured, dtype=np.float32)
