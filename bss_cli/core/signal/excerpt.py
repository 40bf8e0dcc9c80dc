"""The bounded part of a recording that a blind method is fitted on."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, power, spans, unit_length
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.levels import live_cells
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.core.signal.stft import Stft

VALUES = 8_000_000  # samples over all channels, in an excerpt of more than the shortest length
MIN_SECONDS = 16  # seconds
PASSAGE = 2  # seconds
MAX_PASSAGES = 8192  # that are looked at; in a longer recording they have gaps between them
KINDS = 8
MIN_TOP_HZ, MAX_TOP_HZ = 8000, 24_000
UNHEARD = 3e-5  # the share of the energy that may lie over the top
CELL = 1 / 16  # seconds: digital silence is cut in pieces of this length
MIN_COMPLETE = 0.4  # the share of the sound that has every channel, for the rest to be left out

Span = tuple[int, int]


class Excerpt(Derived):
    """Ranges of a recording, end to end."""

    def __init__(self, recording: Recording, ranges: list[Span], muted: float = 0) -> None:
        super().__init__(recording)
        self.muted = muted  # the share of the time, in the passages that it is from, in which only some channels sound
        self._recording, self.ranges = recording, ranges
        self._starts = [0, *accumulate(stop - start for start, stop in ranges)]
        self.samples = self._starts[-1]

    def _read(self, start: int, stop: int) -> Array:
        parts = []
        while start < stop:
            k = bisect_right(self._starts, start) - 1
            shift, end = self.ranges[k][0] - self._starts[k], min(stop, self._starts[k + 1])
            parts.append(self._recording.read(start + shift, end + shift))
            start = end
        return np.concatenate(parts, 1)

    def origins(self, samples: Array) -> Array:
        """Where some of its samples lie in the recording."""
        k = np.searchsorted(self._starts[1:-1], samples, "right")
        return samples + (np.array(self.ranges)[:, 0] - self._starts[:-1])[k]

    def gather(self, sample: Array, block: Array, start: int) -> None:
        """Copy into `sample` what lies in the ranges of another signal's `block`, which begins at sample `start`."""
        for (first, last), place in zip(self.ranges, self._starts, strict=False):
            low, high = max(first, start), min(last, start + block.shape[1])
            if low < high:
                sample[:, place + low - first : place + high - first] = block[:, low - start : high - start]

    @cached_property
    def top_hz(self) -> float:
        """Where the sound ends. Speech in a 48 kHz file leaves most bins empty."""
        if self.rate <= 2 * MIN_TOP_HZ:
            return self.rate / 2
        stft = Stft.lasting(16, self.rate, overlap=1)
        energy = power(stft.analyse(self)).sum((1, 2), dtype=float)
        occupied = np.searchsorted(np.cumsum(energy), (1 - UNHEARD) * energy.sum()) + 1
        return float(np.clip(occupied * self.rate / stft.size, MIN_TOP_HZ, MAX_TOP_HZ))

    @cached_property
    def points(self) -> Points:
        """Its short spectra, with the measurements that the stages share."""
        return Points.of(self, max_hz=self.top_hz)

    def spectra(self, stft: Stft) -> Array:
        """The occupied bins of the recording's own frames that are centred in the ranges: none spans a joint."""
        middle, bins = stft.size // 2, stft.bin_at(self.top_hz, self.rate)
        frames = (range((start + middle) // stft.hop, (stop + middle) // stft.hop) for start, stop in self.ranges)
        pieces = [stft.analyse(self._recording, some, bins) for some in frames if some]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [stft.analyse(self, bins=bins)], 2)


class Passages:
    """A recording in short passages, sorted into kinds by where their sound comes from."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._excerpts: dict[tuple[float, int], Excerpt] = {}
        self._starts = range(0, recording.samples, max(PASSAGE * recording.rate, recording.samples // MAX_PASSAGES))

    @cached_property
    def _kinds(self) -> list[Array]:
        recording, stft = self._recording, Stft.lasting(16, self._recording.rate, overlap=1)
        batches = spans(len(self._starts), max(recording.piece // (PASSAGE * recording.rate), 1))
        signatures = each(lambda batch: _signatures(recording, self._starts[slice(*batch)], stft), batches)
        return _kinds(np.vstack(signatures))

    def excerpt(self, max_seconds: float, *, piece: int = PASSAGE, decimated_by: int = 1) -> Excerpt:
        """All that is not digital silence, or of a longer recording, `piece` seconds at a time from every kind."""
        affordable = max(VALUES * decimated_by / self._recording.channels / self._recording.rate, MIN_SECONDS)
        seconds = min(affordable, max_seconds)
        key = (seconds, piece) if seconds < self._recording.seconds else (self._recording.seconds, PASSAGE)
        if key not in self._excerpts:
            self._excerpts[key] = self._choose(*key)
        return self._excerpts[key]

    def _choose(self, seconds: float, piece: int) -> Excerpt:
        recording, rate = self._recording, self._recording.rate
        pieces = list(spans(recording.samples, piece * rate))
        if recording.seconds > seconds:
            numbers = {self._starts[k] // (piece * rate) for k in _evenly(self._kinds, int(seconds / piece))}
            pieces = [pieces[number] for number in sorted(numbers)]
        cells = [cell for span in pieces for cell in _sounding(recording, span)]
        complete = [span for span, every in cells if every]
        # A muted mic would teach a model that it hears nothing. But gated tracks are seldom all open at once.
        is_enough = len(complete) >= max(MIN_COMPLETE * len(cells), 1 / CELL)
        ranges: list[Span] = []
        for start, stop in complete if is_enough else [span for span, _ in cells]:
            ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == start else start, stop))
        return Excerpt(recording, ranges or pieces, 1 - len(complete) / len(cells) if cells else 0)


def _sounding(recording: Recording, passage: Span) -> list[tuple[Span, bool]]:
    """The cells that are not digital silence, each with whether that is so of every channel."""
    cells = list(spans(passage[1] - passage[0], max(int(CELL * recording.rate), 2)))
    live = live_cells(recording.read(*passage), np.array(cells)[:, 0]).T
    return [((passage[0] + a, passage[0] + b), row.all()) for (a, b), row in zip(cells, live, strict=True) if row.any()]


def _signatures(recording: Recording, starts: range, stft: Stft) -> Array:
    """Levels and phases between neighbouring mics, by bin. Loudness is divided out, so a quiet talker counts."""
    length = PASSAGE * recording.rate
    if starts.step == length:
        audio = recording.read(starts[0], starts[-1] + length).reshape(recording.channels, len(starts), length)
    else:
        audio = np.stack([recording.read(start, start + length) for start in starts], 1)
    spectra = stft.transform(audio)
    x = unit_length(spectra[None, ..., 2 : stft.bin_at(4000, recording.rate)])[0]
    cross = (x[1:] * x[:-1].conj()).sum(2)
    return np.concatenate([*power(x).sum(2), *cross.real, *cross.imag], 1)


def _kinds(signatures: Array) -> list[Array]:
    """The passages that sound, in groups around far-apart ones; the rarest kind first."""
    sounding = np.flatnonzero(signatures.any(1)) if signatures.any() else np.arange(len(signatures))
    points = signatures[sounding]
    distances = [np.sum((points - points.mean(0)) ** 2, 1)]
    for _ in range(KINDS):
        distances.append(np.sum((points - points[np.min(distances, 0).argmax()]) ** 2, 1))
    kinds = np.argmin(distances, 0)
    return sorted((sounding[kinds == kind] for kind in set(kinds.tolist())), key=len)


def _evenly(kinds: list[Array], count: int) -> list[int]:
    """An equal quota from each kind, spread over time; what a rare kind cannot fill goes to the rest."""
    chosen: list[int] = []
    for done, group in enumerate(kinds):
        quota = min(len(group), ceil_div(count - len(chosen), len(kinds) - done))
        chosen += [group[(a + b) // 2] for a, b in pairwise(np.linspace(0, len(group), quota + 1).astype(int))]
    return sorted(chosen)
