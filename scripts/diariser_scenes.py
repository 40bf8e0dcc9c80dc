"""The recordings that the diariser is fitted on, each with the truth of who owns every time-frequency point."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.recording import ArrayRecording, Recording
from scripts.scenes import RATE, Scene, Speech, conversation

MIN_SECONDS = 2  # someone who says less than this is not expected to get a stem


@dataclass(frozen=True)
class Labelled:
    mixture: Array
    owners: Array  # (bins, frames) on short frames: the loudest source at the first mic, or `sources` for the noise
    seconds: Array  # (sources,): how long each is heard
    kinds: list[str]
    drawn: dict[str, Any]

    @property
    def counts(self) -> tuple[int, int]:
        """The least and the most stems that would be right, since a few words may or may not get one."""
        return int(np.sum(self.seconds >= MIN_SECONDS)), np.count_nonzero(self.seconds)

    @cached_property
    def recording(self) -> Recording:
        """As the diariser gets it."""
        audio = self.mixture - self.mixture.mean(1, keepdims=True)
        return ArrayRecording(audio / audio.std(1, keepdims=True), RATE)

    @property
    def overlapping(self) -> bool:
        """Whether most of the time several talkers speak."""
        return bool(self.seconds[np.array(self.kinds) == "talker"].sum() > 1.6 * self.mixture.shape[1] / RATE)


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


def usual_recordings(seed: int, speech: Speech) -> Iterator[Labelled]:
    """The same at its commonest: a meeting of a few, among whom place often misleads, and a clean clip."""
    rng = np.random.default_rng([seed, 26])
    talkers, seconds = int(rng.choice([2, 2, 3, 3, 4])), round(rng.uniform(50, 120))
    usual = {"noise_snr": rng.uniform(15, 35), "distance": rng.uniform(0.7, 1.7), "music": False, "radio": False}
    odd = {"walker": rng.random() < 0.45, "same_delay": rng.random() < 0.3, "moved": rng.random() < 0.15}
    yield labelled(conversation(seed + 2 * 10**6, speech, seconds, talkers=talkers, **usual, **odd), 0, seconds)
    talkers, seconds = int(rng.choice([2, 2, 3, 3, 4])), round(rng.uniform(4, 12))
    clean = {"noise_snr": rng.uniform(30, 80), "rt60": rng.uniform(0.15, 0.5), "distance": rng.uniform(0.7, 1.5)}
    clip = conversation(seed + 3 * 10**6, speech, seconds, True, talkers=talkers, at_once=True, motion=0, **clean)
    yield labelled(clip, 0, seconds)


def long_clip(seed: int, speech: Speech) -> Iterator[Labelled]:
    """People who talk without a break for so long that they might be taken for one person in a conversation."""
    rng = np.random.default_rng([seed, 27])
    talkers, seconds = int(rng.choice([1, 2, 2, 3, 3, 4, 4])), round(rng.uniform(18, 26))
    still = {"motion": rng.choice([0, 0, 1]), "noise_snr": rng.uniform(8, 35), "rt60": rng.uniform(0.2, 0.7)}
    yield labelled(
        conversation(seed + 4 * 10**6, speech, seconds, True, talkers=talkers, at_once=True, **still), 0, seconds
    )


def misleading(seed: int, speech: Speech) -> Iterator[Labelled]:
    """A meeting in which two people have one voice, or else in which everyone moves at some time."""
    rng = np.random.default_rng([seed, 28])
    talkers, seconds = int(rng.choice([2, 3, 3, 4, 5])), round(rng.uniform(50, 100))
    pins = {"noise_snr": rng.uniform(18, 45), "distance": rng.uniform(0.7, 1.5), "rt60": rng.uniform(0.2, 0.6)}
    if rng.random() < 0.4:
        pins |= {"voices": rng.permutation(len(speech))[: talkers - 1][np.arange(talkers) % (talkers - 1)].tolist()}
        pins |= {"motion": rng.choice([0, 0.5, 1])}
    else:
        pins |= {str(rng.choice(["moved", "moved", "seat_change", "walker"])): True}
    yield labelled(conversation(seed + 5 * 10**6, speech, seconds, True, talkers=talkers, **pins), 0, seconds)


def beside_a_radio(seed: int, speech: Speech) -> Iterator[Labelled]:
    """A conversation in a quiet room, but for speech or music that never stops."""
    rng = np.random.default_rng([seed, 29])
    talkers = int(rng.choice([1, 2, 2, 3, 4, 5]))
    pins = {"noise_snr": rng.uniform(25, 60), "distance": rng.uniform(0.7, 1.5), "rt60": rng.uniform(0.15, 0.5)}
    pins |= {str(rng.choice(["radio", "music", "music"])): True, "motion": rng.choice([0, 0, 1])}
    seconds = round(rng.uniform(12, 20) * (talkers + 1))
    yield labelled(conversation(seed + 6 * 10**6, speech, seconds, True, talkers=talkers, **pins), 0, seconds)


def dry_clip(seed: int, speech: Speech) -> Iterator[Labelled]:
    """A few seconds in a studio, where nothing can hide a source."""
    rng = np.random.default_rng([seed, 30])
    talkers, seconds = int(rng.choice([1, 1, 2, 2, 3])), round(rng.uniform(3, 8))
    pins = {"noise_snr": rng.uniform(35, 80), "distance": rng.uniform(0.5, 1.1), "rt60": rng.uniform(0.15, 0.3)}
    pins |= {"motion": 0, "at_once": True, "device": str(rng.choice(["pair", "line", "ring"]))}
    yield labelled(conversation(seed + 7 * 10**6, speech, seconds, True, talkers=talkers, **pins), 0, seconds)


def lone_walker(seed: int, speech: Speech) -> Iterator[Labelled]:
    """Someone who paces and talks on, and so is at several places within one clip."""
    rng = np.random.default_rng([seed, 31])
    pins = {"noise_snr": rng.uniform(10, 40), "rt60": rng.uniform(0.25, 0.8), "walker": True, "at_once": True}
    scene = conversation(seed + 8 * 10**6, speech, 30, True, talkers=1, **pins)
    yield labelled(scene, start := rng.uniform(0, 12), start + rng.uniform(8, 17.9))
    yield labelled(scene, rng.uniform(0, 11), 30)


def interview(seed: int, speech: Speech) -> Iterator[Labelled]:
    """Two people who have one delay at a pair of mics, or else two or three of whom someone does not stay put."""
    rng = np.random.default_rng([seed, 32])
    pins = {"noise_snr": rng.uniform(15, 40), "distance": rng.uniform(0.6, 1.5), "rt60": rng.uniform(0.25, 0.8)}
    pins |= {"knocks": rng.random() < 0.5, "agc": rng.random() < 0.4}
    if rng.random() < 0.5:
        pins |= {"talkers": 2, "same_delay": True, "device": "pair", "spacing": rng.uniform(0.04, 0.18)}
    else:
        pins |= {
            "talkers": int(rng.choice([2, 2, 3])),
            str(rng.choice(["walker", "walker", "moved", "seat_change"])): True,
        }
        pins |= {"device": "puck", "mics": 4} if rng.random() < 0.4 else {"device": "pair"}
    seconds = round(rng.uniform(60, 120))
    yield labelled(conversation(seed + 9 * 10**6, speech, seconds, True, **pins), 0, seconds)


def scenes_from(seed: int, speech: Speech) -> Iterator[Labelled]:
    """Each drawer takes the seeds that leave some remainder, and so has a share of them."""
    shares = {recordings: (1, 0), usual_recordings: (2, 1), misleading: (2, 0), dry_clip: (2, 0), long_clip: (2, 0)}
    for draw, (divisor, remainder) in (
        shares | {beside_a_radio: (3, 0), lone_walker: (5, 0), interview: (2, 1)}
    ).items():
        if seed % divisor == remainder:
            yield from draw(seed, speech)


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
