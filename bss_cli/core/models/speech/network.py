"""The network, in numpy. It folds the bins into bands, and convolves across bands and frames."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.classifier import probability
from bss_cli.core.models.convnet import PER_REGION, REGIONS, Weights, blocks, dense
from bss_cli.core.models.speech.features import PARTS

OUTPUTS = len(PARTS) + 1  # a gain per part, and a gate on all of them, which can leave a point exactly as it is
GATE_BIAS, GATE_SCALE = -1, 0.6


def predict(features: Array, w: Weights) -> tuple[Array, Array]:
    """How much of each part to add to the stem, `(parts, frames, bins)`, and the logit per frame that it is speech."""
    _, frames, bins = features.shape
    h = blocks(np.concatenate([dense(_folded(features, k), w[f"in{k}"]) for k in range(len(REGIONS))], 1), w)
    outputs = np.empty((OUTPUTS, frames, bins), np.float32)
    for k, (bands, region) in enumerate(zip(np.split(h, len(REGIONS), 1), REGIONS, strict=True)):
        by_bin = dense(bands, w[f"out{k}"]).reshape(frames, -1, OUTPUTS)
        outputs[..., slice(*region)] = by_bin.transpose(2, 0, 1)
    return GATE_SCALE * probability(outputs[-1] + GATE_BIAS) * outputs[:-1], h.reshape(frames, -1) @ w["speech"].ravel()


def _folded(features: Array, region: int) -> Array:
    """`(frames, PER_REGION, values)`: all the features of each band's bins."""
    return features[..., slice(*REGIONS[region])].transpose(1, 2, 0).reshape(features.shape[1], PER_REGION, -1)
