"""The layers that the speech model and `bleed`'s selector share: convolutions across bands and frames, in numpy.

Values are `(frames, BANDS, channels)`. `scripts/convnet.py` has the same layers in torch, for training.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from bss_cli.core.kernels.arrays import Array

Weights = dict[str, Array]

WEIGHTS = "weights.npz"
REGIONS = (0, 32), (32, 96), (96, 224), (224, 512)  # of the bins of 64 ms frames, up to 8 kHz
PER_REGION = 16  # bands
BANDS = PER_REGION * len(REGIONS)
DILATIONS = (1, 1), (2, 3), (4, 8), (1, 1)  # across bands and across frames, per block
MIXED = 0, 2  # the blocks after which every band sees every other
REACH = sum(frames for _, frames in DILATIONS)  # the frames to each side that an output depends on


@cache
def shipped_weights(package: str) -> Weights:
    with (files(package) / WEIGHTS).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def blocks(h: Array, w: Weights) -> Array:
    """The residual blocks between a network's first layer and its last."""
    h = h + w["position"]
    for k, (across, along) in enumerate(DILATIONS):
        inner = _convolve(_relu(h), w[f"across{k}"], across, axis=1)
        inner += w[f"bias{k}"]
        h += _convolve(_relu(inner), w[f"along{k}"], along, axis=0)
        if k in MIXED:
            h += dense(_relu(w[f"mix{k}"] @ _relu(dense(h, w[f"squeeze{k}"]))), w[f"expand{k}"])
    return _relu(h)


def dense(h: Array, weights: Array) -> Array:
    return (h.reshape(-1, h.shape[-1]) @ weights).reshape(*h.shape[:-1], -1)


def _relu(h: Array) -> Array:
    return h.clip(0, np.inf)


def _convolve(h: Array, taps: Array, dilation: int, axis: int) -> Array:
    """Three `taps` `(3 * channels, channels)` along an axis, padded with zeros."""
    before, result, after = (dense(h, tap).swapaxes(0, axis) for tap in np.split(taps, 3))
    result[dilation:] += before[:-dilation]
    result[:-dilation] += after[dilation:]
    return result.swapaxes(0, axis)
