"""A close mic on each talker, with everyone audible on every track. Stem k is talker k on mic k.

A long linear filter cancels nearly all of the bleed while the talkers keep still, and a gate turns down what is left.
That gives each talker alone, so a second pass can subtract the others from the untouched track: it leaves a lone
talker as recorded, and follows talkers who shift in their seats.
"""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models.crosstalk.balance import track_balance
from bss_cli.core.models.crosstalk.demixing import cancel_locally, shrunk, steer
from bss_cli.core.models.crosstalk.gate import Gate
from bss_cli.core.models.interface import Fit, Model, Problem, Render, has_settled
from bss_cli.core.signal.decimation import Decimated
from bss_cli.core.signal.recording import Recording, Window
from bss_cli.core.signal.smoothing import band_mean
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import BleedOptions

LONGEST_MS = 2048
FRAMES_A_MIC = 4.5  # frame lengths of sound that a filter needs, for each mic
LOCAL_MS = 768  # the frame of the filter that follows movement
LOCAL_REACH = 10  # frames that it looks to each side
BAND_HZ = 25  # to each side of a bin; narrow enough to keep harmonics apart
FILTER_HZ = 300  # to each side of a bin, a leak is about as strong
TOLERANCE = 0.1
VALUES = 1 << 22  # samples over all tracks in a block, at the lower rate


def fit(problem: Problem, options: BleedOptions) -> Fit:
    top_hz = problem.passages.excerpt(24).top_hz
    low = Decimated(problem.centred, top_hz)
    heard = Decimated(problem.passages.excerpt(120, piece=8, decimated_by=low.factor), top_hz)
    frame_ms = options.frame_ms or float(min(round(1000 * heard.seconds / (FRAMES_A_MIC * low.channels)), LONGEST_MS))
    stft = Stft.lasting(frame_ms, low.rate)
    tracks = heard.window(0, heard.samples)
    x = stft.spectra(tracks)
    y, demixing = x.copy(), np.tile(np.eye(low.channels, dtype=np.complex64), (len(x), 1, 1))
    gains, half = track_balance(tracks)[0].astype(np.float32), stft.bin_at(BAND_HZ, low.rate)
    variance, cost = _loudest_mic(power(x), gains, half), list[float]()
    while len(cost) < options.iterations and not has_settled(cost, TOLERANCE):
        steer(y, demixing, variance, gains, first=not cost)
        variance = _band_variance(y, half)
        cost.append(float(np.log(variance).mean()))
        problem.progress(1 - 0.6 ** len(cost))

    demixing = shrunk(demixing, power(x), variance, stft.bin_at(FILTER_HZ, low.rate))
    mixing = np.linalg.inv(demixing)
    own = np.einsum("fkk->fk", mixing)[..., None]
    others = mixing / own.swapaxes(1, 2) * (1 - np.eye(low.channels, dtype=np.float32))
    demixing *= own
    filters = _Filters(stft, demixing, others, Gate.fit(stft.restore(np.matmul(demixing, x, out=y), tracks)))
    model = _Model(problem.centred, low, filters)
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms})


def _loudest_mic(heard: Array, gains: Array, half: int) -> Array:
    """Variances to start from: each point's power goes mostly to the track that is loudest around it."""
    levelled = band_mean(heard, half) * gains[:, None]
    lead = levelled / (levelled.max(1, keepdims=True) + 1e-20)
    lead *= lead * lead
    variance = (lead / (lead.sum(1, keepdims=True) + 1e-20) + 0.01) * levelled.sum(1, keepdims=True) / gains[:, None]
    return variance + 1e-3 * variance.mean(2, keepdims=True) + 1e-12


def _band_variance(y: Array, half: int) -> Array:
    """Each bin keeps its own mean power, and takes its course over time from the bins around it."""
    heard = power(y)
    mean = heard.mean(2, keepdims=True) + 1e-12
    return (band_mean(heard / mean, half) + 1e-3) * mean


@dataclass(frozen=True)
class _Filters:
    stft: Stft
    demixing: Array  # (bins, talkers, mics): gives each talker as their own mic hears them
    others: Array  # (bins, mics, talkers): takes that to the other mics
    gate: Gate


class _Model(Model):
    def __init__(self, recording: Recording, low: Decimated, filters: _Filters) -> None:
        self._recording, self._low, self._filters = recording, low, filters
        self._local = Stft.lasting(LOCAL_MS, low.rate)
        # All that a sample of a stem depends on, so that the range asked for changes nothing.
        reach = 2 * (filters.stft.size + filters.gate.reach) + self._local.size + LOCAL_REACH * self._local.hop
        self._margin = reach + low.reach
        self.block = low.factor * max(VALUES // low.channels, 2 * self._margin)
        self.power = np.eye(low.channels)

    def renderer(self, pickup: Array) -> Render:
        gains = np.einsum("kok->ko", pickup).astype(np.float32)[..., None]
        return lambda start, stop: self._talkers(start, stop)[:, None] * gains

    def _talkers(self, start: int, stop: int) -> Array:
        low = self._low
        tracks = low.window(start // low.factor - self._margin, stop // low.factor + self._margin)
        change = self._filters.gate(self._followed(*self._cancelled(tracks))).minus(tracks)
        raised, talkers = low.raised(change, start, stop), self._recording.window(start, stop).audio
        talkers += raised
        return talkers

    def _cancelled(self, tracks: Window) -> tuple[Window, Window]:
        """The tracks less the other talkers, and the first estimates of the talkers that this goes by."""
        stft, filters = self._filters.stft, self._filters
        x = stft.spectra(tracks)
        talkers = filters.gate(stft.restore(filters.demixing @ x, tracks))
        x -= transformed(filters.others, stft.spectra(talkers))
        return stft.restore(x, tracks), talkers

    def _followed(self, tracks: Window, talkers: Window) -> Window:
        """The tracks less what leaks as talkers move."""
        local, gate = self._local, self._filters.gate
        y = local.spectra(tracks)
        cancel_locally(y, local.spectra(talkers), LOCAL_REACH, gate.leak_at(local, len(y)))
        return local.restore(y, tracks)
