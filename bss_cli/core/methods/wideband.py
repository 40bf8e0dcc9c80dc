"""Known filters as long as a room's, which one gain per bin cannot stand for.

After M. Kowalski, E. Vincent and R. Gribonval, "Beyond the narrowband approximation: wideband convex methods for
under-determined reverberant audio source separation", IEEE Transactions on Audio, Speech, and Language Processing
18(7), 1818-1829, 2010.

Two things are known of the sources: through the filters they give the mixture exactly, and their spectrograms are
sparse. The method takes turns at each: a Wiener gain under a falling threshold, then the smallest change that
restores H s = x. Both steps work on the spectrum of a whole block.
"""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, power, spans
from bss_cli.core.kernels.hermitian import adjoint, invert, outer, unpack
from bss_cli.core.models.interface import DryModel, Fit, Problem
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.filter_bank import FilterBank
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_bins, across_frames, band_mean
from bss_cli.options.methods import WidebandOptions

THRESHOLDS = 1.2, 0.015  # the first and the last, over the level around a point
MOMENTUM = 0.9
NEIGHBOURS = 0.1  # the weight of the frame on each side in a point's energy
BAND_HZ, PULL = 1000, 0.22  # a source that leads in the band around a point is favoured at the point, by this power
LEVEL_BANDS, LEVEL_FRAMES = 1.5, 3  # the deviations of the Gaussian that finds the level around a point
NOISE = 1e-4  # under the filters' mean power; it bounds the gain where they have a null
BALANCE_BINS, BALANCE_STEPS = 256, 6  # that the sources' scales are found from
MAX_SCALE = 1.5  # a source with a mic to itself keeps its whole share at any scale
MAIN_HZ, MAIN_SHARE = 8000, 0.99  # the main band reaches at least this high, and holds this much of the energy
TREBLE_EVERY = 4  # above the main band, only one step in so many is taken
HOPS_PER_FRAME = 3.6  # the filter bank then resolves time and frequency as a Hann frame does
MARGIN_FRAMES = 8  # on each side of a block, beyond the length of the filters
MAX_BLOCK = 1 << 19  # samples
MAX_VALUES = 1 << 23  # a block's samples times the sources squared, which is twice the size of its projection
CHUNK = 1 << 17  # values in the matrices that are worked out at once


def fit(problem: Problem, options: WidebandOptions) -> Fit:
    """There is nothing to learn: each block is solved as it is rendered."""
    assert problem.filters is not None
    return Fit(_Model(problem.centred, problem.filters, options), options.iterations)


class _Projection:
    """Onto the sources with H s = x around a circle. Cutting the filters' tails would leave none, and can diverge.

    With A = (H'H + noise I)^-1, the nearest such sources to s are A H'x + noise A s. A has a row and a column per
    source, so its size does not depend on the number of mics. Spectra are padded with zeros to `bins`.
    """

    def __init__(self, filters: Array, mixture: Array, bins: int) -> None:
        sources, noise = filters.shape[1], NOISE * np.sum(filters**2)
        gram, matched = _normal_equations(filters, mixture)
        gram[:, :sources] += noise
        self.least_norm = np.zeros((sources, bins), np.complex64)  # A H'x
        self._unheard = np.zeros((sources, sources, bins), np.complex64)  # noise A: keeps what no mic hears
        for chunk in _chunks(matched):
            inverse = unpack(invert(gram[..., chunk])[0][0].T).transpose(1, 2, 0)
            self.least_norm[:, chunk] = np.einsum("jkf,kf->jf", inverse, matched[:, chunk])
            self._unheard[..., chunk] = noise * inverse

    def nearest(self, spectra: Array) -> Array:
        """`spectra` is `(sources, bins)`, and may stop short of the highest bins."""
        bins = spectra.shape[1]
        nearest = self.least_norm[:, :bins].copy()
        for k, spectrum in enumerate(spectra):
            nearest += self._unheard[:, k, :bins] * spectrum
        return nearest


