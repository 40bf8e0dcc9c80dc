"""The network, in numpy. It folds the bins into bands, and convolves across bands and frames."""

from functools import cache
from importlib.resources import files

import numpy as np

from bss_cli.core.kernels.arrays import Array

WEIGHTS = "weights.npz"
REGIONS = (0, 128, 4), (128, 256, 8), (256, 512, 16)  # the first bin, the last, and the bins per band
BANDS = sum((stop - start) // fold for start, stop, fold in REGIONS)
DILATIONS = (1, 1), (2, 2), (4, 4), (1, 8), (2, 1), (1, 2)  # across bands and across frames, per block
MIXED = 1, 3  # the blocks after which every band sees every other
REACH = sum(frames for _, frames in DILATIONS)  # the frames to each side that an output depends on
GAINS = 3  # on the source's own stem, on the other sources', and on the noise
UNCHANGED = np.array([2, -4, -4], np.float32)  # the logits that leave a stem about as it is
MAX_GAIN = 1.14


@cache
def shipped_weights() -> dict[str, Array]:
    with (files(__package__) / WEIGHTS).open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def predict(features: Array, w: dict[str, Array]) -> tuple[Array, Array]:
    """For `(frames, bins, FEATURES)`: the gains `(frames, bins, GAINS)`, and the logit per frame that it is speech."""
    frames = len(features)
    bands = [
        _dense(features[:, start:stop].reshape(frames, (stop - start) // fold, -1), w[f"in{k}"])
        for k, (start, stop, fold) in enumerate(REGIONS)
    ]
    h = np.concatenate(bands, 1) + w["position"]
    for k, (across, along) in enumerate(DILATIONS):
        inner = _convolve(_relu(h), w[f"across{k}"], across, axis=1)
        inner += w[f"bias{k}"]
        h += _convolve(_relu(inner), w[f"along{k}"], along, axis=0)
        if k in MIXED:
            h += _dense(_relu(w[f"mix{k}"] @ _relu(_dense(h, w[f"squeeze{k}"]))), w[f"expand{k}"])
    h = _relu(h)
    edges = np.cumsum([part.shape[1] for part in bands])[:-1]
    unfolded = [_dense(part, w[f"out{k}"]).reshape(frames, -1, GAINS) for k, part in enumerate(np.split(h, edges, 1))]
    logits = np.concatenate(unfolded, 1) + _dense(features, w["direct"]) + UNCHANGED
    return MAX_GAIN * sigmoid(logits), h.reshape(frames, -1) @ w["speech"].ravel()


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def _relu(h: Array) -> Array:
    return h.clip(0, np.inf)


def _dense(h: Array, weights: Array) -> Array:
    return (h.reshape(-1, h.shape[-1]) @ weights).reshape(*h.shape[:-1], -1)


def _convolve(h: Array, taps: Array, dilation: int, axis: int) -> Array:
    """Three `taps` `(3, channels, channels)` along an axis of `(frames, bands, channels)`, with zeros past its ends."""
    before, result, after = (_dense(h, tap).swapaxes(0, axis) for tap in taps)
    result[dilation:] += before[:-dilation]
    result[:-dilation] += after[dilation:]
    return result.swapaxes(0, axis)
