"""The stages that take the bleed out of a window of tracks, once their filters are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, runs
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models import convnet
from bss_cli.core.models.crosstalk.demixing import cancel_locally
from bss_cli.core.models.crosstalk.feeds import EchoCanceller
from bss_cli.core.models.crosstalk.gate import Gate
from bss_cli.core.models.crosstalk.selector import Estimates, Selector
from bss_cli.core.signal.levels import live_cells
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.stft import Stft

LOCAL_MS = 768  # the frame of the filter that follows movement
LOCAL_HZ = 3000  # above this, a path changes too fast to follow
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
    selector: Selector
    rate: int

    @property
    def local(self) -> Stft:
        return Stft.lasting(LOCAL_MS, self.rate)

    @property
    def reach(self) -> int:
        """The samples to either side that one sample of the result depends on."""
        echoes, chosen = sum(feed.stft.size for feed in self.feeds), convnet.REACH * self.gate.stft.hop
        return echoes + 2 * (self.stft.size + self.gate.reach) + self.local.size + LOCAL_REACH * self.local.hop + chosen

    def __call__(self, tracks: Window) -> Window:
        """A track stays silent while it is muted, or it would get the others' bleed with its sign turned."""
        stems = self.gate.stft.restore(self.selector(self.estimates(tracks)), tracks)
        for channel, span in _muted(tracks):
            stems.audio[channel, span] = tracks.audio[channel, span]
        return stems

    def estimates(self, tracks: Window) -> Estimates:
        muted, short = _muted(tracks), self.gate.stft

        def unless_muted(audio: Window) -> Window:
            for channel, span in muted:
                audio.audio[channel, span] = 0
            return audio

        tracks = without_feeds(tracks, self.feeds)
        x = self.stft.spectra(tracks)
        first = short.spectra(unless_muted(self.stft.restore(transformed(self.demixing, x.copy()), tracks)))
        gated, echoing, leaked = self.gate(first)
        talkers = short.restore(gated, tracks)
        del gated
        x -= transformed(self.others, self.stft.spectra(talkers))
        second = unless_muted(self.stft.restore(x, tracks))
        del x
        second = self._follow_movement(second, talkers)
        return Estimates(short.spectra(tracks), first, short.spectra(second), echoing, leaked)

    def _follow_movement(self, tracks: Window, talkers: Window) -> Window:
        """The tracks less what leaks as talkers move."""
        local, bins = self.local, self.local.bin_at(LOCAL_HZ, self.rate)
        y = local.spectra(tracks)
        cancel_locally(y[:bins], local.spectra(talkers, bins), LOCAL_REACH, self.gate.leak_at(local, bins))
        return local.restore(y, tracks)


def _muted(tracks: Window) -> list[tuple[int, slice]]:
    """Each channel that is, with a range of samples."""
    samples = tracks.audio.shape[1]
    edges = np.append(np.arange(-(tracks.start % MUTE_CELL), samples, MUTE_CELL).clip(0), samples)
    live = live_cells(tracks.audio, edges[:-1])
    return [(channel, slice(*run)) for channel, row in enumerate(live) for run in edges[runs(~row)].tolist()]
