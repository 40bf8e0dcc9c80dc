"""What the speech model is trained on: simulated rooms, separated by spatial cues alone.

Some hold conversations of people who move, and the room method is given their true turns. The rest are clips of
sources that keep still and sound at once, which need not be speech.
"""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import soundfile as sf
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

import bss_cli
from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.models.local_gaussian.rendering import WienerModel
from bss_cli.core.models.speech.features import RATE, VARIANTS
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.run import fit_separation
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.turns import GivenTurns
from bss_cli.options.separate import make_request
from scripts.scenes import Speech, conversation, voice_of
from scripts.synthetic_sounds import NOISES, SOURCES, coloured

PIECE = 5 * RATE
MAX_PIECES = 7  # of one recording


class Room(NamedTuple):
    mixture: Array  # (mics, samples)
    truth: Array  # (sources, samples), at the first mic
    is_speech: Array  # (sources,)
    turns: GivenTurns | None = None


class Example(NamedTuple):
    """A piece of a recording at its first mic, which has unit variance."""

    estimates: Array  # (filters, sources, samples)
    noise: Array  # (samples,): the noise stem, or zeros
    truth: Array  # (sources, samples)
    is_speech: Array  # (sources,)
    error: Array  # (sources,): the power of each stem's error over the whole recording


def examples(speech: Speech, seed: int) -> list[Example]:
    """Pieces of one simulated recording, or none if it could not be separated."""
    rng = np.random.default_rng(seed)
    try:
        room = _clip(rng, speech, seed) if seed % 2 else _conversation(rng, speech, seed)
        estimates = _estimates(room)
    except bss_cli.BssError:
        return []
    is_speech, count, truth = room.is_speech, len(room.truth), room.truth / room.mixture[0].std()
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


def _estimates(room: Room) -> Array:
    """`(filters, stems, samples)`, as the speech model gets them."""
    request = make_request(None, {"method": "full-rank", "sources": len(room.truth)}, [])
    with using_threads(1):
        timeline = Timeline.of(ArrayRecording(room.mixture, RATE))
        model = fit_separation(timeline, request, turns=room.turns).fitted.fit.model
        assert isinstance(model, WienerModel)
        first_mic = np.eye(1, model.power.shape[1])
        return model.filtered(first_mic, 0, room.mixture.shape[1], VARIANTS)[:, :, 0]


def _conversation(rng: Generator, speech: Speech, seed: int) -> Room:
    """Few mics leave the most to the speech model, so they are drawn most often."""
    pins: dict[str, Any] = dict.fromkeys(("radio", "music", "fan", "moved"), False)
    pins |= {"talkers": int(rng.choice([1, 2, 2, 2, 2, 3, 3, 3, 3, 4])), "mics": int(rng.choice([2] * 7 + [3, 4, 4]))}
    if rng.random() < 0.15:
        pins |= {"motion": 0, "walker": False, "rt60": rng.uniform(0.15, 0.45)}
    scene = conversation(seed, speech, 10 * (pins["talkers"] + 2), **pins)
    turns = GivenTurns.of([(str(turn.source), turn.start, turn.stop) for turn in scene.turns], np.inf)
    heard = sorted({turn.source for turn in scene.turns})
    mixture = _coded(rng, scene.mixture) if len(scene.mixture) == 2 and rng.random() < 0.15 else scene.mixture
    return Room(mixture, scene.images[heard, 0], np.ones(len(heard), bool), turns)


def _coded(rng: Generator, audio: Array) -> Array:
    """Through a lossy codec."""
    level, stored = rng.uniform(0.3, 0.9), BytesIO()
    with sf.SoundFile(stored, "w", RATE, len(audio), format="OGG", compression_level=level) as file:
        for span in spans(audio.shape[1], RATE):
            file.write(audio[:, slice(*span)].T)
    return sf.read(BytesIO(stored.getvalue()))[0].T


def _clip(rng: Generator, speech: Speech, seed: int) -> Room:
    count, seconds = rng.choice([2, 2, 2, 3, 3, 4]), 10
    is_speech = rng.random(count) >= rng.choice([0, 0, 0, 0, 0, 0.5, 1])
    talkers = [_voice(rng, voice_of(speech[k])) for k in rng.choice(len(speech), count + 6, replace=False)]
    sources = [
        (np.resize(talker, 2 * seconds * RATE), RATE * rng.integers(34, 47) // 40)  # another rate shifts the voice
        if speaks
        else (SOURCES[rng.integers(len(SOURCES))](rng, seconds * RATE), RATE)
        for speaks, talker in zip(is_speech, talkers, strict=False)
    ]
    options = _still_room(rng) | {"duration": seconds, "seed": seed}
    if rng.random() < 0.15:
        babble = sum(np.resize(talker, seconds * RATE) for talker in talkers[count:])
        noise = coloured(rng, babble) if rng.random() < 0.07 else rng.choice(np.array(NOISES))(rng, seconds * RATE)
        options |= {"noise": noise, "noise_snr": "8..25"}
    signals, rates = zip(*sources, strict=True)
    mixed = bss_cli.mix(list(signals), RATE, source_rates=list(rates), **options)
    return Room(mixed.mixture, mixed.references[:, 0], is_speech)


def _voice(rng: Generator, audio: Array) -> Array:
    """At unit variance, from a random start, and at times in another colour."""
    audio = np.roll(audio, rng.integers(len(audio)))[: len(audio) // RATE * RATE]
    audio = coloured(rng, audio) if rng.random() < 0.5 else audio
    return audio / audio.std()


def _still_room(rng: Generator) -> dict[str, Any]:
    return {
        "mixing": "room",
        "room": ["4..8", "4..6", "2.5..3.5"],
        "rt60": "0.13..0.48",
        "mics": rng.choice([2, 2, 2, 2, 2, 2, 3, 4, 4]),
        "spacing": 0.05 * 2 ** rng.uniform(0, 3),
        "distance": "0.6..1.6",
        "levels": "-4..4",
        "snr": rng.choice([30, 40, 40, 60]),
    }