def _normal_equations(filters: Array, mixture: Array) -> tuple[Array, Array]:
    """H'H, packed as `(1, sources**2, bins)`, and H'x, `(sources, bins)`. They are summed a mic at a time."""
    sources, size = filters.shape[1], mixture.shape[1]
    gram, matched = np.zeros((1, sources**2, size // 2 + 1)), np.zeros((sources, size // 2 + 1), complex)
    for responses, channel in zip(filters, mixture, strict=True):
        conjugate = np.fft.rfft(responses, size).conj()
        matched += conjugate * np.fft.rfft(channel, norm="ortho")
        for chunk in _chunks(matched):
            gram[..., chunk] += outer(conjugate[None, :, chunk])
    return gram, matched


def _chunks(spectra: Array) -> list[slice]:
    sources, bins = spectra.shape
    return [slice(*span) for span in spans(bins, CHUNK // sources**2)]


class _Model(DryModel):
    """Blocks start and end on one grid of frames, so that they agree closely where they meet."""

    def __init__(self, recording: Recording, filters: Array, options: WidebandOptions) -> None:
        self._recording, self._steps, self._scales = recording, options.iterations, _balance(filters)
        self._filters = filters * self._scales
        _, sources, taps = filters.shape
        frame = options.frame_ms * recording.rate / 1000
        self._hop = fast_length(max(round(frame / HOPS_PER_FRAME), 1))  # samples from frame to frame
        self._band_hz = recording.rate / (2 * self._hop)  # from band to band
        self._margin = taps + round(MARGIN_FRAMES * frame)
        self.block = max(min(MAX_BLOCK, MAX_VALUES // sources**2), 2 * self._margin)

    def dry(self, start: int, stop: int) -> Array:
        first = (start - self._margin) // self._hop * self._hop
        bank = FilterBank(fast_length(ceil_div(stop + self._margin - first, 2 * self._hop)))
        size = 2 * bank.hop * self._hop
        projection = _Projection(self._filters, self._recording.read(first, first + size), size // 2 + bank.hop)
        sources = np.fft.irfft(self._sparsest(projection, bank), size, norm="ortho")
        return self._scales * sources[:, start - first : stop - first]

    def _sparsest(self, projection: _Projection, bank: FilterBank) -> Array:
        """The sources' spectra `(sources, bins)`."""
        sources, hop = projection.least_norm.copy(), bank.hop
        ahead = np.pad(sources, ((0, 0), (hop, hop)))  # where the momentum leads, with room for the outer bands
        level = _level_around(bank.analyse(ahead))
        main = hop * self._main_bands(sources, hop)
        for step, threshold in enumerate(np.geomspace(*THRESHOLDS, self._steps, dtype=np.float32), 1):
            bins = main if (self._steps - step) % TREBLE_EVERY else sources.shape[1]
            bands = bank.analyse(ahead[:, : bins + 2 * hop])
            bands *= self._wiener_gains(bands, level[: len(bands)], threshold)
            latest = projection.nearest(bank.synthesise(bands))
            ahead[:, hop : hop + bins] = latest + MOMENTUM * (latest - sources[:, :bins])
            sources[:, :bins] = latest
        return sources

    def _main_bands(self, spectra: Array, hop: int) -> int:
        """How many of the lowest bands take every step."""
        energy = np.cumsum(power(spectra).sum(0).reshape(-1, hop).sum(1))
        needed = max(int(np.searchsorted(energy, MAIN_SHARE * energy[-1])), int(MAIN_HZ / self._band_hz))
        return min(needed + 1, len(energy))

    def _wiener_gains(self, bands: Array, level: Array, threshold: float) -> Array:
        energy = across_frames(power(bands), NEIGHBOURS)
        around = band_mean(energy / level**2, round(BAND_HZ / self._band_hz)) + TINY
        energy *= (around / around.mean(1, keepdims=True)) ** PULL
        return energy / (energy + threshold * level)


def _balance(filters: Array) -> Array:
    """`(sources, 1)`: scales at which the least-norm solution keeps an equal share of each source.

    A source that lies between two others is otherwise given too little from the start, and the threshold then takes
    more. The shares are the diagonal of A H'H, which no mixing of the channels changes.
    """
    _, sources, taps = filters.shape
    every = ceil_div(taps, BALANCE_BINS)
    h = np.fft.rfft(filters, 2 * every * BALANCE_BINS)[..., ::every].transpose(2, 0, 1)
    gram, noise, scales = adjoint(h) @ h, NOISE * np.sum(filters**2), np.ones((sources, 1))
    for _ in range(BALANCE_STEPS):
        inverse = np.linalg.inv(gram * scales * scales.T + noise * np.eye(sources))
        shares = 1 - noise * np.einsum("fkk->k", inverse).real[:, None] / len(gram)
        scales = np.clip(scales * shares.mean() / (shares + TINY), 1 / MAX_SCALE, MAX_SCALE)
    return scales


def _level_around(bands: Array) -> Array:
    """Halfway in dB from the power near each point to the recording's, which is 1. Quiet points are separated too."""
    near = across_bins(power(bands).mean(1, keepdims=True), LEVEL_BANDS)
    return np.sqrt(across_bins(near.T, LEVEL_FRAMES).T + TINY)
