"""Recordings as people bring them, each with its true tracks and roles: odd tracks, mixed recorders and mishaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, sosfilt

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.simulation.tracks import NOMINAL, Dynamics, Follower
from bss_cli.core.pipeline.roles.tracks import MIX, NOISE, Assigned
from scripts.role_rooms import (
    RATE,
    SECONDS,
    Cast,
    Take,
    by_filters,
    by_geometry,
    dry_sounds,
    lopsided,
    part_of_room,
    simulated_room,
    sources,
    steady,
)
from scripts.scenes import Speech

SETS_OF_SOUNDS = 11
# What the simulated rooms lack, by the last of its seeds.
SKETCHES = {
    449: by_geometry,
    479: partial(by_filters, kind="panned"),
    519: lopsided,
    534: steady,
    599: partial(by_geometry, wet=True),
}


@dataclass(frozen=True)
class Case:
    audio: Array  # (channels, samples)
    own: Array  # shaped alike: on a close track or feed, its own source alone
    files: Array  # (channels,): the file that each came in
    tracks: list[Assigned]
    kinds: list[str]  # per track
    mixing: str | None  # of the room tracks
    stray: bool


def cases(seed: int, speech: Speech, cache: Path, count: int, *, wide: bool = False) -> Iterator[Case]:
    """Recordings from one simulated room. Unless they are `wide`, some have filters in place of the room."""
    scene, rng = simulated_room(seed, speech, cache, wide=wide), np.random.default_rng([seed, 1])
    sounds = dry_sounds(seed % SETS_OF_SOUNDS + SETS_OF_SOUNDS * wide, speech, cache)
    while count:
        is_room = wide or rng.random() < (0.8 if seed % 2 == 0 or seed >= 300 else 0.35)
        seconds = SECONDS if wide or rng.random() < (0.6 if is_room else 0.15) else 0.5 * 40 ** rng.random() ** 0.55
        start = int(rng.uniform(0, SECONDS - seconds) * RATE)
        span = slice(start, start + int(seconds * RATE))
        cast = part_of_room(rng, scene, span) if is_room else by_filters(rng, sounds, span.stop - start)
        if sum(take.audio.shape[1] for take in cast.takes) > 1 or (cast.takes and rng.random() < 0.3):
            case = _recorded(rng, cast, sounds, 1.5 if wide else 1)
            if len(case.audio) > 1 and case.audio.std(1).all():
                count -= 1
                yield case


def sketched_cases(seed: int, speech: Speech, cache: Path, count: int) -> Iterator[Case]:
    """Recordings with no simulated room."""
    rng, sounds = np.random.default_rng([seed, 2]), dry_sounds(seed % SETS_OF_SOUNDS, speech, cache)
    sketch = next(each for last, each in SKETCHES.items() if seed <= last)
    for _ in range(count):
        yield _recorded(rng, sketch(rng, sounds, int(rng.choice([6, 10, 16, SECONDS]) * RATE)), sounds, 1)


def _recorded(rng: Generator, cast: Cast, sounds: tuple[Array, Array, Array], extent: float) -> Case:
    takes, samples = cast.takes, cast.takes[0].audio.shape[-1]
    for take in takes:
        take.audio *= NOMINAL / (take.audio[0].std() + 1e-9)
        if take.role == "feed" or take.kind in ("matrix", "panned"):
            continue
        if len(takes) > 1 or rng.random() < 0.3:
            _treat(rng, take, extent)
        if take.audio.shape[1] > 1 and len(takes) == 1 and rng.random() < 0.3:
            _mishap(rng, take.audio[:, rng.integers(take.audio.shape[1])][:, None], extent)
    if rng.random() < 0.14 and samples > 3 * RATE and cast.takes[0].kind != "panned":
        takes.append(_feed(rng, sounds, samples))
    if sum(take.role in ("close", "feed") for take in takes) > 1 and rng.random() < 0.16:
        takes.insert(rng.choice([0, len(takes)]), _mix(rng, takes))
    else:
        for take in takes * (len(takes) > 1):
            if rng.random() < 0.25 / len(takes):
                _mishap(rng, take.audio, extent)
    if rng.random() < 0.1:
        takes.append(_noise(rng, samples))
    if rng.random() < 0.5:
        takes = [takes[k] for k in rng.permutation(len(takes))]

    audio, own = np.concatenate([take.audio for take in takes], 1)
    if rng.random() < 0.15:  # a codec's noise follows the level of the sound
        audio *= 1 + 10 ** rng.uniform(-2.5, -1.4) * rng.standard_normal(audio.shape, np.float32)
    owners = np.repeat(np.arange(len(takes)), [take.audio.shape[1] for take in takes])
    shared = np.array([take.role == "room" or take.kind in ("music", "phone") for take in takes])[owners]
    layouts = 0 * owners, owners, np.arange(len(owners)), (owners + 1) * shared
    files = layouts[rng.choice(4, p=[0.45, 0.38, 0.07, 0.1])]
    tracks = []
    for k, take in enumerate(takes):
        # A lone mic that hears no other track's sound needs no cleaning, so it may as well be a feed.
        role = "feed" if not take.hears and take.audio.shape[1] == 1 and take.role != "unused" else take.role
        cause = {"mix": MIX, "noise": NOISE}.get(take.kind, "")
        tracks.append(Assigned(tuple(np.flatnonzero(owners == k).tolist()), role, cause=cause))
    return Case(audio, own, files, tracks, [take.kind for take in takes], cast.mixing, cast.stray)


def _treat(rng: Generator, take: Take, extent: float) -> None:
    """What a track's own mic, preamp and recorder do to it."""
    if rng.random() < 0.45:
        kind = rng.choice(["high", "low"])
        hertz = 60 * (6 * extent) ** rng.random() if kind == "high" else rng.uniform(500, 3500)
        filtered = sosfilt(
            butter(rng.integers(1, 3), hertz, kind, fs=RATE, output="sos").astype(np.float32), take.audio
        )
        take.audio = filtered + np.float32(rng.choice([0, 0.3])) * take.audio
    if rng.random() < 0.15:
        take.audio[0] += (
            NOMINAL * 10 ** rng.uniform(-3, -1.4 / extent**0.5) * rng.standard_normal(take.audio.shape[1:], np.float32)
        )
    if rng.random() < 0.25 * extent:
        kinds = [Dynamics.automatic_gain, Dynamics.compressor, Dynamics.compressor, Dynamics.gate]
        take.audio *= Follower(kinds[rng.integers(4 if take.role == "close" else 2)](rng), RATE).follow(take.audio[0])
    if rng.random() < 0.3:  # aligning is right only to the time that sound takes, and a radio link is late
        take.audio = np.roll(take.audio, rng.integers(-50 * extent, 50 * extent), -1) * np.float32(rng.choice([1, -1]))


