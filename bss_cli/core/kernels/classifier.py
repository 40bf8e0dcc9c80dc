"""Small fitted classifiers: a logistic model of named cues, with a few hidden units for how the cues interact.

`scripts/fitting.py` fits one, and saves it as JSON beside the module that measures its cues.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.core.kernels.arrays import Array

Cues = Mapping[str, ArrayLike]  # by name; they broadcast against each other, so one call can judge many cases


@dataclass(frozen=True)
class Classifier:
    cues: Sequence[str]
    limits: Array  # (2, cues): the range that it was fitted on. Past that, a cue counts no further.
    hidden: Array  # (cues + 1, units), with the biases last
    output: Array  # (cues + 1 + units, classes)

    def log_probabilities(self, cues: Cues) -> Array:
        """`(..., classes)`."""
        x = self.inputs(cues)
        logits = np.concatenate([x, np.tanh(x @ self.hidden)], -1) @ self.output
        return logits - np.logaddexp.reduce(logits, -1, keepdims=True)

    def log_odds(self, cues: Cues) -> Array:
        """Of yes over no, for two classes."""
        return self.log_probabilities(cues) @ [-1, 1]

    def inputs(self, cues: Cues) -> Array:
        """The cues from -2 to 2, and then a 1."""
        values, (low, high) = np.stack(np.broadcast_arrays(*(cues[name] for name in self.cues)), -1), self.limits
        scaled = 4 * (values.clip(low, high) - low) / (high - low) - 2
        return np.concatenate([scaled, np.ones_like(scaled[..., :1])], -1)


@cache
def shipped(package: str, name: str) -> Classifier:
    stored = json.loads((files(package) / f"{name}.json").read_bytes())
    return Classifier(stored.pop("cues"), **{key: np.array(value) for key, value in stored.items()})


def probability(log_odds: ArrayLike) -> Array:
    return (1 + np.tanh(np.divide(log_odds, 2))) / 2
