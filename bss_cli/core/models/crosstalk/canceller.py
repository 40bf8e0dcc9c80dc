"""The stages that take the bleed out of a window of tracks, once their filters are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models.crosstalk.demixing import cancel_locally
from bss_cli.core.models.crosstalk.feeds import EchoCanceller
from bss_cli.core.models.crosstalk.gate import Gate
from bss_cli.core.signal.levels import live_cells
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.stft import Stft

LOCAL_MS = 768  # the frame of the filter that follows movement
MUTE_CELL = 128  # samples
LOCAL_REACH = 10  # frames that it looks to each side


def without_feeds(tracks: Window, feeds: Sequence[EchoCanceller]) -> Window:
    for cancel in feeds:
        tracks = cancel(tracks)
    return tracks


@dataclass(frozen=True)
class Canceller:
    feeds: Sequence[EchoCanceller]
    stft: Stft
    demixing: Array  # (bins, talkers, mics): gives each talker as their own mic hears them
    others: Array  # (bins, mics, talkers): takes that to the other mics
    gate: Gate
    trust: Array  # (mics,): how much to keep of what the talkers' filters change
    rate: int

    @property
    def local(self) -> Stft:
        return Stft.lasting(LOCAL_MS, self.rate)

    @property
    def reach(self) -> int:
        """The samples to either side that one sample of the result depends on."""
        echoes = sum(feed.stft.size for feed in self.feeds)
        return echoes + 2 * (self.stft.size + self.gate.reach) + self.local.size + LOCAL_REACH * self.local.hop

    def __call__(self, tracks: Window) -> Window:
        """A track stays silent while it is muted, or it would get the others' bleed with its sign turned."""
        edges = np.arange(-(tracks.start % MUTE_CELL), tracks.audio.shape[1], MUTE_CELL).clip(0)
        live = np.repeat(live_cells(tracks.audio, edges), np.diff(edges, append=tracks.audio.shape[1]), 1)
        mics = without_feeds(tracks, self.feeds)
        stems = self.gate(self._follow_movement(*self._subtract_others(mics, live)))
        for k in np.flatnonzero(self.trust < 1):
            stems.audio[k] += (1 - self.trust[k]) * (mics.audio[k] - stems.audio[k])
        np.copyto(stems.audio, tracks.audio, where=~live)
        return stems

    def _subtract_others(self, tracks: Window, live: Array) -> tuple[Window, Window]:
        """The tracks less the other talkers, and the first estimates of the talkers that this goes by."""
        x = self.stft.spectra(tracks)
        talkers = self.stft.restore(transformed(self.demixing, x.copy()), tracks)
        talkers.audio *= live
        talkers = self.gate(talkers)
        x -= transformed(self.others, self.stft.spectra(talkers))
        cancelled = self.stft.restore(x, tracks)
        cancelled.audio *= live
        return cancelled, talkers

    def _follow_movement(self, tracks: Window, talkers: Window) -> Window:
        """The tracks less what leaks as talkers move."""
        local = self.local
        y = local.spectra(tracks)
        cancel_locally(y, local.spectra(talkers), LOCAL_REACH, self.gate.leak_at(local, len(y)))
        return local.restore(y, tracks)