def _mishap(rng: Generator, audio: Array, extent: float) -> None:
    """In place: a bump, a delay, a step in gain, or a time of silence or hiss."""
    samples = audio.shape[-1]
    length = int(rng.uniform(0.05, 0.3 * extent) * samples)
    part = audio[..., rng.choice([0, samples - length, rng.integers(samples - length)]) :][..., :length]
    match rng.integers(5):
        case 0:
            bump = part[0, :, : rng.integers(RATE // 3) + 1]
            bump += (
                NOMINAL
                * rng.uniform(1, 8)
                * rng.standard_normal(bump.shape)
                * np.exp(-np.linspace(0, 4, bump.shape[1]))
            )
        case 1:
            audio[:] = np.roll(audio, int(RATE * 0.002 * (25 * extent) ** rng.random()), -1)
        case 2:
            part *= 10 ** rng.uniform(-0.7, 0.7)
        case kind:
            part[:] = 0
            part[0] = (kind == 3) * NOMINAL * 10 ** rng.uniform(-3, -1.5) * rng.standard_normal(part.shape[1:])


def _feed(rng: Generator, sounds: tuple[Array, Array, Array], samples: int) -> Take:
    """Someone far away, or stereo music that may have reverb and wide instruments."""
    if rng.random() < 0.4:
        audio, kind = sources(rng, sounds, 2, samples, turns=True)[:1], "call"
    else:
        parts, kind = (
            np.roll(sounds[1][rng.permutation(5)[: rng.integers(2, 5)]], rng.integers(SECONDS * RATE), 1),
            "music",
        )
        pans = rng.uniform(0, np.pi / 2, len(parts))
        audio = np.array([np.cos(pans), np.sin(pans)], np.float32) @ parts[:, :samples]
        for lag in rng.integers(1, RATE // 8, 6) * (rng.random() < 0.6):
            audio += rng.normal(0, 0.12, (2, 1)).astype(np.float32) * np.roll(audio[::-1], lag, 1)
        audio = np.roll(audio * (np.arange(samples) < rng.uniform(0.12, 1.2) * samples), rng.integers(samples), 1)
    audio = audio * (NOMINAL / (audio.std() + 1e-9))
    hiss = rng.choice([0, NOMINAL * 10 ** rng.uniform(-4, -2)]) * rng.standard_normal(audio.shape)
    return Take("feed", np.array([audio + hiss, audio], np.float32), kind, hears=False)


def _mix(rng: Generator, takes: list[Take]) -> Take:
    """A recorder's own mix, which may have a limiter and be a little late."""
    inputs = np.vstack([take.audio[0] for take in takes if take.role != "room" or rng.random() < 0.5])
    pans = np.pi / 4 + rng.choice([0.1, 0.4, 0.7]) * rng.uniform(-1, 1, len(inputs))
    faders = np.array([np.cos(pans), np.sin(pans)])[: rng.choice([1, 2, 2])] * rng.uniform(0.3, 1, len(inputs))
    audio = np.roll(faders.astype(np.float32) @ inputs, rng.choice([0, 0, rng.integers(16)]), 1)
    if rng.random() < 0.3:
        audio *= Follower(Dynamics((rng.uniform(3, 12), 36), (0, -24), 0.003, 60), RATE).follow(audio)
    audio += NOMINAL * 10 ** rng.uniform(-5, -2.5) * rng.standard_normal(audio.shape, np.float32)
    return Take("unused", np.array([audio, 0 * audio]), "mix")


def _noise(rng: Generator, samples: int) -> Take:
    """Timecode, or the hiss and hum of an input with no mic."""
    if rng.random() < 0.35:
        flips = np.c_[np.ones(samples), rng.integers(2, size=samples)].ravel()
        audio = (-1) ** np.cumsum(flips)[(np.arange(samples) * rng.uniform(0.45, 0.6)).astype(int)]
    else:
        hum = np.sin(2 * np.pi * rng.choice([50, 60]) * np.outer(np.arange(1, 7), np.arange(samples) / RATE))
        audio = sosfilt([[1, 0, 0, 1, -rng.choice([0, 0.9]), 0]], rng.standard_normal(samples))
        audio += rng.choice([0, 0, 3]) * rng.exponential(1, 6) @ hum
    return Take("unused", np.array([[NOMINAL * audio], [0 * audio]], np.float32), "noise", hears=False)
