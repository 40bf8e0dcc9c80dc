"""Whether two tracks are on one clock already, judged from a few blocks."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.links import MAX_TRAVEL, biweight, bridged, weighted_quantile
from bss_cli.core.pipeline.align.signatures import BLOCK, Evidence, measure
from bss_cli.core.signal.recording import Recording

BLOCKS = 40
MAX_UNCHECKED = 10.0  # seconds at either end
MIN_SLIP = 30e-6  # over the whole length; less is harmless
MAX_SWAY = 250e-6  # the slip that talkers who shift in their seats can feign
UNCHANGED = 0.9  # the similarity of blocks that are far apart, against that of near ones, if nobody has moved
MAX_ECHO = 0.3  # the delay of a call's echo
ECHO_DB = -6  # and its gain, at most
ONE_WAY = 0.05  # the share of a track's sound that the other lacks, if that one is a feed


def quick_check(reference: Recording, track: Recording) -> Evidence | None:
    """The evidence that two low views are in step from end to end, or None if only a search can tell."""
    blocks = min(reference.samples, track.samples) // BLOCK
    crowded_at_the_ends = np.sin(np.linspace(0, np.pi / 2, BLOCKS)) ** 2 * max(blocks - 1, 0)
    chosen = range(blocks) if blocks <= BLOCKS else sorted(set(crowded_at_the_ends.round().astype(int).tolist()))
    evidence = measure(reference, track, [(block * BLOCK, [0]) for block in chosen])
    held = np.flatnonzero(bridged(evidence, evidence.changes))
    if not len(held) or held[-1] - held[0] >= len(held):
        return None
    ends = evidence.times[held[0] - 1], min(reference.seconds, track.seconds) - evidence.times[held[-1] + 1]
    if max(ends) > MAX_UNCHECKED or _drifts(evidence):
        return None
    if np.ptp(_extremes(evidence, evidence.lags)) > 2 * MAX_TRAVEL:  # Two dropouts may have undone each other.
        return None
    return evidence if is_travel(evidence, evidence.lags) else None


def _drifts(evidence: Evidence) -> bool:
    """Whether the lag slips over the whole length by more than the talkers' movement explains."""
    spans, changes = evidence.spans, evidence.changes
    weights = evidence.weights * biweight(changes)
    drift = weighted_quantile(changes / spans, weights * spans)
    scatter = weighted_quantile(np.abs(changes - drift * spans), weights * spans)
    return bool(abs(drift) * np.ptp(evidence.times) > slip_limit(evidence, scatter))


def slip_limit(evidence: Evidence, scatter: float) -> float:
    """The least slip that counts, given the links' scatter. A few blocks tell their own scatter badly."""
    long = evidence.spans > np.ptp(evidence.times) / 2
    far, near = (weighted_quantile(evidence.similarity, evidence.weights * links, 0.8) for links in (long, ~long))
    least = MIN_SLIP if far > UNCHANGED * near else MAX_SWAY
    return max(least, 4 * scatter) * (1 + (4 / len(evidence.times)) ** 2)


def is_travel(evidence: Evidence, lags: Array) -> bool:
    """Whether the blocks' `lags` are no offset, but the sound's travel or a call's echo."""
    least, most = _extremes(evidence, lags)
    if max(-least, most) > MAX_ECHO:
        return False
    if least < MAX_TRAVEL and most > -MAX_TRAVEL:
        return True
    # An echo runs one way. The track that lags has a talker whom the other never hears, or else only a faint copy.
    if evidence.unshared[int(most > 0)] > ONE_WAY:
        return True
    gains = np.sign(most) * np.array([evidence.gains, evidence.gains - evidence.balance])
    return weighted_quantile(gains.min(0), np.abs(evidence.peaks) + 1, 0.85) < ECHO_DB


def _extremes(evidence: Evidence, lags: Array) -> list[float]:
    return [weighted_quantile(lags, np.abs(evidence.peaks) + 1, share) for share in (0.05, 0.95)]
