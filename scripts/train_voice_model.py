"""Trains the speaker embedding, in about five minutes on one core. It needs the `train` extra.

    python -m scripts.train_voice_model SPEECH_FOLDER...

The files are mono at 16 kHz, and each name starts with its talker, up to any hyphen. Some talkers are left out, since
the diariser must be fitted on voices that the embedding has not heard.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile as sf
import torch
from numpy.random import Generator
from scipy.signal import oaconvolve, resample_poly
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.models.convnet import WEIGHTS
from bss_cli.core.models.voice import network
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.recording import ArrayRecording
from scripts.synthetic_sounds import NOISES, RATE, SOURCES, clatter, coloured, events
from scripts.talkers import split_talkers
from scripts.tdnn import Tdnn

SPEEDS = 21, 23, 25, 27, 30  # over 25. A voice at another speed counts as another talker.
MIN_SECONDS = 60  # a passage is repeated with other echoes, at least once and to this length
WIDTH, DIMENSIONS = 160, 48
VOICES, SOUNDS, CROP = 96, 24, 56  # crops of each kind in a step, and their frames
MARGIN, SCALE = 0.15, 20  # of the additive-margin softmax


class Network(Tdnn):
    def __init__(self) -> None:
        super().__init__(len(network.CENTRES_HZ) + 1, WIDTH, DIMENSIONS + 2, network.DILATIONS)

    def listen(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """`network.listen` in torch, for a batch."""
        out = self(seen)
        return out[..., 2:] * functional.softplus(out[..., 1:2]), out[..., 0]


def applause(rng: Generator, samples: int) -> Array:
    rate, time = rng.uniform(3, 60), np.arange(RATE // 20) / RATE

    def clap() -> Array:
        return rng.lognormal(0, 0.5) * rng.standard_normal(len(time)) * np.exp(-rng.uniform(100, 400) * time)

    return coloured(rng, events(rng, samples, lambda: rng.exponential(1 / rate), clap), rng.uniform(-4, 1))


def ringing(rng: Generator, samples: int) -> Array:
    """A phone or an alarm: one or two tones, which may warble, in bursts."""
    time, length = np.arange(samples) / RATE, rng.uniform(0.1, 1.5)
    warble = 1 + rng.choice([0, 0.05, 0.15]) * np.sign(np.sin(2 * np.pi * rng.uniform(4, 20) * time))
    phases = 2 * np.pi * np.outer(300 * 2 ** rng.uniform(0, 3, rng.integers(1, 3)), np.cumsum(warble)) / RATE
    gate = events(rng, samples, lambda: 1.6 * length, lambda: np.ones(int(length * RATE)))
    return np.tanh(rng.choice([0.3, 5]) * np.sin(phases)).sum(0) * gate


def heard(rng: Generator, sound: Array) -> Array:
    """Its bands, with another echo every few seconds."""
    wet = np.zeros(len(sound) + RATE, np.float32)
    for start, stop in spans(len(sound), 3 * RATE):
        time = np.arange(RATE // 2) / RATE
        response = rng.standard_normal(len(time)) * 1e-3 ** (time / rng.uniform(0.15, 0.9)) * (time > 0.003)
        response *= 10 ** (rng.uniform(-20, 7) / 20) / np.linalg.norm(response)
        response[0] = 1
        piece = oaconvolve(sound[start:stop].astype(np.float32), response.astype(np.float32))
        wet[start : start + len(piece)] += piece / np.linalg.norm(response)
    points = Points.of(ArrayRecording(wet[None, : len(sound)] / (wet.std() + 1e-9), RATE))
    return network.bands(points.energy, points.bin_hz)


def voices(rng: Generator, talkers: Sequence[Sequence[Path]], speeds: Sequence[int]) -> list[Array]:
    passages = (np.hstack([sf.read(file, dtype="float32")[0] for file in files]) for files in talkers)
    clips = (resample_poly(passage, speed, 25) for passage in passages for speed in speeds)
    return [heard(rng, np.resize(clip, max(2 * len(clip), MIN_SECONDS * RATE))) for clip in clips]


def crops(rng: Generator, pool: Sequence[Array], chosen: Array) -> Array:
    """Each under a random smooth filter, so that a talker's own mic is no cue."""
    cut = np.array([pool[k][(start := rng.integers(len(pool[k]) - CROP)) : start + CROP] for k in chosen])
    octaves = np.log2(network.CENTRES_HZ / 60)
    curves = rng.normal(0, 2.2, (len(cut), 6)) @ np.cos(np.outer(np.arange(1, 7), octaves) * np.pi / octaves[-1])
    return cut * (10 ** (curves / 10)).astype(np.float32)[:, None]


