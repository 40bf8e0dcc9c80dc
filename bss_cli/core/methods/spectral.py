"""One unmixing matrix, from the covariances of small time-frequency tiles. The default for matrix mixtures.

The cost is eq. 5 of Mansour, Kawamoto and Ohnishi, summed over tiles in place of time blocks: a voice is near
silent in far more tiles than blocks, and that is where its neighbours' leaks can be measured. Sensor noise is
estimated and subtracted. The optimiser is iterative projection (Ono, 2011), which has no step size.
"""

import numpy as np

from bss_cli.core.dsp.convolution import fast_length
from bss_cli.core.dsp.covariances import Blocks, report_iteration, sampled_blocks
from bss_cli.core.dsp.whitening import Whitening, projected_back, whitening
from bss_cli.core.model import Fit, Problem
from bss_cli.core.recording import Array
from bss_cli.options.paper_methods import SpectralOptions

BINS = 4  # a tile is this many bins of one frame
EMPTY = 1e-4  # the weakest bands are empty, up to this share of the power
QUIET = 0.05  # share of the tiles that the search for the noise starts from
MOST_NOISE = 0.5  # of the power in any direction; what is steady and louder than that is a source
GATE = 2  # a tile under this many times the noise is noise
FLOOR = 2  # no variance is under this many times the noise
CLEAR = 100  # a source this many times over that floor has half of its full weight
TOLERANCE = 1e-5  # on the leak that an iteration moves between sources


def fit(problem: Problem, options: SpectralOptions) -> Fit:
    white = whitening(problem)
    signal, noise = _without_noise(_tile_covariances(problem, white, options.frame_ms))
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
    count, tiles = len(w), len(signal)
    floor = FLOOR * np.einsum("ni,ij,nj->n", w, noise, w)[:, None]
    power = np.maximum((w[:, :, None] * w[:, None]).reshape(count, -1) @ signal.T, 0)
    cost = np.log(power + floor).sum() / tiles - 2 * np.linalg.slogdet(w)[1]
    # A leak from j into n shows where n is quiet and j stands clear of the noise.
    quiet, clear = 1 / (power + floor), (power + floor) / (power + CLEAR * floor)
    weights, mixing = (quiet[:, None] * clear).reshape(-1, tiles), np.linalg.inv(w)
    # The floor returns as noise that is already separated: it moves no solution, and keeps the covariances definite.
    weighted = weights @ signal + np.outer(weights.sum(1), mixing @ (floor * mixing.T))
    w = w.copy()
    for n, covariances in enumerate(weighted.reshape((count,) * 4)):
        row = np.linalg.solve(np.einsum("ji,jim->jm", w, covariances), np.eye(count)[n])
        w[n] = row / np.copysign(np.linalg.norm(row), row @ w[n])
    return w, float(cost)


def _tile_covariances(problem: Problem, white: Whitening, frame_ms: float) -> Array:
    """`(tiles, sources**2)`, without digital silence or empty bands."""
    wanted = min(frame_ms * problem.centred.rate / 1000, problem.centred.samples / 4)
    bands = fast_length(max(round(wanted / (2 * BINS)), 1))
    size = 2 * BINS * bands
    window = np.hanning(size + 1)[:-1]
    window /= np.linalg.norm(window) * BINS**0.5

    def describe(frames: Array) -> Blocks:
        # A real matrix mixes the real and the imaginary parts alike, so both are samples.
        parts = np.fft.rfft(frames * window)[..., 1:].view(float)
        tiles = parts.reshape(len(frames), -1, bands, 2 * BINS).swapaxes(1, 2).reshape(-1, problem.sources, 2 * BINS)
        return tiles, np.einsum("knb,knb->k", tiles, tiles) / problem.sources

    tiles, numbers = sampled_blocks(problem, white, size, size // 2, describe)
    band = numbers % bands
    power = np.bincount(band, np.einsum("knb,knb->k", tiles, tiles))
    rising = np.sort(power)
    tiles = tiles[power[band] >= rising[np.searchsorted(np.cumsum(rising), EMPTY * power.sum())]]
    return np.asarray(tiles @ np.ascontiguousarray(tiles.swapaxes(1, 2))).reshape(len(tiles), -1)


def _without_noise(covariances: Array) -> tuple[Array, Array]:
    """The louder half of the tiles, less the noise; and the noise's covariance.

    Tiles are measured against the noise itself, so that choosing the quiet ones does not bend its shape.
    """
    count = round(covariances.shape[1] ** 0.5)
    level = covariances @ np.eye(count).ravel()
    quiet = level <= _quantile(level, QUIET)
    for _ in range(4):
        values, vectors = np.linalg.eigh((quiet @ covariances / max(quiet.sum(), 1)).reshape(count, count))
        values = np.clip(values, 1e-12, MOST_NOISE)
        level = covariances @ (vectors / values @ vectors.T).ravel() / count
        quiet = level < GATE
    noise = vectors * values @ vectors.T
    return covariances[level >= _quantile(level, 0.5)] - noise.ravel(), noise


def _quantile(values: Array, share: float) -> float:
    """`np.quantile` imports `numpy.ma`, which takes as long as a short fit."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
