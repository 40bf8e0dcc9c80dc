"""A recorder with one mic often saves it on both channels of a stereo file, or on one with the other silent."""

import numpy as np

from bss_cli.core.pipeline.prepare.section import Section
from bss_cli.core.pipeline.prepare.survey import SAME, moments
from bss_cli.core.signal.recording import Recording

CODING_NOISE = 1e-2  # power by which a lossy codec may make two copies of a signal differ


def without_copies(track: Recording) -> Recording:
    """The loudest channel alone if the others are copies of it at any gain, or else the track as it is."""
    if track.channels == 1:
        return track
    mean, products = moments(track)
    covariance = products - np.outer(mean, mean)
    *others, principal = np.linalg.eigvalsh(covariance)
    relative_noise = max(SAME, track.relative_noise, CODING_NOISE if track.lossy else 0)
    if others[-1] > max(relative_noise * principal, track.resolution**2 / 2):
        return track
    return Section(track, 0, track.samples, [int(np.argmax(np.diag(covariance)))])
