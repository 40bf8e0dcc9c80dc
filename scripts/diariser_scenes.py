"""The recordings that the diariser is fitted on, each with the truth of who owns every time-frequency point."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.recording import ArrayRecording
from scripts.scenes import RATE, Scene, Speech, conversation

MIN_SECONDS = 1  # someone who says less than this is not expected to get a stem


@dataclass(frozen=True)
class Labelled:
    mixture: Array
    owners: Array  # (bins, frames) on short frames: the loudest source at the first mic, or `sources` for the noise
    seconds: Array  # (sources,): how long each is heard
    kinds: list[str]
    drawn: dict[str, Any]

    @property
    def count(self) -> int:
        return int(np.sum(self.seconds >= MIN_SECONDS))


def recordings(seed: int, speech: Speech) -> Iterator[Labelled]:
    """A conversation, a few seconds of it, and a clip in which everyone talks at once."""
    rng = np.random.default_rng([seed, 25])

    def pins(still: float) -> dict[str, Any]:
        calm = {"motion": 0, "walker": False, "moved": False, "seat_change": False, "knocks": False, "agc": False}
        clean = {"noise_snr": rng.uniform(30, 70), "hum": False}
        steady = {kind: rng.random() < 0.06 for kind in ("radio", "music", "fan")}
        return steady | (calm if rng.random() < still else {}) | (clean if rng.random() < still else {})

    talkers = int(rng.choice([1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 8]))
    seconds = round(np.clip(rng.uniform(14, 36) * (talkers + 0.5) ** 0.85, 18, 130))
    walker = {"walker": rng.random() < (0.5 if talkers == 1 else 0.25)}
    talk = conversation(seed, speech, seconds, talkers=talkers, **walker | pins(0.2))
    yield labelled(talk, 0, seconds)
    yield labelled(talk, start := rng.uniform(0, seconds - 18), start + rng.uniform(4, 17.9))
    seconds = round(rng.uniform(18, 32) if rng.random() < 0.3 else rng.uniform(3, 13))
    talkers = int(rng.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 5]))
    clip = conversation(seed + 10**6, speech, seconds, talkers=talkers, at_once=True, **pins(0.6))
    yield labelled(clip, 0, seconds)


def labelled(scene: Scene, start: float, stop: float) -> Labelled:
    """A fan counts as noise."""
    span, fan = slice(round(start * RATE), round(stop * RATE)), np.array(scene.kinds) == "fan"
    parts = np.vstack([scene.images[~fan, 0, span], scene.noise[0, span] + scene.images[fan, 0, span].sum(0)])
    owners = power(short_frames(RATE).analyse(ArrayRecording(parts, RATE))).argmax(1).astype(np.uint8)
    seconds = np.zeros(len(fan))
    for turn in scene.turns:
        seconds[turn.source] += max(min(turn.stop, stop) - max(turn.start, start), 0)
    kinds = [kind for kind in scene.kinds if kind != "fan"]
    return Labelled(scene.mixture[:, span], owners, seconds[~fan], kinds, scene.drawn)
