"""The layers that the speech model and `bleed`'s selector share: convolutions across bands and frames, in numpy.

Values are `(frames, BANDS, channels)`. `scripts/convnet.py` has the same layers in torch, for training.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans

Weights = dict[str, Array]

WEIGHTS = "weights.npz"
REGIONS = (0, 32), (32, 96), (96, 224), (224, 512)  # of the bins of 64 ms frames, up to 8 kHz
PER_REGION = 16  # bands
BANDS = PER_REGION * len(REGIONS)
DILATIONS = (1, 1), (2, 3), (4, 8), (1, 1)  # across bands and across frames, per block
MIXED = 0, 2  # the blocks after which every band sees every other
REACH = sum(frames for _, frames in DILATIONS)  # the frames to each side that an output depends on
TILE = 1 << 17  # values that go through a layer at a time, so that they stay in the cache


@cache
def shipped_weights(package: str) -> Weights:
    with (files(package) / WEIGHTS).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def blocks(h: Array, w: Weights) -> Array:
    """The residual blocks between a network's first layer and its last."""
    h, tiles = h + w["position"], [slice(*span) for span in spans(len(h), TILE // h[0].size)]
    for k, (across, along) in enumerate(DILATIONS):
        inner = np.zeros((len(h) + 2 * along, *h.shape[1:]), h.dtype)
        for tile in tiles:
            inner[along:][tile] = _relu(_across_bands(_relu(h[tile]), w[f"across{k}"], across) + w[f"bias{k}"])
        for tile in tiles:
            part = h[tile]
            for step, tap in enumerate(w[f"along{k}"].reshape(3, h.shape[2], -1)):
                part += dense(inner[step * along :][tile], tap)
            if k in MIXED:
                part += dense(_relu(w[f"mix{k}"] @ _relu(dense(part, w[f"squeeze{k}"]))), w[f"expand{k}"])
    return _relu(h)


def dense(h: Array, weights: Array) -> Array:
    return (h.reshape(-1, h.shape[-1]) @ weights).reshape(*h.shape[:-1], -1)


def _relu(h: Array) -> Array:
    return h.clip(0, np.inf)


def _across_bands(h: Array, taps: Array, dilation: int) -> Array:
    """A convolution with three `taps` `(3 * channels, channels)`, padded with zeros."""
    below, result, above = (dense(h, tap) for tap in taps.reshape(3, h.shape[2], -1))
    result[:, dilation:] += below[:, :-dilation]
    result[:, :-dilation] += above[:, dilation:]
    return result
