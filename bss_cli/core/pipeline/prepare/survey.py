"""One pass over a recording that finds what is awkward in it, and the clean view that methods get."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.recording import Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, MIN_SECONDS

DEAD = 1e-6  # power under the loudest channel's; mics 40 dB apart stay well clear of it
SAME = 1e-6  # power left of a channel once a copy of another is taken out


@dataclass(frozen=True)
class Survey:
    usable: list[int]  # channels that are neither dead nor a copy
    live: list[int]  # those and the copies
    offset: Array  # (channels,): the mean
    levels: Array  # (usable,): RMS
    restore: Array  # (channels, usable): takes the clean view back to the input's channels
    rank: int  # independent signals above quantisation
    notes: list[str]


class CleanView(Recording):
    """The usable channels, at unit variance. Digital silence stays zero, even when they are centred."""

    def __init__(self, recording: Recording, survey: Survey, *, centred: bool = False) -> None:
        self._recording, self._survey, self._centred = recording, survey, centred
        self.rate, self.samples, self.channels = recording.rate, recording.samples, len(survey.usable)

    def _read(self, start: int, stop: int) -> Array:
        survey = self._survey
        block = np.ascontiguousarray(self._recording.read(start, stop))[survey.usable]
        if self._centred:
            block -= survey.offset[survey.usable, None] * block.any(0)
        block /= survey.levels[:, None]
        return block


def survey(recording: Recording, progress: Progress = no_progress) -> Survey:
    """Refuse what cannot be separated; find the rest's dead channels, copies, offsets and levels."""
    check_size(recording)
    mean, products = moments(recording, progress)
    covariance = products - np.outer(mean, mean)
    power, step = np.diag(covariance), recording.resolution
    varying = power > 1e-12 * mean**2
    if not varying.any():
        raise InputError(f"all {recording.channels} channels are silent")
    live = np.flatnonzero(varying & (power > DEAD * power.max())).tolist()
    notes = [f"channel {k + 1} is dead, so it is left out" for k in range(recording.channels) if k not in live]
    usable: list[int] = []
    gains = np.zeros_like(covariance)
    for k in live:
        original = next((j for j in usable if _is_copy(covariance, j, k, recording)), k)
        gains[k, original] = covariance[k, original] / power[original]
        if original == k:
            usable.append(k)
        else:
            notes.append(f"channel {k + 1} is a copy of channel {original + 1}, so it is left out")
    if len(usable) < 2:
        kind = "dual mono" if len(live) > 1 else "in effect mono"
        causes = "; ".join(note.removesuffix(", so it is left out") for note in notes)
        raise InputError(f"the recording is {kind} ({causes}), and separating needs two different channels")
    levels = np.sqrt(power[usable])
    strengths = np.linalg.eigvalsh(covariance[np.ix_(usable, usable)] / np.outer(levels, levels))
    rank = int(np.sum(strengths > max(1e-9, np.mean((step / levels) ** 2) / 2)))
    return Survey(usable, live, mean, levels, gains[:, usable] * levels, max(rank, 1), notes)


def check_size(recording: Recording) -> None:
    if recording.channels > MAX_CHANNELS:
        raise InputError(f"{recording.channels} channels is over the limit of {MAX_CHANNELS}")
    if recording.rate > MAX_RATE:
        raise InputError(f"{recording.rate} Hz is over the limit of {MAX_RATE} Hz")
    if recording.samples == 0:
        raise InputError("the recording has no samples")
    if recording.channels < 2:
        raise InputError("the recording is mono, and separating needs two channels; for a file a mic, use --tracks")
    if recording.seconds < MIN_SECONDS:
        raise InputError(f"the recording lasts {recording.seconds:.3f} s, and separating needs {MIN_SECONDS} s")


def moments(recording: Recording, progress: Progress = no_progress) -> tuple[Array, Array]:
    """The means of x and of x x^T, over the samples that are not digital silence."""

    def sums(span: tuple[int, int]) -> tuple[Array, Array, int]:
        block = recording.read(*span)
        require_finite(block, span[0], recording.rate)
        # `@` would hold the GIL for so small a result
        return np.dot(block, block.T), block.sum(1), int(np.count_nonzero(block.any(0)))

    products, total, sounding = np.zeros((recording.channels,) * 2), np.zeros(recording.channels), 0
    pieces = list(spans(recording.samples, recording.piece))
    for done, part in enumerate(in_order(sums, pieces), 1):
        products, total, sounding = products + part[0], total + part[1], sounding + part[2]
        progress(done / len(pieces))
    return total / max(sounding, 1), products / max(sounding, 1)


def _is_copy(covariance: Array, j: int, k: int, recording: Recording) -> bool:
    """Whether k is j at some gain, to within what dithered quantisation of both would leave."""
    gain = covariance[k, j] / covariance[j, j]
    left = covariance[k, k] - gain * covariance[k, j]
    quantisation = min(recording.resolution**2 * (1 + gain**2) / 2, 0.1 * covariance[k, k])
    return bool(left <= max(max(SAME, recording.relative_noise) * covariance[k, k], quantisation))
