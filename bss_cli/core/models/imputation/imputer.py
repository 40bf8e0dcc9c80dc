"""What absent mics would have heard, from the mics that are present: a mixture of linear predictors.

Frames in which all the mics worked are clustered by where their sound comes from, and each cluster gets a least-squares
predictor per bin. Elsewhere a frame's cluster is told from the mics that are left: by the sound between them, and by
the voice, which is all that a single mic has. So each talker is filled in at their own place.
"""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power, spread, unit_length
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_bins, across_frames, convolved
from bss_cli.core.signal.stft import Stft

FRAME_MS, CUE_HZ = 192, 5000
CLUSTERS, FRAMES_PER_CLUSTER, ITERATIONS = 12, 40, 8
BANDS = 40
WIDTH, RIDGE = 0.5, 0.3  # of the kernel regression that tells the cluster
CONTEXT, SHARPNESS = (4, 10), 4  # frames to each side that vote, with several mics and with one; the power of the votes
PRIOR, LOADING = 0.01, 1e-3  # the weight of all the frames in each cluster's covariance, and its diagonal loading
MAX_BOOST = 3  # that brings a prediction up to the mic's level
OWN_LEAD = 2  # a close mic's power over that of any other, in a cluster of its own talker


class Imputer:
    """Fitted on a recording whose first `present` channels predict the others.

    With `own_only`, those are close mics, and only their own talker is filled in.
    """

    def __init__(self, complete: Recording, present: int, top_hz: float, *, own_only: bool = False) -> None:
        self._stft = Stft(Stft.lasting(FRAME_MS, complete.rate, overlap=2).hop, 2, exponent=0.5)
        self._bins, self._cued = (self._stft.bin_at(hertz, complete.rate) for hertz in (top_hz, min(CUE_HZ, top_hz)))
        x = self._stft.analyse(complete, bins=self._bins)
        self._context = CONTEXT[present == 1]
        self._floor = percentile(power(x[: self._cued, :present]).sum(1), 10)[:, None] + 1e-9

        members = _clusters(_normalised(_places(x[: self._cued], self._sound(x[:, :present]))))
        cues = self._cues(x[:, :present])
        self._scales = [(each.mean(0), each.std(0) + each.std() / 10 + TINY) for each in cues]
        self._known = self._standardised(cues)
        self._dual = np.linalg.solve(self._kernel(self._known) + RIDGE * np.eye(x.shape[2]), members.T).astype(
            np.float32
        )

        covariances = np.array([(own := x[..., flags > 0]) @ adjoint(own) for flags in members], complex)
        self._filters = _predictors(covariances, present)
        if own_only:
            levels = np.einsum("kfii->ki", covariances).real
            self._filters[levels[:, present:].max(1) < OWN_LEAD * levels[:, :present].max(1)] = 0

    def __call__(self, present: Recording, start: int, stop: int) -> Array:
        """`(absent, samples)`."""
        frames = self._stft.covering(start, stop)
        wider, wanted = self._stft.around(frames, self._context + 1, present)
        x = self._stft.analyse(present, wider, self._bins)
        votes = (self._kernel(self._standardised(self._cues(x))) @ self._dual).T * self._sound(x).mean(0)
        shares = np.maximum(convolved(votes, np.hanning(2 * self._context + 3)[1:-1]), 1e-4)[:, wanted] ** SHARPNESS
        filters = np.tensordot(self._filters, shares / shares.sum(0), (0, 0))  # (bins, absent, present, frames)
        return self._stft.synthesise((filters * x[:, None, :, wanted]).sum(2), frames, start, stop)

    def _sound(self, x: Array) -> Array:
        """`(bins, frames)`, from 0 at the noise floor to 1 far over it."""
        energy = power(x[: self._cued]).sum(1)
        return energy / (energy + 10 * self._floor)

    def _cues(self, x: Array) -> list[Array]:
        """Each is `(frames, values)`: the voice's spectral envelope, and with several mics its place."""
        logs = np.log(power(x[: self._cued]).sum(1, keepdims=True) + self._floor[:, None])
        edges = np.unique(np.geomspace(self._cued / 50, self._cued - 1, BANDS).astype(int))
        bands = np.add.reduceat(logs[:, 0], edges) / np.diff(edges, append=self._cued)[:, None]
        cues = [np.vstack([bands - bands.mean(0), 3 * bands.mean(0, keepdims=True)]).T]
        return cues + [_places(x[: self._cued], self._sound(x))] * (x.shape[1] > 1)

    def _standardised(self, cues: list[Array]) -> list[Array]:
        return [_normalised((each - mean) / size) for each, (mean, size) in zip(cues, self._scales, strict=True)]

    def _kernel(self, cues: list[Array]) -> Array:
        """`(frames, known frames)`."""
        envelope, *place = (each @ known.T for each, known in zip(cues, self._known, strict=True))
        return np.exp((envelope - 1) / WIDTH) + 10 * sum(place)


def _places(x: Array, sound: Array) -> Array:
    """`(frames, values)`: the levels, and the cross-spectra of neighbouring mics, with loudness divided out."""
    z = unit_length(x)
    cross, levels = z[:, 1:] * z[:, :-1].conj(), power(z) - 1 / z.shape[1]
    values = np.concatenate([cross.real, cross.imag, levels], 1) * sound[:, None]
    return across_frames(across_bins(values, 1)[::2], 0.25).reshape(-1, x.shape[2]).T


def _normalised(rows: Array) -> Array:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)).astype(np.float32)


def _clusters(points: Array) -> Array:
    """`(clusters, points)` of 0 and 1, by spherical k-means."""
    points = _normalised(points - points.mean(0))
    alike, count = points @ points.T, int(np.clip(len(points) // FRAMES_PER_CLUSTER, 2, CLUSTERS))
    # Each seed is the point that has the most neighbours which no seed explains yet.
    neighbours, explained, seeds = np.maximum(alike - np.eye(len(alike), dtype=np.float32), 0), np.zeros(len(alike)), []
    tried = spread(np.arange(len(alike)), 20 * count)
    for _ in range(count):
        seeds.append(tried[np.maximum(neighbours[tried] - explained, 0).sum(1).argmax()])
        explained = np.maximum(explained, neighbours[seeds[-1]])
    scores = alike[seeds]
    for _ in range(ITERATIONS):
        members = (scores.argmax(0) == np.arange(len(scores))[:, None]).astype(np.float32)
        members = members[members.any(1)]
        scores = members @ alike
        scores /= np.sqrt((scores * members).sum(1, keepdims=True)) + TINY
    return members


def _predictors(covariances: Array, present: int) -> Array:
    """`(clusters, bins, absent, present)`. Least squares lose what the mics do not share, so the level is made up."""
    traces = np.einsum("kfii->kf", covariances).real[..., None, None] + TINY
    covariances = covariances / traces
    covariances += PRIOR * covariances.mean(0)
    among, across = covariances[..., :present, :present], covariances[..., :present, present:]
    loading = (LOADING * np.einsum("kfii->kf", among).real[..., None, None] + TINY) * np.eye(present)
    filters = adjoint(np.linalg.solve(among + loading, across))
    predicted = np.einsum("kfap,kfpa->fka", filters, across).real
    due = np.einsum("kfii->fki", covariances).real[..., present:]
    boost = np.sqrt(across_bins(due, 8) / (across_bins(predicted, 8) + TINY)).clip(1, MAX_BOOST)
    return (filters * boost.swapaxes(0, 1)[..., None]).astype(np.complex64)
