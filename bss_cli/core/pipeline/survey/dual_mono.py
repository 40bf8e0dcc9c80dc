"""Channels that are copies of one signal. A recorder with one mic often saves it on both channels of a stereo file."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile, spans
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.moments import moments
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section

SAME = 1e-6  # the share of a channel's power that is left once a copy of another is taken out
CODING_NOISE = 1e-2  # the same after a lossy codec, whose output may since have been saved as PCM
MAX_CODING_NOISE, MAX_PCM_NOISE = 0.06, 0.006  # the same in any quarter of a second, beside steady hiss
AUDIBLE = 1e-3  # the power of such a stretch, over that of a loud one
MAX_LASTING = 0.02, 0.06  # correlations between points: of which channel is ahead, and of which is louder
FAR_BINS = 48  # wider than the bands whose balance a codec rounds


def is_copy(recording: Recording, covariance: Array, j: int, k: int) -> bool:
    """Whether channel k is channel j at some gain, to within what quantising or coding both would leave."""
    gain = covariance[k, j] / covariance[j, j]
    left = covariance[k, k] - gain * covariance[k, j]
    quantisation = min(recording.resolution**2 * (1 + gain**2) / 2, 0.1 * covariance[k, k])
    if left <= max(max(SAME, recording.relative_noise) * covariance[k, k], quantisation):
        return True
    if left > CODING_NOISE * covariance[k, k]:
        return False
    return _only_noise(Section(recording, 0, recording.samples, [j, k]), gain)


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


def _only_noise(pair: Recording, gain: float) -> bool:
    """Whether the channels differ only by hiss or a codec's noise. Three things that matter can be as faint."""
    excerpt = Passages(pair).excerpt(24)
    # A second source is not there all the time.
    stretches = [excerpt.read(*span) for span in spans(excerpt.samples, max(excerpt.rate // 4, 1))]
    power, left = np.array([[np.var(x[1]), np.var(x[1] - gain * x[0])] for x in stretches]).T
    most = (MAX_CODING_NOISE if pair.lossy else MAX_PCM_NOISE) * power + 2 * percentile(left, 10)
    if np.any((left > most) & (power > AUDIBLE * percentile(power, 90))):
        return False
    # A delay keeps one channel ahead from frame to frame, and a pan keeps one louder at far-apart pitches too.
    points = Points.of(excerpt)
    first, second = gain * points.spectra[:, 0], points.spectra[:, 1]
    ratio = (second - first) * (second + first).conj()
    sound = points.sound
    ratio *= sound / (np.abs(ratio) + 1e-30)
    bias = sound * (ratio.real.sum(1) / (sound.sum(1) + 1e-9))[:, None]
    ahead, louder, total = ratio.imag, ratio.real - bias, np.vdot(ratio, ratio).real
    lasting = np.vdot(ahead[:, 2:], ahead[:, :-2]), np.vdot(louder[FAR_BINS:, 2:], louder[:-FAR_BINS, :-2])
    return bool(np.all(np.array(lasting) <= total * np.array(MAX_LASTING)))
