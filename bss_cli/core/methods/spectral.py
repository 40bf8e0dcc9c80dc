"""One unmixing matrix, from the covariances of small time-frequency tiles. The default for matrix mixtures.

The cost is eq. 5 of Mansour, Kawamoto and Ohnishi, summed over tiles in place of time blocks: a voice is near
silent in far more tiles than blocks, and that is where its neighbours' leaks can be measured. Sensor noise is
estimated and subtracted. The optimiser is iterative projection (Ono, 2011), which has no step size.
"""

from math import isqrt

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.models.instantaneous.covariances import Blocks, report_iteration, sampled_blocks
from bss_cli.core.models.instantaneous.whitening import Whitening, projected_back, whitening
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.core.signal.convolution import fast_length
from bss_cli.options.paper_methods import SpectralOptions

BINS = 4  # a tile is this many bins of one frame
EMPTY = 1e-4  # the weakest bands are empty, up to this share of the power
LOUD = 0.3  # share of the tiles that the matrix is fitted on
NOISE_TILES = 4000  # enough to measure the noise
QUIET = 0.05  # share of the tiles that the search for the noise starts from
MAX_NOISE = 0.5  # of the power in any direction; what is steady and louder than that is a source
GATE = 2  # a tile under this many times the noise is noise
FLOOR = 2  # no variance is under this many times the noise
CLEAR = 100  # a source this many times over that floor has half of its full weight
CACHED = 1 << 15  # weights made at a time
TOLERANCE = 1e-5  # on the leak that an iteration moves between sources


def fit(problem: Problem, options: SpectralOptions) -> Fit:
    white = whitening(problem)
    tiles, rising = _tiles(problem, white, options.frame_ms)
    noise = _noise(_covariances(tiles[rising[:: len(rising) // NOISE_TILES + 1]]))
    signal = _covariances(tiles[rising[int((1 - LOUD) * len(rising)) :]]) - noise.ravel()
    unmixing, cost, converged = np.eye(problem.sources), list[float](), False
    while len(cost) < options.iterations and not converged:
        previous = unmixing
        unmixing, value = _projection_sweep(unmixing, signal, noise)
        cost.append(value)
        converged = bool(np.abs(unmixing - previous).max() < TOLERANCE)
        report_iteration(problem, len(cost), options.iterations)
    return projected_back(problem, white, unmixing, cost, converged)


def _projection_sweep(w: Array, signal: Array, noise: Array) -> tuple[Array, float]:
    """Each output in turn made uncorrelated with every other, in the tiles that show a leak best; and w's cost."""
    count, mixing = len(w), np.linalg.inv(w)
    floor = FLOOR * np.einsum("ni,ij,nj->n", w, noise, w)[:, None]
    variance = np.maximum((w[:, :, None] * w[:, None]).reshape(count, -1) @ signal.T, 0) + floor
    cost = np.log(variance).sum() / len(signal) - 2 * np.linalg.slogdet(w)[1]
    # A leak from j into n shows where n is quiet and j stands clear of the noise.
    quiet, clear = 1 / variance, variance / (variance + CLEAR * floor)
    weighted = sum(
        (quiet[:, None, a:b] * clear[:, a:b]).reshape(-1, b - a) @ signal[a:b]
        for a, b in spans(len(signal), CACHED // count**2)
    )
    # The floor returns as noise that is already separated: it moves no solution, and keeps the covariances definite.
    weighted += np.outer(quiet @ clear.T, mixing @ (floor * mixing.T))
    w = w.copy()
    for n, covariances in enumerate(np.reshape(weighted, (count,) * 4)):
        row = np.linalg.solve(np.einsum("ji,jim->jm", w, covariances), np.eye(count)[n])
        w[n] = row / np.copysign(np.linalg.norm(row), row @ w[n])
    return w, float(cost)


def _tiles(problem: Problem, white: Whitening, frame_ms: float) -> tuple[Array, Array]:
    """`(tiles, sources, coefficients)` from the quietest to the loudest, without digital silence or empty bands."""
    wanted = min(frame_ms * problem.centred.rate / 1000, problem.centred.samples / 4)
    bands = fast_length(max(round(wanted / (2 * BINS)), 1))
    size = 2 * BINS * bands
    window = np.hanning(size + 1)[:-1]
    window /= np.sqrt(np.mean(window**2) * BINS)

    def describe(frames: Array) -> Blocks:
        spectra = np.fft.rfft(np.multiply(frames, window, dtype=np.float32), norm="ortho")
        # A real matrix mixes the real and the imaginary parts alike, so both are samples.
        parts = spectra[..., 1:].view(np.float32).reshape(len(frames), -1, bands, 2 * BINS)
        tiles = parts.swapaxes(1, 2).reshape(-1, problem.sources, 2 * BINS)
        return tiles, np.einsum("knb,knb->k", tiles, tiles) / problem.sources

    tiles, numbers = sampled_blocks(problem, white, size, size // 2, describe)
    power, band = np.einsum("knb,knb->k", tiles, tiles), numbers % bands
    totals = np.bincount(band, power)
    rising = np.sort(totals)
    live = np.flatnonzero(totals[band] >= rising[np.searchsorted(np.cumsum(rising), EMPTY * totals.sum())])
    return tiles, live[np.argsort(power[live])]


def _covariances(tiles: Array) -> Array:
    """`(tiles, sources**2)`, in double precision: a leak is far under the rounding of a loud source's power."""
    return np.asarray(tiles.astype(float) @ tiles.swapaxes(1, 2).astype(float, order="C")).reshape(len(tiles), -1)


def _noise(covariances: Array) -> Array:
    """The mean of the tiles that hold only noise, out of some that start with the quietest.

    Tiles are measured against the noise itself, so that choosing the quiet ones does not bend its shape.
    """
    count = isqrt(covariances.shape[1])
    quiet = np.arange(len(covariances)) <= QUIET * len(covariances)
    for _ in range(4):
        values, vectors = np.linalg.eigh((quiet @ covariances / max(quiet.sum(), 1)).reshape(count, count))
        values = np.clip(values, 1e-12, MAX_NOISE)
        quiet = covariances @ (vectors / values @ vectors.T).ravel() < GATE * count
    return vectors * values @ vectors.T
