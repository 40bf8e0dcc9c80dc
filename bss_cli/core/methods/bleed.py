"""A close mic on each talker, with everyone audible on every track. Stem k is track k, cleaned.

A long linear filter cancels nearly all of the bleed while the talkers keep still, and a gate turns down what is left.
That gives each talker alone, so a second pass can subtract the others from the untouched track, and follow talkers who
shift in their seats. A small network then chooses among those estimates, masks and the untouched track. Feeds are
cancelled before all that, and are themselves left as they are.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, power, spans
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models.crosstalk.balance import track_balance
from bss_cli.core.models.crosstalk.canceller import Canceller, without_feeds
from bss_cli.core.models.crosstalk.demixing import (
    FILTER_HZ,
    HARMONIC_HZ,
    band_variance,
    loudest_track,
    project_back,
    regressed,
    shrunk,
    steering_sweep,
)
from bss_cli.core.models.crosstalk.feeds import Delayed, EchoCanceller, leak_lag, pieces_played
from bss_cli.core.models.crosstalk.gate import Gate, Leaks
from bss_cli.core.models.crosstalk.layout import Layout
from bss_cli.core.models.crosstalk.selector import Selector
from bss_cli.core.models.interface import Fit, Model, Problem, Render, Stem, has_settled
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.signal.decimation import Decimated
from bss_cli.core.signal.excerpt import Excerpt, Passages, Span
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.recording import Recording, Window
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import BleedOptions

FITTED_SECONDS, PIECE_SECONDS = 120, 8  # of the excerpt, and of each piece of it
MAX_FRAME_MS = 2048
FRAMES_PER_MIC = 4.5  # frame lengths of sound that a filter needs
FEED_PIECES = 6  # of each feed that the excerpt has
BROAD_HZ = 500  # to each side of a bin, one talker mostly leads
TOLERANCE = 0.1
VALUES = 1 << 22  # samples over all tracks in a block, at the lower rate


def fit(problem: Problem, options: BleedOptions) -> Fit:
    layout, top_hz = Layout(problem.tracks, problem.levels), problem.passages.excerpt(24).top_hz
    low, close = Decimated(problem.centred, top_hz), layout.leads("close")
    in_step, feeds, played = _fit_feeds(low, layout)
    tracks = without_feeds(_excerpt(problem, layout, in_step, played, low.factor), feeds)
    affordable_ms = round(1000 * tracks.seconds / (FRAMES_PER_MIC * max(len(close), 2)))
    frame_ms = options.frame_ms or float(min(affordable_ms, MAX_FRAME_MS))
    stft, short = Stft.lasting(frame_ms, low.rate), short_frames(low.rate)

    sparse = Stft(stft.size // 2, 2)  # Frames that overlap by half tell nearly as much, for fitting.
    x, cost, gains = sparse.spectra(tracks), list[float](), np.ones(len(layout.tracks), np.float32)
    demixing = np.tile(np.eye(tracks.channels, dtype=np.complex64), (stft.bins, 1, 1))
    if len(close) > 1:
        balance = track_balance(Window(tracks.audio[close], low.rate), problem.levels[layout.channels][close])
        filters, cost = _linear_filter(x[:, close], stft, low.rate, balance.gains, problem.progress, options.iterations)
        demixing[:, close[:, None], close], gains[layout.owner[close]] = filters, balance.gains
    demixing, others = project_back(demixing)
    # The other channels of close tracks, and room tracks, are cleaned of the talkers as those are now known.
    rest = np.setdiff1d(np.flatnonzero(~layout.has_role("feed")), close)
    if len(rest) and len(close):
        paths = regressed(x[:, rest], demixing[:, close] @ x, layout.leaks[rest][:, close], low.rate / stft.size)
        others[:, rest[:, None], close] = paths
        demixing[:, rest] -= paths @ demixing[:, close]

    energy = power(short.spectra(sparse.restore(transformed(demixing, x), tracks)))
    leaks = Leaks.find(energy, layout)
    selector = Selector.fit(power(short.spectra(tracks)), leaks, layout, gains[layout.owner])
    canceller = Canceller(feeds, stft, demixing, others, Gate.fit(energy, leaks, layout, low.rate), selector, low.rate)
    model = BleedModel(problem.recording, low, in_step, layout, canceller)
    return Fit(model, len(cost), not cost or has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms})


def _fit_feeds(low: Recording, layout: Layout) -> tuple[Recording, list[EchoCanceller], list[Span]]:
    """The layout's channels with each feed delayed as its leak is, a canceller per feed, and some of their sound."""
    used, mics = Delayed(low, layout.channels), np.flatnonzero(~layout.has_role("feed"))
    lags, feeds, played = np.zeros(used.channels, int), [], []
    for lead in layout.leads("feed") if len(mics) else ():
        members = layout.members[layout.owner[lead]]
        pieces = pieces_played(Delayed(used, members.tolist()))
        if (lag := leak_lag(used, lead, mics, pieces)) is None:
            continue
        lags[members] = lag
        feeds.append(EchoCanceller.fit(Delayed(low, layout.channels, lags), members, mics, pieces))
        played += pieces[:: ceil_div(len(pieces), FEED_PIECES)]
    return Delayed(low, layout.channels, lags), feeds, played


