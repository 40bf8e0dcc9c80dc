"""Trains the speech model, from folders of clean speech. It needs the `train` extra.

    python -m scripts.train_speech_model SPEECH_FOLDER... [--start WEIGHTS]

It simulates rooms, separates them by spatial cues alone, and teaches the network to bring those stems closer to the
true sources. A file's name starts with its talker, up to any hyphen.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.models.convnet import BANDS, PER_REGION, REGIONS, WEIGHTS
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, FEATURES, NOISE, OWN, RATE, features, frames_at, parts_of
from bss_cli.core.signal.recording import ArrayRecording
from scripts import convnet
from scripts.convnet import CROP
from scripts.scenes import talkers_in
from scripts.speech_examples import PIECE, Example, examples

CHANNELS, SQUEEZED = 64, 8
STEMS_PER_STEP = 4  # at least
SPEECH_WEIGHT = 0.7  # of the loss on whether a stem is speech, against one dB


class Network(convnet.ConvNet):
    """`network.predict` in torch, for a batch."""

    def __init__(self) -> None:
        ends = {"speech": torch.zeros(BANDS, CHANNELS)}
        for k, (start, stop) in enumerate(REGIONS):
            fold = (stop - start) // PER_REGION
            ends[f"in{k}"] = convnet.drawn(fold * FEATURES, CHANNELS)
            ends[f"out{k}"] = torch.zeros(CHANNELS, fold * network.OUTPUTS)
        super().__init__(CHANNELS, SQUEEZED, ends)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """In the precision of `seen`."""
        w, folded = self.weights(seen), (seen[..., slice(*region)].movedim(1, 3) for region in REGIONS)
        bands = [part.reshape(len(seen), seen.shape[2], PER_REGION, -1) for part in folded]
        h = convnet.blocks(torch.cat([part @ w[f"in{k}"] for k, part in enumerate(bands)], 2), w)
        unfolded = [(part @ w[f"out{k}"]).flatten(2) for k, part in enumerate(h.split(PER_REGION, 2))]
        outputs = torch.cat(unfolded, 2).unflatten(2, (BINS, -1)).movedim(3, 1).contiguous().float()
        gains, gate = outputs.split(network.OUTPUTS - 1, 1)
        speech = (h.flatten(2) @ w["speech"].flatten()).float()
        return network.GATE_SCALE * torch.sigmoid(gate + network.GATE_BIAS) * gains, speech


class Crop(NamedTuple):
    """Spectra have their real and imaginary parts along the first axis."""

    seen: Array  # (sources, FEATURES, frames, BINS)
    parts: Tensor  # (2, sources, PARTS, frames, BINS)
    truth: Tensor  # (2, sources, frames, BINS)
    floor: Tensor  # (sources,): an error that is small for this recording
    is_speech: Tensor  # (sources,)
    audible: Tensor  # (sources, frames)


def crop(rng: Generator, piece: Example) -> Crop:
    """A few seconds, at another level and colour, and at times with an empty top band."""
    stft = frames_at(RATE)
    first = rng.integers(PIECE - CROP * stft.hop)
    curve_db = rng.uniform(-7, 7) + np.interp(np.log2(np.arange(BINS) / 8 + 1), np.arange(7), rng.normal(0, 2, 7))
    gain = (10 ** (curve_db / 20) * (np.arange(BINS) < rng.choice([256, 450, *[BINS] * 14]))).astype(np.float32)

    def spectra(audio: Array) -> Array:
        rows = ArrayRecording(audio.reshape(-1, PIECE)[:, first:], RATE)
        return stft.analyse(rows, range(CROP), BINS).transpose(1, 2, 0).reshape(*audio.shape[:-1], CROP, BINS) * gain

    estimates, noise, truth = map(spectra, piece[:3])
    energy = power(estimates[0]).sum(2)
    kept = energy.sum(1) > 1e-4 * energy.sum()
    parts = np.array([parts_of(each, estimates[0].sum(0), noise) for each in estimates.swapaxes(0, 1)[kept]])
    seen = np.array([features(list(each[:, :, None])) for each in parts])
    floor = (piece.error[kept] * CROP * np.sum(gain[:128] ** 2) * 2).astype(np.float32)
    planes = (np.array([each.real, each.imag]) for each in (parts, truth[kept]))
    audible = energy[kept] > 0.03 * energy.sum(0).mean()
    return Crop(seen, *map(torch.from_numpy, (*planes, floor, piece.is_speech[kept], audible)))


def losses(gains: Tensor, speech: Tensor, part: Crop) -> tuple[Tensor, Tensor]:
    """Per source: the change in its error in dB, and the cross-entropy of whether it is speech."""
    own, change = part.parts[:, :, OWN], (gains * part.parts).sum(2)
    if not part.parts[:, :, NOISE].any():  # With no noise stem, the sources share what is left, as in `refinement.py`.
        energy = (own + change).square().sum(0) + 1e-9
        change = change - energy / energy.sum(0) * change.sum(1, keepdim=True)
    after, before = ((each - part.truth).square().sum((0, 2, 3)) + part.floor for each in (own + change, own))
    target = part.is_speech[:, None].float().expand_as(speech)
    wrong = functional.binary_cross_entropy_with_logits(speech, target, part.audible.float(), reduction="none")
    return 10 * torch.log10(after / before), wrong.mean(1)


def main() -> None:
    shipped = Path(network.__file__).with_name(WEIGHTS)
    parser = convnet.arguments(__doc__, scenes=1500, steps=36_000, rate=5e-3, output=shipped)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    args = parser.parse_args()
    pieces = convnet.gathered(partial(examples, talkers_in(*args.speech)), args.scenes, args.cache)
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Network()
    if args.start:
        model.load(args.start)

    def step() -> dict[str, Tensor]:
        crops: list[Crop] = []
        while sum(len(part.seen) for part in crops) < STEMS_PER_STEP:
            crops.append(crop(rng, pieces[rng.integers(len(pieces))]))
        outputs = model(torch.from_numpy(np.concatenate([part.seen for part in crops])).to(args.precision))
        sizes = [len(part.seen) for part in crops]
        both = map(losses, *(each.split(sizes) for each in outputs), crops)
        change, wrong = (torch.cat(each).mean() for each in zip(*both, strict=True))
        return {"error": change, "speech": SPEECH_WEIGHT * wrong}

    convnet.train(model, step, args.steps, args.rate, args.output)


if __name__ == "__main__":
    main()
