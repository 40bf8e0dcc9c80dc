"""Linear cancelling in each bin: take from each track what it shares with another, judged where it is itself quiet.

R. Scheibler and N. Ono, "Fast and stable blind source separation with rank-1 updates", ICASSP 2020, which introduces
iterative source steering (ISS). Only its steps between two tracks are taken here. Its step that rescales a track is
left out, since each stem keeps the scale of its own mic. Spectra and variances are `(bins, tracks, frames)`.
"""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spans
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.signal.smoothing import across_bins, band_mean

PRIOR = 2  # the inverse variance of a filter between levelled tracks, which keeps it at zero where nothing is heard
MIN_VARIANCE = 1e-12
HARMONIC_HZ = 25  # to each side of a bin; narrow enough to keep harmonics apart
FILTER_HZ = 300  # to each side of a bin, a leak is about as strong
REWEIGHTINGS = 4
LOCAL_VARIANCE, MAX_LOCAL_VARIANCE = 50, 0.2  # of a local filter: in times the leak that is left, and at most


def loudest_track(energy: Array, gains: Array, near: int, wide: int) -> tuple[Array, Array]:
    """A start for the sweeps: each talker's variances, and their share of each point.

    A point goes mostly to the track that is loudest in the `near` bins to each side, and in the `wide` ones.
    `gains` level the tracks.
    """
    variance, shares = band_mean(energy, near), band_mean(energy, wide)

    def share_out(chunk: slice) -> None:
        local, broad = variance[chunk] * gains[:, None], shares[chunk] * gains[:, None]
        lead = local / (local.max(1, keepdims=True) + TINY) * (broad / (broad.max(1, keepdims=True) + TINY))
        lead *= lead * lead
        shares[chunk] = lead / (lead.sum(1, keepdims=True) + TINY)
        own = (shares[chunk] + 0.01) * local.sum(1, keepdims=True) / gains[:, None]
        variance[chunk] = own + 1e-3 * own.mean(2, keepdims=True) + MIN_VARIANCE

    for_chunks(share_out, energy)
    return variance, shares


def band_variance(y: Array, half: int) -> Array:
    """The source model: each bin keeps its own mean power, and takes its course over time from the bins around it."""
    energy = power(y)
    mean = energy.mean(2, keepdims=True) + MIN_VARIANCE
    energy /= mean
    variance = band_mean(energy, half)
    variance += 1e-3
    return np.multiply(variance, mean, out=variance)


def steering_sweep(y: Array, demixing: Array, variance: Array, gains: Array, shares: Array | None = None) -> None:
    """y_k <- y_k - y_j sum_t(y_k y_j* / v_k) / sum_t(|y_j|^2 / v_k), for each j. `y = demixing @ x` change in place.

    In the first sweep a track still holds bleed, and cancelling that from its own talker's track would silence them.
    So given the talkers' `shares`, a leak is learnt only where its talker sounds, the busiest talker goes first, and a
    leak that is louder than its cause is skipped.
    """
    order = range(y.shape[1]) if shares is None else np.argsort(-shares.mean((0, 2)))

    def sweep(chunk: slice) -> None:
        outputs, rows, weights = y[chunk], demixing[chunk], 1 / variance[chunk]
        for j in order:
            source, louder = outputs[:, j, None], (gains / gains[j])[:, None]
            own = source.conj() if shares is None else source.conj() * shares[chunk, j, None]
            leak = (outputs * weights) @ own.swapaxes(1, 2)
            leak /= weights @ np.ascontiguousarray((own * source).real).swapaxes(1, 2) + PRIOR * louder
            if shares is not None:
                leak *= power(leak) * louder <= 1
            leak[:, j] = 0
            outputs -= leak * source
            rows -= leak * rows[:, j, None]

    for_chunks(sweep, y)