def _excerpt(problem: Problem, layout: Layout, in_step: Recording, played: list[Span], factor: int) -> Window:
    """It is chosen by the close mics, and has some of each feed too."""
    close = [layout.channels[k] for k in layout.leads("close")] or layout.channels
    passages = problem.passages if len(close) == len(problem.levels) else Passages(Delayed(problem.centred, close))
    chosen = passages.excerpt(FITTED_SECONDS, piece=PIECE_SECONDS, decimated_by=factor).ranges
    ranges = [(start // factor, ceil_div(stop, factor)) for start, stop in chosen]
    ranges += [(start, stop) for start, stop in played if not any(a < stop and start < b for a, b in ranges)]
    excerpt = Excerpt(in_step, ranges)
    return excerpt.window(0, excerpt.samples)


def _linear_filter(
    x: Array, stft: Stft, rate: int, gains: Array, progress: Progress, iterations: int
) -> tuple[Array, list[float]]:
    """The demixing matrices, and the cost by iteration."""
    near, similar, wide = (stft.bin_at(hertz, rate) for hertz in (HARMONIC_HZ, FILTER_HZ, BROAD_HZ))
    shares: Array | None
    variance, shares = loudest_track(power(x), gains, near, wide)
    y, demixing = x.copy(), np.tile(np.eye(len(gains), dtype=np.complex64), (len(x), 1, 1))
    cost: list[float] = []
    while len(cost) < iterations and not has_settled(cost, TOLERANCE):
        steering_sweep(y, demixing, variance, gains, shares)
        variance, shares = band_variance(y, near), None
        cost.append(float(np.log(variance[::near]).mean()))
        progress(1 - 0.6 ** len(cost))
    return shrunk(demixing, power(x), variance, similar), cost


class BleedModel(Model):
    large_blocks = True

    def __init__(
        self, recording: Recording, low: Decimated, in_step: Recording, layout: Layout, canceller: Canceller
    ) -> None:
        self._recording, self._low, self.in_step = recording, low, in_step
        self._layout, self.canceller, self._margin = layout, canceller, canceller.reach + low.reach
        self.block = low.factor * max(VALUES // in_step.channels, 2 * self._margin)
        self.stems = [Stem(channel=track.channels[0]) for track in layout.tracks]
        self.power = np.array([np.isin(range(low.channels), track.channels) for track in layout.tracks], float)

    def renderer(self, pickup: Array) -> Render:
        def render(start: int, stop: int) -> Array:
            stems, change = np.empty((*pickup.shape[:2], stop - start), np.float32), self._change(start, stop)
            for first, last in spans(stop - start, self._recording.piece):
                audio = self._recording.read(start + first, start + last)
                for k, (track, members) in enumerate(zip(self._layout.tracks, self._layout.members, strict=True)):
                    own = list(track.channels)
                    cleaned = audio[own] if track.role == "feed" else audio[own] + change[members, first:last]
                    stems[k, :, first:last] = np.einsum("oc,ct->ot", pickup[k][:, own], cleaned)
            return stems

        return render

    def _change(self, start: int, stop: int) -> Array:
        """Only the change is worked out at the lower rate, so the top of the band passes untouched."""
        factor = self._low.factor
        tracks = self.in_step.window(start // factor - self._margin, stop // factor + self._margin)
        return self._low.raised(self.canceller(tracks).minus(tracks), start, stop)
