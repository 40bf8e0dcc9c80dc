"""What the speech model is trained on: rooms from `bss_cli.mix`, separated by spatial cues alone."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile as sf
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

import bss_cli
from bss_cli.api.mix import Mixture
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.local_gaussian.rendering import WienerModel
from bss_cli.core.models.speech.features import RATE, VARIANTS
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.run import fit_separation
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.separate import make_request
from scripts.synthetic_sounds import NOISES, SOURCES, coloured

PIECE = 5 * RATE
MAX_PIECES = 7  # of one recording


class Example(NamedTuple):
    """A piece of a recording at its first mic, which has unit variance."""

    estimates: Array  # (filters, sources, samples)
    noise: Array  # (samples,): the noise stem, or zeros
    truth: Array  # (sources, samples)
    is_speech: Array  # (sources,)
    error: Array  # (sources,): the power of each stem's error over the whole recording


def examples(files: list[Path], seed: int) -> list[Example]:
    """Pieces of one simulated recording, or none if it could not be separated."""
    rng = np.random.default_rng(seed)
    try:
        mixed, is_speech = _scene(rng, files, seed)
        estimates = _estimates(mixed.mixture, count := len(is_speech))
    except bss_cli.BssError:
        return []
    truth = mixed.references[:, 0] / mixed.mixture[0].std()
    truth -= truth.mean(1, keepdims=True)
    errors = np.array([np.var(estimates[0, :count] - source, 1) for source in truth])
    rows, order = linear_sum_assignment(np.log(errors))
    error, noise, estimates = errors[rows, order], estimates[0, count:].sum(0), estimates[:, order]
    if np.mean(np.log10(truth.var(1) / error)) < 0.2:
        return []
    # Most of a conversation's error lies in its overlaps, so pieces are drawn by their error.
    by_piece = ((estimates[0] - truth) ** 2 / error[:, None]).mean(0, float).reshape(-1, PIECE).sum(1)
    chosen = rng.choice(len(by_piece), min(len(by_piece), MAX_PIECES), replace=False, p=by_piece / by_piece.sum())
    pieces = []
    for span in (slice(k * PIECE, (k + 1) * PIECE) for k in chosen):
        energy = estimates[0, :, span].var(1)
        heard = energy > 1e-4 * energy.sum()
        audio = estimates[:, heard, span], noise[span], truth[heard, span]
        pieces.append(Example(*(each.astype(np.float16) for each in audio), is_speech[heard], error[heard]))
    return pieces


def _estimates(mixture: Array, sources: int) -> Array:
    """`(filters, stems, samples)`, as the speech model gets them."""
    request = make_request(None, {"method": "full-rank", "sources": sources}, [])
    with using_threads(1):
        model = fit_separation(Timeline.of(ArrayRecording(mixture, RATE)), request).fitted.fit.model
        assert isinstance(model, WienerModel)
        first_mic = np.tile(np.eye(1, model.power.shape[1]), (len(model.stems), 1, 1))
        return model.filtered(first_mic, 0, mixture.shape[1], VARIANTS)[:, :, 0]


def _scene(rng: Generator, files: list[Path], seed: int) -> tuple[Mixture, Array]:
    """A conversation or a clip of sources that sound at once, and which of them are speech."""
    conversation = rng.random() < 0.35
    count = rng.choice([1, 2, 2, 2, 3, 3, 3, 4] if conversation else [2, 2, 2, 3, 3, 4])
    seconds = 30 if count == 1 else rng.choice([30, 30, 60, 100] if conversation else [10] * 9 + [25])
    is_speech = rng.random(count) >= rng.choice([0] * (18 if conversation else 5) + [0.5, 1])
    talkers = [_voice(rng, file) for file in rng.choice(np.array(files), count + 6, replace=False)]
    sources = [
        (np.resize(talker, 2 * seconds * RATE), RATE * rng.integers(34, 47) // 40)  # another rate shifts the voice
        if speech
        else (SOURCES[rng.integers(len(SOURCES))](rng, seconds * RATE), RATE)
        for speech, talker in zip(is_speech, talkers, strict=False)
    ]
    options = _room(rng, conversation) | {"duration": seconds, "seed": seed}
    if rng.random() < (0.65 if conversation else 0.15) or count == 1:
        babble = sum(np.resize(talker, 20 * RATE) for talker in talkers[count:])
        noise = coloured(rng, babble) if rng.random() < 0.07 else NOISES[rng.integers(len(NOISES))](rng, 20 * RATE)
        options |= {"noise": np.resize(noise, seconds * RATE), "noise_snr": "3..13" if seconds == 30 else "8..25"}
    signals, rates = zip(*sources, strict=True)
    return bss_cli.mix(list(signals), RATE, source_rates=list(rates), **options), is_speech


def _voice(rng: Generator, file: Path) -> Array:
    """At unit variance, from a random start, and at times in another colour."""
    audio, rate = sf.read(file)
    if rate != RATE or audio.ndim > 1:
        raise SystemExit(f"{file} must be mono, at {RATE} Hz")
    audio = np.roll(audio, rng.integers(len(audio)))[: len(audio) // RATE * RATE]
    audio = coloured(rng, audio) if rng.random() < 0.5 else audio
    return audio / audio.std()


def _room(rng: Generator, conversation: bool) -> dict[str, Any]:
    options = {
        "mixing": "room",
        "room": ["4..8", "4..6", "2.5..3.5"],
        "rt60": "0.13..0.48",
        "mics": rng.choice([2, 2, 2, 2, 2, 2, 3, 4, 4]),
        "spacing": 0.05 * 2 ** rng.uniform(0, 3),
        "distance": "0.6..1.6",
        "levels": "-4..4",
        "snr": rng.choice([30, 40, 40, 60]),
    }
    return options | {"turns": "2..8", "gaps": "-1.9..0.6", "sway": rng.choice([0, 0.02])} if conversation else options
