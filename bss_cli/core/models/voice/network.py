"""The network, in numpy: a time-delay network on band levels, whose frames are pooled by a weighted sum.

D. Snyder et al., "X-vectors: robust DNN embeddings for speaker recognition", ICASSP 2018.
"""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.models.convnet import shipped_weights
from bss_cli.core.models.tdnn import tdnn

# Narrow bands show the harmonics, and wider ones above them the formants.
CENTRES_HZ = np.append(np.linspace(62.5, 812.5, 48, endpoint=False), np.geomspace(812.5, 5800, 48))
DILATIONS = 1, 2, 1
RANGE = 1e-3  # of a band's power under the frame's mean; anything fainter is likely to be noise or echo


class Voiced(NamedTuple):
    embeddings: Array  # (frames, dimensions), each scaled by what it says of the speaker, so that they can be summed
    speech: Array  # (frames,): the log-odds that the sound is speech


def bands(energy: Array, bin_hz: float) -> Array:
    """`(frames, bands)`, from the power `(bins, frames)` on frames of 64 ms."""
    widths = np.maximum(np.gradient(CENTRES_HZ), bin_hz)[:, None]
    filters = np.maximum(1 - np.abs(np.arange(len(energy)) * bin_hz - CENTRES_HZ[:, None]) / widths, 0)
    return energy.T @ (filters * bin_hz / widths).T.astype(np.float32)


def features(levels: Array) -> Array:
    """`(..., frames, bands + 1)`: the shape of each frame's spectrum, and how its level has just changed."""
    mean = levels.mean(-1, keepdims=True) + np.float32(TINY)
    change = np.diff(np.log(mean), axis=-2, prepend=np.log(mean[..., :1, :]))
    return np.concatenate([np.log(levels / mean + RANGE) / 2 + 1.2, np.tanh(change / 2)], -1)


def listen(levels: Array, weights: dict[str, Array] | None = None) -> Voiced:
    """To the `bands` of consecutive frames."""
    out = tdnn(features(levels), weights or shipped_weights(__package__), DILATIONS)
    return Voiced(out[:, 2:] * np.logaddexp(0, out[:, 1:2]), out[:, 0])
