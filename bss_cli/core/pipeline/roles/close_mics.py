"""Whether each track is a close mic on a source of its own."""

from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import TINY, percentile, power
from bss_cli.core.models.crosstalk.balance import Levels, track_balance
from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.delays import mic_spacing
from bss_cli.core.signal.smoothing import across_frames
from bss_cli.core.signal.stft import Stft

MAX_COMPACTNESS = 0.25
MIN_LEAD_DB = 7.7  # mics on a table lead each other by up to 7 dB, and close mics by 9 dB or more
SHADOW_DB = 10  # at a compactness of 1: on mics near each other, a lead may be the shadow of a head
BAND_EDGES_HZ = range(100, 4000, 375)


def tracks_with_no_talker(problem: Problem) -> list[int]:
    """The close mics of people who never speak. There are none if the mics are not close."""
    excerpt = problem.passages.excerpt(24)
    if not are_close_mics(problem, mic_spacing(excerpt).compactness):
        return []
    return np.flatnonzero(track_balance(excerpt, problem.levels).silent).tolist()


def are_close_mics(problem: Problem, compactness: float) -> bool:
    """They stand apart, and each at times leads all the others, unless its talker never speaks.

    Leads are measured in bands, since an instrument in a band that never pauses leads only in its own range.
    """
    if compactness > MAX_COMPACTNESS:
        return False
    excerpt = problem.passages.excerpt(24)
    talking = ~track_balance(excerpt, problem.levels).silent
    if talking.sum() == 1:
        return True
    stft = Stft.lasting(64, excerpt.rate, overlap=1)
    edges = [stft.bin_at(hertz, excerpt.rate) for hertz in BAND_EDGES_HZ]
    energy = power(stft.analyse(excerpt, bins=edges[-1]))[:, talking]
    bands = across_frames(np.array([energy[low:high].sum(0) for low, high in pairwise(edges)]), 0.15) + TINY
    levels = Levels(bands, (bands / percentile(bands, 95)[..., None]).max(1) > 0.1)
    return bool(levels.best_leads(levels.middles().mean(1)).min() >= MIN_LEAD_DB + SHADOW_DB * compactness)
