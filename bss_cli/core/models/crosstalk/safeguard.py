"""Checks on the outcome of cancelling, so that no track comes back worse than it went in."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power
from bss_cli.core.models.crosstalk.balance import Balance
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.stft import Stft

FRAME_MS, TOP_HZ = 64, 4000
LEADING = 2  # a track's power over that of every other, where its talker is surely speaking
LOUD = 0.01  # a frame's power over that of a loud one, under which it is a pause
MIN_KEPT = 0.3  # the share of a track's power at those times
FAINT = 0.03  # the power of the change to a track, over the track's
BRIEF_SECONDS, BRIEF_SHARE = 6, 0.15  # the time in which other tracks lead
CAUTIOUS = 1 / 3  # this much of a change helps, even if four fifths of its power are error


def trusted_share(tracks: Window, cancelled: Window, balance: Balance) -> Array:
    """`(tracks,)`, from 0 to 1: how much of the change to each track to keep.

    A track that lost its own talker keeps none of it. A track with only a few faint words of bleed keeps a part,
    since a filter that is learnt from so little is largely estimation noise.
    """
    stft = Stft.lasting(FRAME_MS, tracks.rate, overlap=1)
    x, y = (stft.analyse(each, bins=stft.bin_at(TOP_HZ, tracks.rate))[1:] for each in (tracks, cancelled))
    before, after, change = (power(each).sum(0) for each in (x, y, x - y))

    levelled = before * balance.gains[:, None]
    leading = (levelled > LEADING * np.sort(levelled, 0)[-2]) & ~balance.silent[:, None]
    lost = np.sum(after * leading, 1) < MIN_KEPT * np.sum(before * leading, 1)

    loud = levelled.max(0) > LOUD * percentile(levelled.max(0), 90)
    others = np.sum(leading & loud) - np.sum(leading & loud, 1)
    brief = others < min(BRIEF_SECONDS * tracks.rate / stft.hop, BRIEF_SHARE * loud.sum())
    faint = change.sum(1) < FAINT * before.sum(1) + TINY
    return np.select([lost, brief & faint], [0, CAUTIOUS], 1).astype(np.float32)
