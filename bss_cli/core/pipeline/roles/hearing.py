"""How the channels of a recording hear each other's sound. No measurement here depends on a channel's gain."""

from functools import cached_property

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, percentile, power
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.smoothing import across_bins, ringing

BAND_EDGES_HZ = 90, 450, 1000, 1800, 2800, 4000
CELL = 4  # frames: an eighth of a second
FRAMES_APART, BINS_APART = 2, 3  # the nearest points whose windows do not overlap
LAGS = 1024  # of a cross-correlation, which spans one frame
NEAR_MS = 0.75  # sound takes this long to pass a head, or an array of 25 cm
MAX_LATENCY = 18  # frames by which a loudspeaker may play a feed late


class Hearing:
    """A cell is one band for an eighth of a second. Levels are in dB, from a channel's mean in that band."""

    def __init__(self, points: Points) -> None:
        self._bin_hz, edges = points.bin_hz, np.round(np.array(BAND_EDGES_HZ) / points.bin_hz).astype(int)
        x, self._edges = points.spectra[edges[0] : edges[-1]], edges - edges[0]
        self.channels, self.cells = x.shape[1], max(ceil_div(x.shape[2], CELL), 2)
        self._x = np.pad(x, ((0, self._edges[-1] - len(x)), (0, 0), (0, CELL * self.cells - x.shape[2])))
        self._size = np.abs(self._x)
        self._usual = self._size.mean(2, keepdims=True) + 1e-9
        self._phases = self._x * (1 / (self._size + 0.05 * self._usual))  # faint points count for less
        # How each phase moves on in time. Channels that hold one sound agree in that, whatever their filters.
        self._before = np.roll(self._phases, FRAMES_APART, -1)
        self._turns = self._phases * self._before.conj()

        # Each channel in each cell, as `(bands, channels, cells)`.
        energy = self._by_band(self._size**2)
        energy = energy / (energy.mean(2, keepdims=True) + TINY) + 1e-10
        self.level = _decibels(_by_cell(energy))
        self.echoing = _decibels(_by_cell(ringing(energy)))  # or the echo that a mic further off would still have
        self.live = _by_cell(energy.max(0) > 1e-8) == 1  # `(channels, cells)`: more than digital silence
        usual = np.minimum(percentile(self.level, 85), 0)[..., None]
        self.loud = self.live & (self.level > np.maximum(usual - 6, -40))
        self.floor = percentile(np.where(self.live, self.level, self.level.max()), 5 * self.live.mean(1).min())
        self.over_floor = np.clip(self.level - self.floor[..., None], 0, 60)
        # Echoes fill the troughs between a cell's peaks, and keep its level from falling steeply after it.
        roots = np.sqrt(self._size / np.sqrt(self._usual) + 1e-9)
        mean, root = (_by_cell(self._by_band(each)) for each in (roots * roots, roots))
        self.contrast = 2 * _decibels(np.diff(self._edges)[:, None, None] * mean / root**2)
        levels = _decibels(energy + 1e-3)
        falls = _by_cell(np.maximum(levels - np.roll(levels, -FRAMES_APART, -1), 0) ** 2)
        self.fall = np.sqrt(falls + np.roll(falls, -1, -1) + np.roll(falls, -2, -1))
        # A dying echo is as loud at one mic as at another, so there their levels differ by their gains alone.
        mean = levels.mean(1)
        dying = (np.maximum(np.roll(mean, 2, -1), np.roll(mean, 3, -1)) - mean - 2).clip(0, 8) * (
            energy.min(1) > 1e-6
        ) + 1e-3
        self.in_echoes = np.vecdot(_decibels(energy), dying[:, None]) / dying.sum(1, keepdims=True)  # (bands, channels)

        # The cells in which one channel most leads another, as `(bands, channels, channels, some)`.
        own, other = np.where(self.loud, self.level, -np.inf), np.where(self.live, self.echoing, np.inf)
        lead = own[:, :, None] - other[:, None]
        self._leading = self._best_cells(lead)
        self._found = np.isfinite(lead := np.take_along_axis(lead, self._leading, -1))
        self.margins = mean_where(self._found, lead, -1)

    def best(self, lead: Array) -> Array:
        """Whether each cell is among the few with the highest lead. One word is enough to fill them."""
        chosen = np.zeros(lead.shape, bool)
        np.put_along_axis(chosen, self._best_cells(lead), True, -1)
        return chosen & np.isfinite(lead)

    def _best_cells(self, lead: Array) -> Array:
        return np.argsort(-lead)[..., : 3 + self.cells // 60]

    def when_leading(self, values: Array) -> Array:
        """`(channels, channels)`: the mean of values `(bands, first, second, cells)` where the first leads."""
        values = np.broadcast_to(values, (*self._leading.shape[:-1], self.cells))
        return mean_where(self._found, np.take_along_axis(values, self._leading, -1), (0, -1))

    @cached_property
    def heard(self) -> Array:
        """`(channels, channels)`: how much of the second's sound is the first's, where the first leads."""
        cells = np.ascontiguousarray(self._turns.view(f"V{8 * CELL}").T).view(np.complex64)  # (cells, channels, points)
        bands = [_coherence(band).real for band in np.split(cells, CELL * self._edges[1:-1], 2)]
        return self.when_leading(np.moveaxis(np.array(bands), 1, -1))

    @cached_property
    def direct_paths(self) -> tuple[Array, Array]:
        """Of the sound that the first channel leads with: how many ms later the second has it, and how plainly."""
        powers = 10 ** (self.echoing / 10)
        lead = self.level - _decibels(powers.sum(1, keepdims=True) - powers + 1e-3 * powers.max(1, keepdims=True))
        weights = self.best(np.where(self.loud, lead - 100 * np.sum(~self.live, 0), -np.inf))
        weights = (weights / (CELL * weights.sum(2, keepdims=True) + TINY)).astype(np.float32).repeat(CELL, 2)
        return self._peaks((self._phases * weights.repeat(np.diff(self._edges), 0)) @ adjoint(self._phases))

    def delays_between(self, first: int, second: int) -> tuple[Array, Array]:
        """For each two cells: how many ms later the second channel has their sound, and how plainly."""
        cross = (self._phases[:, first] * self._phases[:, second].conj())[:, : self.cells // 2 * 2 * CELL]
        return self._peaks(cross.reshape(len(cross), -1, 2 * CELL).mean(2))

    def _peaks(self, cross: Array) -> tuple[Array, Array]:
        """The lag in ms and the height of the cross-correlation (GCC-PHAT), from `(bins, ...)`."""
        correlation = np.abs(np.fft.ifft(cross, LAGS, 0, norm="ortho")) * LAGS**0.5 / len(cross)
        return -1000 * np.fft.fftfreq(LAGS, self._bin_hz)[correlation.argmax(0)], correlation.max(0)

    @cached_property
    def phase_cues(self) -> dict[str, Array]:
        """`(channels, channels)`. Under gains alone, two channels are in phase or opposite wherever one source is
        alone, and elsewhere one is as often ahead as behind. Delays and echoes keep one ahead at neighbouring points.
        """
        p, turns = self._phases, _agreement(self._turns).real
        higher, lower = p[BINS_APART:], p[:-BINS_APART]
        slopes = _agreement(higher * lower.conj())
        even, odd = (_coherence(np.ascontiguousarray(p[..., first :: 2 * FRAMES_APART])) for first in (0, FRAMES_APART))
        twice, lasting = p * p, (even + odd) / 2
        rises = np.maximum(1 - np.roll(self._size, FRAMES_APART, -1) / (self._size + 1e-9), 0) ** 4
        coherent = self._by_band(np.abs(lasting)) / np.diff(self._edges)[:, None, None]
        correlation = power(np.fft.ifft(lasting[self._edges[1] // 2 :], len(p), 0))
        near = np.abs(np.fft.fftfreq(len(p), self._bin_hz)) < NEAR_MS / 1000
        some = self._turns[::3]
        tonal = np.sum(some[..., FRAMES_APART:] * some[..., :-FRAMES_APART].conj(), (0, 2)).real
        tonal /= power(some).sum((0, 2)) + TINY
        return {
            "shared": turns,
            "direct": np.abs(slopes),
            "in_phase": _agreement(twice).real,
            "in_phase_at_onsets": _agreement((four := twice * twice) * rises).real,
            "exactly_in_phase": _agreement(np.square(four * four)).real,
            # The product of two sines is half the difference between the cosines of their difference and their sum.
            "ahead_in_time": _finely(turns - _agreement(p * self._before).real),
            "ahead_in_band": _finely(slopes.real - _agreement(higher * lower).real),
            "ahead_throughout": _finely(_finely(even.imag * odd.imag).mean(0) / 100),
            "tonal": (tonal[:, None] + tonal) / 2,  # held notes keep one ahead too
            # A room's echoes are coherent up to a pitch that falls as two mics move apart.
            "coherent_bass": coherent[0],
            "coherent_middle": coherent[1],
            "coherent_top": coherent[2:].mean(0),
            "compact": correlation[near].sum(0) / (correlation.sum(0) + TINY),
        }

    @cached_property
    def echoes(self) -> Array:
        """`(channels, channels)`: how well the harmonics of the second follow those of the first, at some latency."""
        logs = np.log(self._size[: self._edges[3]] + 0.1 * self._usual[: self._edges[3]])
        ripple = (logs - across_bins(logs, 4))[::2]
        ripple -= ripple.mean(2, keepdims=True)
        rows = np.pad(ripple.swapaxes(0, 1), ((0, 0), (0, 0), (0, MAX_LATENCY))).reshape(self.channels, -1)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + TINY
        return np.max([rows[:, :-lag] @ rows[:, lag:].T for lag in range(FRAMES_APART, MAX_LATENCY)], 0)

    def unexplained(self, channels: list[int]) -> Array:
        """`(channels,)` in dB: what is left of each once the best filtered sum of the others is taken from it."""
        inverse = np.linalg.inv(self._coherence[:, channels][..., channels] + 1e-5 * np.eye(len(channels)))
        return -_decibels(np.einsum("fii->fi", inverse).real).mean(0)

    def in_common(self, channels: list[int]) -> Array:
        """`(channels,)`: the sum of each one's squared coherences with all of them."""
        return power(self._coherence[:, channels][..., channels]).mean(0).sum(1)

    @cached_property
    def _coherence(self) -> Array:
        x, size = self._x[self._edges[1] :: 4], self._size[self._edges[1] :: 4].mean(1, keepdims=True)
        return _coherence(x / (size + 0.3 * size.mean(2, keepdims=True) + 1e-9))

    def _by_band(self, values: Array) -> Array:
        return np.array([band.sum(0) for band in np.split(values, self._edges[1:-1])])


def mean_where(counts: Array, values: Array, axis: int | tuple[int, ...] | None) -> Array:
    """0 where nothing counts."""
    return np.where(counts, values, 0).sum(axis) / np.maximum(counts.sum(axis), 1)


def _coherence(values: Array) -> Array:
    """`(..., channels, channels)`, of `(..., channels, points)`."""
    return _normalised(values @ adjoint(values))


def _agreement(values: Array) -> Array:
    """The coherence over all points of `(bins, channels, frames)`."""
    return _normalised((values @ adjoint(values)).sum(0))


def _normalised(products: Array) -> Array:
    scale = 1 / (np.sqrt(np.einsum("...ii->...i", products).real) + 1e-9)
    return products * (scale[..., None] * scale[..., None, :])


def _finely(values: Array) -> Array:
    """A scale that shows thousandths as well as tenths."""
    return np.arcsinh(500 * values)


def _by_cell(values: Array) -> Array:
    return values.reshape(*values.shape[:-1], -1, CELL) @ np.full(CELL, 1 / CELL, np.float32)


def _decibels(energy: Array) -> Array:
    return 10 * np.log10(energy)
