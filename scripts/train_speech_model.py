"""Trains the speech model, from a folder of clean speech to the weights that ship. It needs the `train` extra.

    python -m scripts.train_speech_model SPEECH_FOLDER

It mixes rooms and noise with `bss_cli.mix`, separates them by spatial cues alone, and teaches the network to bring
those stems closer to the true sources. Each file should hold one talker for half a minute or more, in mono at 16 kHz.
"""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, FEATURES, NOISE, OWN, RATE, features, frames_at, parts_of
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.io.layout import find_audio
from scripts.speech_examples import PIECE, Example, examples

CHANNELS, SQUEEZED = 64, 8
CROP = 96  # frames, a multiple of every dilation
STEMS_PER_STEP = 4  # at least
MUON_RATE, ADAM_RATE = 5e-3, 2e-3
SPEECH_WEIGHT = 0.7  # of the loss on whether a stem is speech, against one dB


class Network(nn.Module):
    """`network.predict` in torch, for a batch, with weights of the same names and shapes."""

    def __init__(self) -> None:
        super().__init__()

        def drawn(inputs: int, outputs: int, scale: float = 1) -> Tensor:
            return torch.randn(inputs, outputs) * scale / inputs**0.5

        w = {"position": torch.zeros(network.BANDS, CHANNELS), "speech": torch.zeros(network.BANDS, CHANNELS)}
        for k, (start, stop) in enumerate(network.REGIONS):
            fold = (stop - start) // network.PER_REGION
            w |= {f"in{k}": drawn(fold * FEATURES, CHANNELS), f"out{k}": torch.zeros(CHANNELS, fold * network.OUTPUTS)}
        for k in range(len(network.DILATIONS)):
            w |= {f"across{k}": drawn(3 * CHANNELS, CHANNELS), f"along{k}": drawn(3 * CHANNELS, CHANNELS, 0.5)}
            w[f"bias{k}"] = torch.zeros(CHANNELS)
        for k in network.MIXED:
            w |= {f"squeeze{k}": drawn(CHANNELS, SQUEEZED), f"expand{k}": drawn(SQUEEZED, CHANNELS, 0.5)}
            w[f"mix{k}"] = drawn(network.BANDS, network.BANDS)
        self.w = nn.ParameterDict(w)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """In the precision of `seen`."""
        w, relu = {name: value.to(seen.dtype) for name, value in self.w.items()}, functional.relu
        folded = (seen[..., slice(*region)].movedim(1, 3) for region in network.REGIONS)
        bands = [part.reshape(len(seen), seen.shape[2], network.PER_REGION, -1) for part in folded]
        h = torch.cat([part @ w[f"in{k}"] for k, part in enumerate(bands)], 2) + w["position"]
        for k, (across, along) in enumerate(network.DILATIONS):
            first, second = (w[f"{name}{k}"].unflatten(0, (3, -1)).permute(2, 1, 0) for name in ("across", "along"))
            inner = functional.conv2d(
                relu(h).movedim(3, 1), first[:, :, None], w[f"bias{k}"], padding=(0, across), dilation=(1, across)
            )
            # Folding the frames dilates them. Torch's own dilation gives NaN gradients here in bfloat16.
            inner = inner.relu_().movedim(1, 3).reshape(len(h), -1, along * network.BANDS, CHANNELS).movedim(3, 1)
            h = h + functional.conv2d(inner, second[..., None], padding=(1, 0)).movedim(1, 3).reshape(h.shape)
            if k in network.MIXED:
                h = h + relu(relu(h @ w[f"squeeze{k}"]).mT.contiguous() @ w[f"mix{k}"].T).mT @ w[f"expand{k}"]
        h = relu(h)
        unfolded = [(part @ w[f"out{k}"]).flatten(2) for k, part in enumerate(h.split(network.PER_REGION, 2))]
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


def optimisers(model: Network) -> list[torch.optim.Optimizer]:
    """Muon for the matrices inside the network, and Adam for the weights that start at zero."""
    inside, rest = ([w for w in model.parameters() if w.any() == drawn] for drawn in (True, False))
    return [
        torch.optim.Muon(inside, MUON_RATE, weight_decay=0.03),
        torch.optim.AdamW(rest, ADAM_RATE, betas=(0.9, 0.98), weight_decay=0.02),
    ]


def train(pieces: list[Example], steps: int, path: Path, precision: torch.dtype) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng, model, recent = np.random.default_rng(0), Network(), list[tuple[float, float]]()
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 100, 1 - step / steps))
        for each in optimisers(model)
    ]
    for step in (bar := tqdm(range(1, steps + 1), "training", mininterval=30)):
        crops: list[Crop] = []
        while sum(len(part.seen) for part in crops) < STEMS_PER_STEP:
            crops.append(crop(rng, pieces[rng.integers(len(pieces))]))
        outputs = model(torch.from_numpy(np.concatenate([part.seen for part in crops])).to(precision))
        sizes = [len(part.seen) for part in crops]
        both = map(losses, *(each.split(sizes) for each in outputs), crops)
        change, wrong = (torch.cat(each).mean() for each in zip(*both, strict=True))
        model.zero_grad()
        (change + SPEECH_WEIGHT * wrong).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.step()
        recent = [*recent[-499:], (change.item(), wrong.item())]
        bar.set_postfix_str("error {:+.2f} dB, speech loss {:.3f}".format(*np.mean(recent, 0)), refresh=False)
        if step % 500 == 0 or step == steps:
            np.savez(path, **{name: value.detach().numpy().astype(np.float16) for name, value in model.w.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder of clean speech")
    parser.add_argument("--scenes", type=int, default=1200, help="recordings to simulate")
    parser.add_argument("--steps", type=int, default=36_000)
    parser.add_argument("--cache", type=Path, help="a file that keeps the recordings for another run")
    parser.add_argument("--bfloat16", action="store_true", help="faster, on a processor that has it")
    parser.add_argument("--output", type=Path, default=Path(network.__file__).with_name(network.WEIGHTS))
    args = parser.parse_args()
    if args.cache and args.cache.exists():
        pieces = pickle.loads(args.cache.read_bytes())
    else:
        with ProcessPoolExecutor() as pool:
            made = pool.map(partial(examples, list(find_audio(args.speech))), range(args.scenes))
            pieces = [piece for scene in tqdm(made, "mixing", args.scenes, mininterval=30) for piece in scene]
        if args.cache:
            args.cache.write_bytes(pickle.dumps(pieces))
    train(pieces, args.steps, args.output, torch.bfloat16 if args.bfloat16 else torch.float32)


if __name__ == "__main__":
    main()
