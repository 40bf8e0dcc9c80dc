"""Trains the speech model, from a folder of clean speech to the weights that ship. It needs the `train` extra.

    python -m scripts.train_speech_model SPEECH_FOLDER

It mixes rooms and noise with `bss_cli.mix`, separates them by spatial cues alone, and teaches the network to bring
those stems closer to the true sources. Each file should hold one talker, for half a minute or more.
"""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile as sf
import torch
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

import bss_cli
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.speech import network
from bss_cli.core.models.speech.features import BINS, FEATURES, RATE, features, frames_at
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.io.layout import find_audio
from scripts.synthetic_sounds import NOISES, SOURCES, coloured

CHANNELS, SQUEEZED = 40, 8
CROP = 96  # frames, a multiple of every dilation
STEMS_PER_STEP = 8
LEARNING_RATE = 3e-3
SPEECH_WEIGHT = 1  # of the loss on whether a stem is speech, against one dB


class Example(NamedTuple):
    """At the reference mic, scaled so that the mixture has unit variance."""

    stems: Array  # (sources + 1, samples), with the noise last
    truth: Array  # (sources, samples)
    is_speech: Array  # (sources,)
    error: Array  # (sources,): the power of each stem's error


def example(files: list[Path], seed: int) -> Example | None:
    """A simulated recording and its stems, or None if it could not be separated."""
    rng = np.random.default_rng(seed)
    conversation, count = rng.random() < 0.35, rng.choice([1, 2, 2, 2, 2, 3, 3, 3, 4])
    seconds = 10 * max(count, 3) if conversation else 10
    is_speech = rng.random(count) >= (0 if conversation else rng.choice([0, 0, 0, 0, 0, 0.5, 1]))
    talkers = [sf.read(file) for file in rng.choice(np.array(files), count + 6, replace=False)]
    sources = [
        (np.resize(np.roll(audio, rng.integers(len(audio))), 2 * seconds * rate), rate * rng.integers(35, 46) // 40)
        if speech
        else (SOURCES[rng.integers(len(SOURCES))](rng, seconds * RATE), RATE)
        for speech, (audio, rate) in zip(is_speech, talkers, strict=False)
    ]
    options = room_options(rng, conversation) | {"duration": seconds, "seed": seed}
    if rng.random() < (0.7 if conversation else 0.25) or count == 1:
        babble = sum(np.resize(audio / audio.std(), seconds * RATE) for audio, _ in talkers[count:])
        noise = coloured(rng, babble) if rng.random() < 0.1 else NOISES[rng.integers(len(NOISES))](rng, seconds * RATE)
        options |= {"noise": noise, "noise_snr": "3..25"}
    try:
        mixed = bss_cli.mix([audio for audio, _ in sources], RATE, source_rates=[r for _, r in sources], **options)
        found = bss_cli.separate(
            mixed.mixture, RATE, method="full-rank", sources=count, channel=1, speech_model=False, jobs=1
        )
    except bss_cli.BssError:
        return None
    truth, level = mixed.references[:, 0], mixed.mixture[0].std()
    errors = np.array([np.var(found.stems - source, 1) for source in truth])
    rows, order = linear_sum_assignment(np.log(errors))
    if np.mean(np.log10(truth.var(1) / errors[rows, order])) < 0.2:
        return None
    stems = np.vstack([found.stems[order], 0 * truth[0] if found.noise is None else found.noise])
    stems, truth = (((each - each.mean(1, keepdims=True)) / level).astype(np.float16) for each in (stems, truth))
    return Example(stems, truth, is_speech, errors[rows, order] / level**2)


def room_options(rng: Generator, conversation: bool) -> dict[str, Any]:
    options = {
        "mixing": "room",
        "room": ["4..8", "4..6", "2.5..3.5"],
        "rt60": "0.15..0.5",
        "mics": rng.choice([2, 2, 2, 2, 3, 4]),
        "spacing": 0.05 * 2 ** rng.uniform(0, 3),
        "distance": "0.7..1.6",
        "levels": "-3..3",
        "snr": rng.choice([25, 40, 40, 60]),
    }
    return options | {"turns": "2..8", "gaps": "-1.9..0.6", "sway": rng.choice([0, 0.02])} if conversation else options


class Network(nn.Module):
    """`network.predict` in torch, for a batch, with weights of the same names and shapes."""

    def __init__(self) -> None:
        super().__init__()

        def drawn(*shape: int, scale: float = 1) -> Tensor:
            return torch.randn(shape) * scale / np.prod(shape[:-1]) ** 0.5

        w = {"position": torch.zeros(network.BANDS, CHANNELS), "direct": torch.zeros(FEATURES, network.GAINS)}
        w["speech"] = torch.zeros(network.BANDS, CHANNELS)
        for k, (_, _, fold) in enumerate(network.REGIONS):
            w |= {f"in{k}": drawn(fold * FEATURES, CHANNELS), f"out{k}": torch.zeros(CHANNELS, fold * network.GAINS)}
        for k in range(len(network.DILATIONS)):
            w |= {f"across{k}": drawn(3, CHANNELS, CHANNELS), f"along{k}": drawn(3, CHANNELS, CHANNELS, scale=0.5)}
            w[f"bias{k}"] = torch.zeros(CHANNELS)
        for k in network.MIXED:
            w |= {f"squeeze{k}": drawn(CHANNELS, SQUEEZED), f"expand{k}": drawn(SQUEEZED, CHANNELS, scale=0.5)}
            w[f"mix{k}"] = drawn(network.BANDS, network.BANDS)
        self.w = nn.ParameterDict(w)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        w, relu = self.w, functional.relu
        bands = [
            seen[:, :, start:stop].unflatten(2, (-1, fold)).flatten(3) @ w[f"in{k}"]
            for k, (start, stop, fold) in enumerate(network.REGIONS)
        ]
        h = torch.cat(bands, 2) + w["position"].to(bands[0].dtype)
        for k, (across, along) in enumerate(network.DILATIONS):
            taps = w[f"across{k}"].permute(2, 1, 0)[:, :, None]
            inner = functional.conv2d(
                relu(h).permute(0, 3, 1, 2), taps, w[f"bias{k}"], padding=(0, across), dilation=(1, across)
            )
            # Folding the frames dilates them. Torch's own dilation gives NaN gradients here in bfloat16.
            inner = inner.relu_().reshape(len(h), CHANNELS, -1, along * network.BANDS)
            inner = functional.conv2d(inner, w[f"along{k}"].permute(2, 1, 0)[..., None], padding=(1, 0))
            h = h + inner.permute(0, 2, 3, 1).reshape(h.shape)
            if k in network.MIXED:
                h = h + relu(relu(h @ w[f"squeeze{k}"]).mT.contiguous() @ w[f"mix{k}"].T).mT @ w[f"expand{k}"]
        h = relu(h)
        parts = h.split([part.shape[2] for part in bands], 2)
        unfolded = [(part @ w[f"out{k}"]).flatten(2) for k, part in enumerate(parts)]
        logits = torch.cat(unfolded, 2).unflatten(2, (-1, network.GAINS)).float() + (seen @ w["direct"]).float()
        speech = (h.flatten(2) @ w["speech"].flatten()).float()
        return network.MAX_GAIN * torch.sigmoid(logits + torch.from_numpy(network.UNCHANGED)), speech


class Crop(NamedTuple):
    seen: Array  # (sources, frames, BINS, FEATURES)
    parts: Tensor  # (3, sources, frames, BINS, 2): each source's own stem, the other sources', and the noise
    truth: Tensor  # (sources, frames, BINS, 2)
    floor: Tensor  # (sources,): an error that is small for this recording
    is_speech: Tensor  # (sources,)
    audible: Tensor  # (sources, frames)


def crop(rng: Generator, whole: Example) -> Crop:
    """A few seconds, at another level and colour, and at times with an empty top band."""
    stft = frames_at(RATE)
    first = rng.integers(whole.stems.shape[1] // stft.hop - CROP)
    curve_db = rng.uniform(-8, 8) + np.interp(np.log2(np.arange(BINS) / 8 + 1), np.arange(7), rng.normal(0, 2, 7))
    gain = (10 ** (curve_db / 20) * (np.arange(BINS) < rng.choice([256, 450, *[BINS] * 8]))).astype(np.float32)
    stems, truth = (
        stft.analyse(ArrayRecording(audio, RATE), range(first, first + CROP), BINS).transpose(1, 2, 0).copy() * gain
        for audio in (whole.stems, whole.truth)
    )
    own, noise = stems[:-1], np.broadcast_to(stems[-1], truth.shape)
    others, energy = own.sum(0) - own, np.sum(np.abs(own) ** 2, 2)
    kept = energy.sum(1) > 1e-4 * energy.sum()
    own, others, noise, truth = (each[kept] for each in (own, others, noise, truth))
    seen = np.array([features(*(each[:, None] for each in parts)) for parts in zip(own, others, noise, strict=True)])
    floor = 0.3 * whole.error[kept] * CROP * np.sum(gain[:128] ** 2) * 4
    parts, truth = (torch.view_as_real(torch.from_numpy(each)) for each in (np.array([own, others, noise]), truth))
    audible = energy[kept] > 0.03 * energy.sum(0).mean()
    return Crop(seen, parts, truth, torch.tensor(floor), torch.tensor(whole.is_speech[kept]), torch.tensor(audible))


def losses(gains: Tensor, speech: Tensor, part: Crop) -> tuple[Tensor, Tensor]:
    """Per source: the change in its error in dB, and the cross-entropy of whether it is speech."""
    stems = sum(gain[..., None] * each for gain, each in zip(gains.unbind(-1), part.parts, strict=True))
    if not part.parts[2].any():  # With no noise stem, the sources share what is left, as in `refinement.py`.
        energy = stems.square().sum(-1, keepdim=True) + 1e-9
        stems = stems + energy / energy.sum(0) * (part.parts[0].sum(0) - stems.sum(0))
    after, before = ((each - part.truth).square().sum((1, 2, 3)) + part.floor for each in (stems, part.parts[0]))
    target = part.is_speech[:, None].float().expand_as(speech)
    wrong = functional.binary_cross_entropy_with_logits(speech, target, part.audible.float(), reduction="none")
    return 10 * torch.log10(after / before), wrong.mean(1)


def train(examples: list[Example], steps: int, path: Path, *, bfloat16: bool) -> None:
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Network()
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, steps, pct_start=0.04, cycle_momentum=False
    )
    chances, recent = np.array([each.stems.shape[1] for each in examples]) ** 0.5, []
    for step in (bar := tqdm(range(1, steps + 1), "training", mininterval=30)):
        crops: list[Crop] = []
        while sum(len(part.seen) for part in crops) < STEMS_PER_STEP - 1:
            crops.append(crop(rng, examples[rng.choice(len(examples), p=chances / chances.sum())]))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            outputs = model(torch.from_numpy(np.concatenate([part.seen for part in crops])))
        sizes = [len(part.seen) for part in crops]
        both = map(losses, *(each.split(sizes) for each in outputs), crops)
        change, wrong = (torch.cat(each).mean() for each in zip(*both, strict=True))
        optimiser.zero_grad()
        (change + SPEECH_WEIGHT * wrong).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        optimiser.step()
        schedule.step()
        recent = [*recent[-499:], (change.item(), wrong.item())]
        bar.set_postfix_str("error {:+.2f} dB, speech loss {:.3f}".format(*np.mean(recent, 0)), refresh=False)
        if step % 500 == 0 or step == steps:
            np.savez(path, **{name: value.detach().numpy().astype(np.float16) for name, value in model.w.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder of clean speech")
    parser.add_argument("--scenes", type=int, default=900, help="recordings to simulate")
    parser.add_argument("--steps", type=int, default=18_000)
    parser.add_argument("--cache", type=Path, help="a file that keeps the recordings for another run")
    parser.add_argument("--bfloat16", action="store_true", help="faster, on a processor that has it")
    parser.add_argument("--output", type=Path, default=Path(network.__file__).with_name(network.WEIGHTS))
    args = parser.parse_args()
    if args.cache and args.cache.exists():
        examples = pickle.loads(args.cache.read_bytes())
    else:
        with ProcessPoolExecutor() as pool:
            made = pool.map(partial(example, list(find_audio(args.speech))), range(args.scenes))
            examples = [each for each in tqdm(made, "mixing", args.scenes, mininterval=30) if each]
        if args.cache:
            args.cache.write_bytes(pickle.dumps(examples))
    train(examples, args.steps, args.output, bfloat16=args.bfloat16)


if __name__ == "__main__":
    main()
