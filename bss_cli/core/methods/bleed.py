"""A close mic on each talker, with everyone audible on every track. Stem k is talker k on mic k.

A long linear filter cancels nearly all of the bleed while the talkers keep still, and a gate turns down what is left.
That gives each talker alone, so a second pass can subtract the others from the untouched track: it leaves a lone
talker as recorded, and follows talkers who shift in their seats.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models.crosstalk.balance import track_balance
from bss_cli.core.models.crosstalk.canceller import Canceller
from bss_cli.core.models.crosstalk.demixing import (
    band_variance,
    iss_sweep,
    loudest_track,
    project_back,
    shrunk,
)
from bss_cli.core.models.crosstalk.gate import Gate
from bss_cli.core.models.crosstalk.safeguard import trusted_share
from bss_cli.core.models.interface import Fit, Model, Problem, Render, Stem, has_settled
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.signal.decimation import Decimated
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import BleedOptions

FITTED_SECONDS, PIECE_SECONDS = 120, 8  # of the excerpt, and of each piece of it
MAX_FRAME_MS = 2048
FRAMES_PER_MIC = 4.5  # frame lengths of sound that a filter needs
HARMONIC_HZ = 25  # to each side of a bin; narrow enough to keep harmonics apart
FILTER_HZ = 300  # to each side of a bin, a leak is about as strong
BROAD_HZ = 500  # to each side of a bin, one talker mostly leads
TOLERANCE = 0.1
VALUES = 1 << 22  # samples over all tracks in a block, at the lower rate


def fit(problem: Problem, options: BleedOptions) -> Fit:
    top_hz = problem.passages.excerpt(24).top_hz
    low = Decimated(problem.centred, top_hz)
    excerpt = Decimated(problem.passages.excerpt(FITTED_SECONDS, piece=PIECE_SECONDS, decimated_by=low.factor), top_hz)
    affordable_ms = round(1000 * excerpt.seconds / (FRAMES_PER_MIC * low.channels))
    frame_ms = options.frame_ms or float(min(affordable_ms, MAX_FRAME_MS))
    stft, tracks = Stft.lasting(frame_ms, low.rate), excerpt.window(0, excerpt.samples)

    x, balance = stft.spectra(tracks), track_balance(tracks, problem.levels)
    demixing, cost = _linear_filter(x, stft, low.rate, balance.gains, problem.progress, options.iterations)
    demixing, others = project_back(demixing)
    cancelled = stft.restore(transformed(demixing, x), tracks)
    canceller = Canceller(stft, demixing, others, Gate.fit(cancelled), low.rate)
    model = _Model(problem.recording, low, canceller, trusted_share(tracks, cancelled, balance))
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms})


def _linear_filter(
    x: Array, stft: Stft, rate: int, gains: Array, progress: Progress, iterations: int
) -> tuple[Array, list[float]]:
    """The demixing matrices by ISS, and the cost by iteration."""
    near, similar, wide = (stft.bin_at(hertz, rate) for hertz in (HARMONIC_HZ, FILTER_HZ, BROAD_HZ))
    shares: Array | None
    variance, shares = loudest_track(power(x), gains, near, wide)
    y, demixing = x.copy(), np.tile(np.eye(len(gains), dtype=np.complex64), (len(x), 1, 1))
    cost: list[float] = []
    while len(cost) < iterations and not has_settled(cost, TOLERANCE):
        iss_sweep(y, demixing, variance, gains, shares)
        variance, shares = band_variance(y, near), None
        cost.append(float(np.log(variance).mean()))
        progress(1 - 0.6 ** len(cost))
    return shrunk(demixing, power(x), variance, similar), cost


class _Model(Model):
    large_blocks = True

    def __init__(self, recording: Recording, low: Decimated, canceller: Canceller, trust: Array) -> None:
        self._recording, self._low, self._canceller, self._trust = recording, low, canceller, trust
        self._margin = canceller.reach + low.reach
        self.block = low.factor * max(VALUES // low.channels, 2 * self._margin)
        self.stems, self.power = [Stem(channel=k) for k in range(low.channels)], np.eye(low.channels)

    def renderer(self, pickup: Array) -> Render:
        gains = np.einsum("kok->ko", pickup).astype(np.float32)[..., None]
        return lambda start, stop: self._talkers(start, stop)[:, None] * gains

    def _talkers(self, start: int, stop: int) -> Array:
        """Only the change is worked out at the lower rate, so the top of the band passes untouched."""
        low = self._low
        tracks = low.window(start // low.factor - self._margin, stop // low.factor + self._margin)
        change = self._canceller(tracks).minus(tracks)
        change.audio *= self._trust[:, None]
        talkers = self._recording.window(start, stop).audio
        talkers += low.raised(change, start, stop)
        return talkers
