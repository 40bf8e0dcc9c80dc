"""A time-delay neural network, for the speaker embedding and the diariser. `scripts/tdnn.py` has it in torch."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.convnet import Weights


def tdnn(h: Array, w: Weights, dilations: Sequence[int]) -> Array:
    """`(frames, inputs)` to `(frames, outputs)`. Each layer sees a frame and the two that lie its dilation away."""
    for k, dilation in enumerate(dilations):
        padded = np.pad(h, ((dilation, dilation), (0, 0)))
        h = np.maximum(np.hstack([padded[: len(h)], h, padded[2 * dilation :]]) @ w[f"taps{k}"] + w[f"bias{k}"], 0)
    return h @ w["out"] + w["out_bias"]
