"""Where a mic has failed: it no longer hears the sound that the others do, although it does at other times.

A noise gate, a feed and a source that is panned hard also fall silent while others sound. But they do so according to
who is speaking, and at every turn. A failure has nothing to do with either.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import TINY, Array, percentile, runs, spread
from bss_cli.core.pipeline.align.mishaps.envelopes import ALIKE_DB, FRAME_RATE, Envelopes
from bss_cli.core.pipeline.align.views import HIGH_HZ
from bss_cli.core.signal.absence import MIN_ABSENCE, Absence
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import dilated
from bss_cli.core.signal.stft import Stft

MIN_FRAMES = round(MIN_ABSENCE * FRAME_RATE) - 1  # that lie wholly in so short an absence
AT_FLOOR = 3 * FRAME_RATE  # frames that a mic must miss if its noise floor has not changed
MARGIN_DB = 6  # by which a level must differ from what was due
AT_RANDOM = 0.6  # the chance that the mic works while another is loud, over its chance at any time
MIN_UNBROKEN = 12  # seconds that a mic works for each failure; a gate closes after every turn
PAUSES = 5  # percent of the frames
FEW = 2  # failures, which may by chance hold most of the pauses
FOLLOWED, FOLLOWS, STRAYS = 32, 0.8, 0.4  # frames over which levels are correlated, and what is high and low for that
EDGE = 2  # frames on each side of a failure, which may hold its pop
CLEAR, MIN_AGREEMENT = 4, 0.02  # for an agreement to count: in deviations, and beyond that of unrelated harmonics
LEFT = 0.4  # the share of its usual agreement that a failed mic may keep
SAMPLED = 16  # seconds whose waveforms are compared


def failures(recording: Recording, envelopes: Envelopes, recorded: Array) -> Iterator[Absence]:
    """`recorded` is `(channels, frames)`: whether a recorder was running."""
    strays = _strays(envelopes.levels)
    for channel in range(recording.channels):
        failed = _failed(_Mic(recording, envelopes, channel), recorded[channel], strays[channel])
        for start, stop in runs(failed).tolist():
            end = stop * envelopes.seconds if stop < len(failed) else recording.seconds
            is_silent = np.mean(envelopes.powers[channel, start:stop] == 0) > 0.5
            yield Absence(channel, start * envelopes.seconds, end, "silent" if is_silent else "noise")


def _failed(mic: "_Mic", recorded: Array, stray: Array) -> Array:
    """Flags are by frame."""
    deaf, none = mic.deaf(recorded), np.zeros_like(recorded)
    explained, stray = dilated((deaf | mic.zero | ~recorded)[None], 2 * FOLLOWED)[0], stray & recorded
    for start, stop in runs(stray):
        stray[start:stop] = not explained[start:stop].all()
    working = recorded & ~deaf & ~stray
    mic.keep_witnesses(deaf | stray)
    if not (mic.others and working.any()):
        return none
    # A close mic that goes its own way may have a talker of its own, but a mic in a room has none.
    in_a_room = mic.is_like_another(~dilated((~working | mic.silent)[None], EDGE)[0])
    off = deaf | stray if in_a_room else deaf
    count = len(runs(off | mic.silent & recorded))
    is_rare = working.sum() >= MIN_UNBROKEN * FRAME_RATE * count
    if not (off.any() and (in_a_room or is_rare) and mic.is_at_random(off, recorded, in_pauses=count > FEW)):
        return none
    usual, doubt = mic.agreement(working)
    if usual.max() < max(CLEAR * doubt, MIN_AGREEMENT):  # It never hears what the others do.
        return none
    failed = dilated((mic.zero & off | mic.silent & in_a_room)[None], 1)[0] & recorded
    for start, stop in runs(off).tolist():
        if mic.zero[start:stop].sum() < (stop - start) / 2 - EDGE:
            inner, margin = none.copy(), min(FRAME_RATE, (stop - start) // 4)
            inner[start + margin : stop - margin] = True
            left, doubt = mic.agreement(inner)
            failed[start:stop] = left.max() + doubt < LEFT * usual.max()
    return failed


def _strays(levels: Array) -> Array:
    """`(channels, frames)`: where two mics rise and fall together and another does not, as when that crackles."""
    strays, hop = np.zeros(levels.shape, bool), FOLLOWED // 2
    if len(levels) < 3:
        return strays
    windows = sliding_window_view(np.diff(levels), FOLLOWED, 1)[:, ::hop].swapaxes(0, 1)
    windows = windows / (np.linalg.norm(windows, axis=2, keepdims=True) + TINY)
    best = np.max(windows @ windows.swapaxes(1, 2), 2, initial=0, where=~np.eye(len(levels), dtype=bool)).T
    for row, odd, fine in zip(strays, (best < STRAYS) & (best.max(0) > FOLLOWS), best > FOLLOWS, strict=True):
        for start, stop in runs(~fine):
            row[start * hop : (stop - 1) * hop + FOLLOWED + hop] |= odd[start:stop].sum() > 1
    return strays


class _Mic:
    """One channel beside the others. Flags are by frame."""

    def __init__(self, recording: Recording, envelopes: Envelopes, channel: int) -> None:
        self._recording, self._envelopes, self._channel = recording, envelopes, channel
        self.others = envelopes.partners(channel)
        self._levels, self.steady = envelopes.levels[channel], envelopes.steady[channel]
        self._sounding = envelopes.powers[[channel, *self.others]].any(0)
        self.zero = envelopes.powers[channel] == 0
        self.silent = self.zero & self._sounding  # by itself, and not together with all that hear the same

    def deaf(self, recorded: Array) -> Array:
        """The runs of silence or steady noise in which it misses a sound that it should hear, or drowns it."""
        deaf, varying, due = np.zeros_like(recorded), recorded & ~self.steady, np.full(len(recorded), -np.inf)
        if not (varying.any() and self.steady.any()):
            return deaf
        for k in self.others:
            levels, loud = self._envelopes.levels[k], self._envelopes.loud[k]
            if (known := loud & varying).any():
                least = levels + percentile((self._levels - levels)[known], 10)
                due = np.maximum(due, np.where(loud, least, -np.inf))
        usual = percentile(self._levels[varying], 50)
        floors = percentile(self._levels[varying], 2) - MARGIN_DB, percentile(self._levels[varying], 10) + MARGIN_DB
        for start, stop in runs(self.steady & recorded):
            own, heard = self._levels[start:stop], np.isfinite(due[start:stop])
            if heard.sum() >= MIN_FRAMES:
                level = percentile(own[heard], 50)
                held = np.abs(own - level) < MARGIN_DB / 2
                missed = held & heard & ((due[start:stop] > level + MARGIN_DB) | (level > floors[1]))
                needed = AT_FLOOR if floors[0] < level < max(floors[1], usual) else MIN_FRAMES
                first, last = start + np.flatnonzero(held)[[0, -1]]
                deaf[max(first - EDGE, 0) : last + 1 + EDGE] |= missed.sum() >= needed
        return deaf & recorded

    def keep_witnesses(self, off: Array) -> None:
        """From now on, only those of the others count that heard something while it was `off`."""
        self.others = [k for k in self.others if self._envelopes.loud[k, off].sum() >= MIN_FRAMES]

    def is_like_another(self, frames: Array) -> bool:
        envelopes = self._envelopes
        ranges = (envelopes.balance_range(self._channel, k, frames & ~envelopes.steady[k]) for k in self.others)
        return any(each < ALIKE_DB for each in ranges)

    def is_at_random(self, off: Array, recorded: Array, *, in_pauses: bool) -> bool:
        """Whether it works as often while each of the others is loud, and if so asked in pauses, as it does overall."""
        states = self._envelopes.loud[self.others] & recorded
        works = recorded & ~off & (np.abs(self._levels - percentile(self._levels[off], 50)) > MARGIN_DB / 2)
        share = np.mean(~off[recorded])
        if in_pauses:
            loudest, judged = self._envelopes.levels[self.others].max(0), recorded & self._sounding
            if works[judged & (loudest <= percentile(loudest[judged], PAUSES))].mean() < AT_RANDOM * share:
                return False
        return bool(np.all((states & ~off).sum(1) >= AT_RANDOM * share * states.sum(1) - FRAME_RATE / 2))

    def agreement(self, frames: Array) -> tuple[Array, float]:
        """With each other channel while one is loud, and the deviation of that by chance.

        If two channels share a sound, the phase between them tends to stay the same from one frame to the next.
        """
        stft = Stft(round(self._envelopes.seconds * self._recording.rate), overlap=1)
        heard = frames & dilated(self._envelopes.loud[self.others].max(0, keepdims=True), 2)[0]
        pieces = [(k, min(k + FRAME_RATE, stop)) for start, stop in runs(heard) for k in range(start, stop, FRAME_RATE)]
        total, count = np.zeros(len(self.others)), 0
        for start, stop in spread(np.array(pieces), SAMPLED).tolist():
            x = stft.analyse(self._recording, range(start, stop), stft.bin_at(HIGH_HZ, self._recording.rate))
            cross = x[:, self.others] * x[:, [self._channel]].conj()
            cross = cross / (np.abs(cross) + np.finfo(np.float32).tiny)
            total += (cross[..., 1:] * cross[..., :-1].conj()).real.sum((0, 2))
            count += len(x) * (stop - start - 1)
        return total / max(count, 1), max(count, 1) ** -0.5
