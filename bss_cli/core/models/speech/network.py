"""The network, in numpy. It folds the bins into bands, and convolves across bands and frames."""

from functools import cache
from importlib.resources import files

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.speech.features import PARTS

WEIGHTS = "weights.npz"
REGIONS = (0, 32), (32, 96), (96, 224), (224, 512)  # of bins
PER_REGION = 16  # bands
BANDS = PER_REGION * len(REGIONS)
DILATIONS = (1, 1), (2, 3), (4, 8), (1, 1)  # across bands and across frames, per block
MIXED = 0, 2  # the blocks after which every band sees every other
REACH = sum(frames for _, frames in DILATIONS)  # the frames to each side that an output depends on
OUTPUTS = len(PARTS) + 1  # a gain per part, and a gate on all of them, which can leave a point exactly as it is
GATE_BIAS, GATE_SCALE = -1, 0.6


@cache
def shipped_weights() -> dict[str, Array]:
    with (files(__package__) / WEIGHTS).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def predict(features: Array, w: dict[str, Array]) -> tuple[Array, Array]:
    """How much of each part to add to the stem, `(parts, frames, bins)`, and the logit per frame that it is speech."""
    _, frames, bins = features.shape
    h = np.concatenate([_dense(_folded(features, k), w[f"in{k}"]) for k in range(len(REGIONS))], 1) + w["position"]
    for k, (across, along) in enumerate(DILATIONS):
        inner = _convolve(_relu(h), w[f"across{k}"], across, axis=1)
        inner += w[f"bias{k}"]
        h += _convolve(_relu(inner), w[f"along{k}"], along, axis=0)
        if k in MIXED:
            h += _dense(_relu(w[f"mix{k}"] @ _relu(_dense(h, w[f"squeeze{k}"]))), w[f"expand{k}"])
    h, outputs = _relu(h), np.empty((OUTPUTS, frames, bins), np.float32)
    for k, (bands, region) in enumerate(zip(np.split(h, len(REGIONS), 1), REGIONS, strict=True)):
        by_bin = _dense(bands, w[f"out{k}"]).reshape(frames, -1, OUTPUTS)
        outputs[..., slice(*region)] = by_bin.transpose(2, 0, 1)
    return GATE_SCALE * sigmoid(outputs[-1] + GATE_BIAS) * outputs[:-1], h.reshape(frames, -1) @ w["speech"].ravel()


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def _folded(features: Array, region: int) -> Array:
    """`(frames, PER_REGION, values)`: all the features of each band's bins."""
    return features[..., slice(*REGIONS[region])].transpose(1, 2, 0).reshape(features.shape[1], PER_REGION, -1)


def _relu(h: Array) -> Array:
    return h.clip(0, np.inf)


def _dense(h: Array, weights: Array) -> Array:
    return (h.reshape(-1, h.shape[-1]) @ weights).reshape(*h.shape[:-1], -1)


def _convolve(h: Array, taps: Array, dilation: int, axis: int) -> Array:
    """Three `taps` `(3 * channels, channels)` along an axis of `(frames, bands, channels)`, padded with zeros."""
    before, result, after = (_dense(h, tap).swapaxes(0, axis) for tap in np.split(taps, 3))
    result[dilation:] += before[:-dilation]
    result[:-dilation] += after[dilation:]
    return result.swapaxes(0, axis)