def batch(rng: Generator, talkers: Sequence[Array], sounds: Sequence[Array], who: Array) -> Array:
    """Crops of the talkers `who` and then of other sounds, with noise, a fainter talker, and at times a narrow band."""
    wanted = np.vstack([crops(rng, talkers, who), crops(rng, sounds, rng.integers(len(sounds), size=SOUNDS))])
    levels = wanted.copy()
    for pool, decibels, count in (sounds, (8, 45), len(wanted)), (talkers, (12, 50), len(who)):
        other = crops(rng, pool, rng.integers(len(pool), size=count))
        gains = wanted[:count].mean((1, 2)) / (other.mean((1, 2)) + 1e-9) * 10 ** (-rng.uniform(*decibels, count) / 10)
        levels[:count] += other * gains[:, None, None].astype(np.float32)
    low, high = (rng.choice(edges, (len(levels), 1, 1)) for edges in ([0, 0, 0, 100, 250], [8000] * 5 + [3700]))
    return levels * (1 / (1 + (low / network.CENTRES_HZ) ** 6 + (network.CENTRES_HZ / high) ** 40)).astype(np.float32)


def train(rng: Generator, talkers: Sequence[Array], sounds: Sequence[Array], steps: int) -> Network:
    model, centres = Network(), nn.Parameter(0.1 * torch.randn(len(talkers), DIMENSIONS))
    optimiser = torch.optim.AdamW([*model.parameters(), centres], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    is_speech = (torch.arange(VOICES + SOUNDS) < VOICES).float()[:, None]
    shares = np.sqrt(list(map(len, talkers)))
    for _ in trange(steps, mininterval=30):
        levels = batch(rng, talkers, sounds, who := rng.choice(len(talkers), VOICES, p=shares / shares.sum()))
        with torch.autocast("cpu", torch.bfloat16):
            embeddings, speech = model.listen(torch.from_numpy(network.features(levels)))
        cosines = functional.normalize(embeddings[:VOICES].sum(1)) @ functional.normalize(centres).T
        own = functional.one_hot(torch.from_numpy(who), len(talkers)).float()
        # Speech is judged a quarter of a second at a time, by the louder frames.
        loudness = torch.from_numpy(np.sqrt(levels.mean(2) / (levels.mean((1, 2))[:, None] + 1e-12)) + 1e-6)
        evidence, total = (each.reshape(len(speech), -1, 8).sum(2) for each in (speech * loudness, loudness))
        loss = functional.cross_entropy(SCALE * (cosines - MARGIN * own), own)
        loss += 3 * functional.binary_cross_entropy_with_logits(evidence / total, is_speech.expand_as(total), total / 8)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return model


def equal_error_rate(rng: Generator, talkers: Sequence[Array], weights: dict[str, Array], frames: int) -> float:
    """Between pieces of so many frames, from the first and from the second half of each talker's passage."""

    def embedded(levels: Array) -> Array:
        start = rng.integers(len(levels) - frames)
        return network.listen(levels[start : start + frames], weights).embeddings.sum(0)

    early, late = (np.array([embedded(np.array_split(own, 4)[quarter]) for own in talkers]) for quarter in (0, 3))
    cosines = early @ late.T / np.outer(*(np.linalg.norm(each, axis=1) for each in (early, late)))
    same, other = np.diag(cosines), cosines[~np.eye(len(cosines), dtype=bool)]
    return min(max(np.mean(same < bound), np.mean(other >= bound)) for bound in same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--output", type=Path, default=Path(network.__file__).with_name(WEIGHTS))
    args, rng = parser.parse_args(), np.random.default_rng(0)
    torch.manual_seed(0)
    trained, unheard = split_talkers(args.speech)
    kinds = [*SOURCES, *NOISES, applause, clatter, ringing, ringing]
    sounds = [heard(rng, kinds[k % len(kinds)](rng, 4 * RATE)) for k in range(600)]
    model = train(rng, voices(rng, trained, SPEEDS), sounds, args.steps)
    model.save(args.output)
    tested, weights = voices(rng, unheard, [25]), model.weights()
    for seconds in 1, 3, 8:
        rate = np.mean([equal_error_rate(rng, tested, weights, round(31.25 * seconds)) for _ in range(8)])
        print(f"On {seconds} s of talkers that it has not heard, the equal error rate is {rate:.1%}.")


if __name__ == "__main__":
    main()
