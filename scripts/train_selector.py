"""Trains the network with which `bleed` chooses among its estimates. It needs the `train` extra.

    python -m scripts.train_selector SPEECH_FOLDER...

It simulates sessions on close mics, runs `bleed`'s filters on them, and teaches the network the blend with the least
error. A file's name starts with its talker, up to any hyphen.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bss_cli.core.models.convnet import WEIGHTS
from bss_cli.core.models.crosstalk import selector
from scripts import convnet
from scripts.scenes import talkers_in
from scripts.selector_examples import PAIRS, Example, examples

CHANNELS, SQUEEZED = 16, 4
BATCH = 8
JITTER = 0.12  # about 2 dB
HARM_WEIGHT = 2  # of a dB that a lone talker loses, against a dB over the whole stem
HARMLESS = 3e-4  # an error's share of a lone talker's power


class Network(convnet.ConvNet):
    """`selector.predict` in torch, for a batch."""

    def __init__(self) -> None:
        ends = {"in": convnet.drawn(selector.FEATURES, CHANNELS), "out": torch.zeros(CHANNELS, len(selector.CHOICES))}
        super().__init__(CHANNELS, SQUEEZED, ends)

    def forward(self, features: Tensor) -> Tensor:
        w = self.weights(features)
        logits = convnet.blocks(features.movedim(1, 3) @ w["in"], w) @ w["out"]
        return logits.movedim(3, 1).contiguous().float().softmax(1)


def losses(model: Network, batch: list[Example], precision: torch.dtype) -> dict[str, Tensor]:
    """In dB: the error of the stems, and that of a lone talker over the error that their track already had."""
    features, errors, alone = (torch.from_numpy(np.array(each)) for each in zip(*batch, strict=True))
    for rows in selector.CALIBRATED:  # or the network would know each recording by them
        features[:, rows] += JITTER * torch.randn(len(batch), 1, 1, 1)
    shares = model(features.to(precision))
    with torch.no_grad():  # The error is a quadratic form in the shares, and this is half its gradient.
        slope = torch.zeros_like(shares)
        for products, i, j in zip(errors.unbind(1), *PAIRS, strict=True):
            slope[:, i].addcmul_(products, shares[:, j])
            if i != j:
                slope[:, j].addcmul_(products, shares[:, i])
    error = (slope * (2 * shares - shares.detach())).sum((1, 3))
    error = error + error.detach().clamp(max=0).neg()  # rounding can take it under 0
    untouched, own = ((errors[:, k].sum(2) * alone).sum(1) for k in (0, -1))
    harm = (error * alone).sum(1) / (untouched + HARMLESS * own + 0.01)
    return {"error": _decibels(error.sum(1)), "harm": HARM_WEIGHT * _decibels(harm)}


def _decibels(excess: Tensor) -> Tensor:
    """Like `10 log10(1 + excess)` while that is small. A logarithm would forgive a lost word too readily."""
    return (17.4 * ((1 + excess) ** 0.25 - 1)).mean()


def main() -> None:
    shipped = Path(selector.__file__).with_name(WEIGHTS)
    args = convnet.arguments(__doc__, scenes=140, steps=2500, rate=8e-3, output=shipped).parse_args()
    crops = convnet.gathered(partial(examples, talkers_in(*args.speech)), args.scenes, args.cache)
    crops = [crop for crop in crops if not crop.misleads]
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Network()

    def step() -> dict[str, Tensor]:
        return losses(model, [crops[k] for k in rng.integers(len(crops), size=BATCH)], args.precision)

    convnet.train(model, step, args.steps, args.rate, args.output)


if __name__ == "__main__":
    main()
