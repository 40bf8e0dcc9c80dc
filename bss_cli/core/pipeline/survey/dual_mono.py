"""Channels that are copies of one signal. A recorder with one mic often saves it on both channels of a stereo file."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile, spans
from bss_cli.core.signal.delays import phase_lean
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.moments import moments
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section

SAME = 1e-6  # the share of a channel's power that is left once a copy of another is taken out
CODING_NOISE = 1e-2  # the same after a lossy codec
MAX_CODING_NOISE = 0.06  # the same in any quarter of a second
AUDIBLE = 1e-3  # the power of such a stretch, over that of a loud one
MAX_LEAN = 3e-4


def is_copy(recording: Recording, covariance: Array, j: int, k: int) -> bool:
    """Whether channel k is channel j at some gain, to within what quantising or coding both would leave."""
    gain = covariance[k, j] / covariance[j, j]
    left = covariance[k, k] - gain * covariance[k, j]
    quantisation = min(recording.resolution**2 * (1 + gain**2) / 2, 0.1 * covariance[k, k])
    if left <= max(max(SAME, recording.relative_noise) * covariance[k, k], quantisation):
        return True
    if not recording.lossy or left > CODING_NOISE * covariance[k, k]:
        return False
    return _only_coding_noise(Section(recording, 0, recording.samples, [j, k]), gain)


def without_copies(track: Recording) -> Recording:
    """The loudest channel alone if the others are copies of it or silent, or else the track as it is."""
    if track.channels == 1:
        return track
    covariance = moments(track)[1]
    power = np.diag(covariance)
    loudest = int(power.argmax())
    silent = power <= max(SAME * power[loudest], track.resolution**2 / 2)
    if all(k == loudest or silent[k] or is_copy(track, covariance, loudest, k) for k in range(track.channels)):
        return Section(track, 0, track.samples, [loudest])
    return track


def _only_coding_noise(pair: Recording, gain: float) -> bool:
    """Mics close together differ as little, but by a delay. So does a faint second source, but not all the time."""
    excerpt = Passages(pair).excerpt(24)
    stretches = [excerpt.read(*span) for span in spans(excerpt.samples, max(excerpt.rate // 4, 1))]
    power, left = np.array([[np.var(x[1]), np.var(x[1] - gain * x[0])] for x in stretches]).T
    audible = power > AUDIBLE * percentile(power, 90)
    return bool(np.all(left[audible] < MAX_CODING_NOISE * power[audible])) and phase_lean(excerpt) < MAX_LEAN
