"""Which track is loudest at each moment, whatever gain each was recorded with."""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines, percentile, power
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_frames, ringing
from bss_cli.core.signal.stft import Stft

BAND_HZ = 100, 1000  # a head or a mic's body casts little shadow here, so a level says how near the talker is
TOP_HZ, BANDS = 4000, 31  # of the coarse spectrograms that tracks are compared by
MIN_FRAMES = 4  # a quarter of a second in all, so that one word counts and a bump on a mic does not
EXTREME = 0.005  # or this share of the frames, if that is more
ABSENT = 1e-9  # a track's power over its mean, where its recorder is off
MIN_TOGETHER = 0.25  # the share of the frames that have every track, for the rest to be left out
EVIDENT_DB = 6  # a track that leads all others by this much has a talker of its own
SELDOM = 0.1, 0.3  # the frames in which a track leads, over an equal share of them
RARELY = 0.06  # the share of the frames in which a track plainly leads
USUAL_BLEED_DB = 11  # under a talker's own track
MAX_SWING_DB, MIN_LIKENESS, WETTER = 14, 0.85, 0.4  # of a track that only follows the others


class Balance(NamedTuple):
    gains: Array  # (tracks,): factors on the power that level the tracks
    silent: Array  # (tracks,): whether a track holds nothing but the others' bleed


class Levels:
    """The tracks' levels in dB at the `loud` points of `energy`, which is `(bands, tracks, frames)`."""

    def __init__(self, energy: Array, loud: Array) -> None:
        # A recorder that has not started yet, or has stopped, says nothing of who is near it.
        running = (energy.sum(0) > ABSENT * energy.sum(0).mean(1, keepdims=True)).all(0)
        if running.mean() > MIN_TOGETHER and (loud & running).any():
            loud = loud & running
        # A far mic hears an echo die more slowly, so in a pause it would seem to lead unless that echo counts.
        self.own, self.echoing = (10 * np.log10(each.swapaxes(0, 1)[:, loud]) for each in (energy, ringing(energy)))

    def middles(self) -> Array:
        """`(tracks, tracks)`: the gain on the first track that centres the swing of its level against the second."""
        swing = np.array([_extreme(row - self.echoing) for row in self.own])
        return (swing.T - swing) / 2

    def lead(self, k: int, gains: Array, among: Array) -> Array:
        """Of track k over the loudest other one `among` some, in each frame."""
        others = among & (np.arange(len(gains)) != k)
        return self.own[k] + gains[k] - (self.echoing + gains[:, None])[others].max(0)

    def best_leads(self, gains: Array) -> Array:
        return np.array([_extreme(self.lead(k, gains, np.ones(len(gains), bool))) for k in range(len(gains))])


def track_balance(recording: Recording, levels: Array) -> Balance:
    """For tracks at unit variance, whose RMS as recorded was `levels`."""
    stft = Stft.lasting(64, recording.rate, overlap=1)
    low, high, top = (stft.bin_at(hertz, recording.rate) for hertz in (*BAND_HZ, TOP_HZ))
    energy, low = power(stft.analyse(recording, bins=top)), min(low, high - 1)
    bass = across_frames(energy[low:high].sum(0, keepdims=True), 0.15) + TINY
    loudness = (bass / bass.mean(2, keepdims=True)).max(1)
    frames = Levels(bass, loudness >= 0.1 * percentile(loudness, 75))
    gains = _levelling_gains(frames, 20 * np.log10(levels))

    bands = np.add.reduceat(energy, np.linspace(low, top, BANDS, endpoint=False, dtype=int)) + TINY
    usual = bands.mean(2, keepdims=True)
    bands /= usual
    dryness = np.minimum(np.diff(10 * np.log10(bands + 1e-3), prepend=-30), 0).std((0, 2))  # how steeply a track falls
    talking = np.ones(len(gains), bool)
    for k in np.argsort(dryness)[:-1]:  # Where two tracks hold one talker, the drier is theirs.
        talking[k] = False
        follows = _likeness(bands[:, k], bands[:, talking].sum(1), usual[:, k]) > MIN_LIKENESS
        if not (follows and dryness[k] < dryness[talking].max() - WETTER):
            talking[k] = True
            continue
        lead, rest = frames.lead(k, gains, talking), (frames.own + gains[:, None])[talking].max(0) - gains[k]
        talking[k] = _extreme(lead) + _extreme(rest - frames.echoing[k]) > MAX_SWING_DB
        if not talking[k]:
            gains[k] -= max(_extreme(lead) + EVIDENT_DB, 0)
        elif np.mean(lead > EVIDENT_DB) < RARELY:  # the track is mostly bleed, and that is what to level it by
            gains[k] -= max(percentile(frames.own[k] - rest, 50) + USUAL_BLEED_DB, 0)
    return Balance((10 ** ((gains - gains.mean()) / 10)).astype(np.float32), ~talking)


def _levelling_gains(frames: Levels, recorded: Array) -> Array:
    """In dB. Between two mics the level difference swings from one talker to the other, and its middle is their gain.

    A track that never plainly leads has no such swing, so it keeps the gain that it was recorded with.
    """
    middles, gains = frames.middles(), recorded.copy()
    leads = frames.best_leads(middles.mean(1))
    if (evident := leads >= EVIDENT_DB).any():
        measured = middles[np.ix_(evident, evident)].mean(1)
        measured += np.mean(gains[evident] - measured)
        # Someone who seldom speaks may never be alone, so their swing falls short and its middle is off.
        turns = np.bincount((frames.own[evident] + measured[:, None]).argmax(0), minlength=len(measured))
        slack = (leads[evident] - EVIDENT_DB / 2) / 2 * np.interp(turns.min() / turns.mean(), SELDOM, (1, 0))
        gains[evident] = np.clip(gains[evident], measured - slack, measured + slack)
    return gains


def _likeness(a: Array, b: Array, weights: Array) -> float:
    """The correlation of two spectrograms in dB, in which each band counts by its weight."""
    logs = np.log(np.array([a, b]) + 1e-3)
    return float(cosines((logs - logs.mean(2, keepdims=True)) * np.sqrt(weights))[0, 1])


def _extreme(values: Array) -> Array:
    return percentile(values, 100 * (1 - min(max(MIN_FRAMES / values.shape[-1], EXTREME), 0.1)))