def shrunk(demixing: Array, energy: Array, variance: Array, half: int) -> Array:
    """Each filter scaled down by how much of it is estimation noise, judged against the band around it."""
    own = np.einsum("fkk->fk", demixing)[..., None]
    relative, noise = demixing / own, 2 / ((1 / variance) @ energy.swapaxes(1, 2) + 1e-6) / power(own)
    return relative * np.maximum(_signal_share(relative, noise, half), np.eye(own.shape[1], dtype=np.float32))


def _signal_share(filters: Array, noise: Array, half: int) -> Array:
    expected = np.maximum(band_mean(power(filters) / noise - 1, half) / band_mean(1 / noise, half), 0)
    return np.asarray(expected / (expected + noise))


def regressed(x: Array, sources: Array, leaks: Array, hertz_per_bin: float) -> Array:
    """The filters `(bins, tracks, sources)` from known `sources` to the tracks that they may leak into, by `leaks`.

    This is iteratively reweighted least squares: a point counts by how little is left there.
    """
    near, similar = (int(hertz / hertz_per_bin) + 1 for hertz in (HARMONIC_HZ, FILTER_HZ))
    y, energy = x.copy(), power(sources).swapaxes(1, 2)
    filters = np.zeros((*x.shape[:2], sources.shape[1]), x.dtype)
    for _ in range(REWEIGHTINGS):
        weights = 1 / band_variance(y, near)
        evidence = weights @ energy + PRIOR
        for j, source in enumerate(sources.swapaxes(0, 1)):
            step = ((y * weights) @ source[..., None].conj())[..., 0] * (leaks[:, j] / evidence[..., j])
            y -= step[..., None] * source[:, None]
            filters[..., j] += step
    return filters * _signal_share(filters, 2 / evidence, similar)


def project_back(demixing: Array) -> tuple[Array, Array]:
    """The demixing that gives each talker as their own mic hears them, and the filters from there to the other mics."""
    mixing = np.linalg.inv(demixing)
    own = np.einsum("fkk->fk", mixing)[..., None]
    return demixing * own, mixing / own.swapaxes(1, 2) * (1 - np.eye(own.shape[1], dtype=np.float32))


def cancel_locally(y: Array, sources: Array, reach: int, left: Array) -> None:
    """The same regression on estimates of the other `sources`, anew at each frame from those near it; in place.

    `left` is the power of each leak in `y`, as `(bins, tracks, sources)`. Where there is none, nothing is changed.
    """
    apart = np.abs(np.subtract.outer(*[np.arange(y.shape[2], dtype=np.float32)] * 2))
    memory = np.maximum(1 - apart / (reach + 1), 0) * (apart > 0)  # a frame that fitted itself would cancel its talker
    prior, total = 1 / np.clip(LOCAL_VARIANCE * left, MIN_VARIANCE, MAX_LOCAL_VARIANCE), np.empty(y.shape, np.float32)
    for_chunks(lambda chunk: np.add(power(sources[chunk]), 0.1 * power(y[chunk]), out=total[chunk]), y)

    def nearby(values: Array) -> Array:
        """`memory @ values`, for `(frames, bins)`. Only its band is multiplied, and complex values as real pairs."""
        real = values.view(values.real.dtype)
        sums = np.empty_like(real)
        for first, last in spans(len(memory), 2 * reach):
            around = slice(max(first - reach, 0), last + reach)
            np.matmul(memory[first:last, around], real[around], out=sums[first:last])
        return sums.view(values.dtype)

    def sweep(chunk: slice) -> None:
        weights = 1 / (across_bins(total, 1, chunk) + MIN_VARIANCE)
        outputs, talkers, weights = (each.transpose(1, 2, 0).copy() for each in (y[chunk], sources[chunk], weights))
        weighted, conjugates, energy = outputs * weights, talkers.conj(), power(talkers)
        for k, j in np.argwhere(left.any(0) & ~np.eye(len(outputs), dtype=bool)):
            leak = nearby(weighted[k] * conjugates[j])
            leak *= 1 / (nearby(weights[k] * energy[j]) + prior[chunk, k, j])
            outputs[k] -= leak * talkers[j]
        y[chunk] = outputs.transpose(2, 0, 1)

    for_chunks(sweep, y, weight=2)
