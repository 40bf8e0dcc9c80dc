"""Labelled scenes at 16 kHz from the simulator of `bss mix`, for the scripts that fit models.

    speech = talkers_in(Path("one_corpus"), Path("another"))
    scene = conversation(7, speech, seconds=30, talkers=3, device="xy", walker=True)

A keyword pins the choice of that name, and the rest are drawn from the seed. `scene.drawn` holds them all.

| Keywords | Values |
|---|---|
| the features in `bss_cli/options/scenes.py` | True or False; `plain=True` turns off all that are not named |
| `talkers` | people in a conversation, or with a close mic. A radio, a call or `unmiked` adds one more voice |
| `device` | pair, xy, ortf, line, ring, puck or phones; in a session stand, headset, lavalier or mixed |
| `mics`, `spacing`, `radius` | of a conversation's device, where it has a choice; in metres |
| `rt60`, `room`, `distance`, `arc` | seconds; three sides and the radius of the seats, in metres; 180 or 360 degrees |
| `motion` | 0 for people who keep perfectly still, 1 for usual ones, 2 for lively ones |
| `noise_snr`, `snr`, `mismatch` | dB: diffuse noise and hiss under the speech, and how much the mics' gains differ |
| `latency`, `call_leaks` | seconds by which a call's loudspeaker is late, and whether it has one |
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from scipy.signal import resample_poly

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.simulate import DRAWERS
from bss_cli.core.mixing.simulation.tracks import Track
from bss_cli.core.mixing.sources import Source
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.turns import Turn
from bss_cli.options.scenes import FEATURES, TALKERS, VOICED

RATE = 16_000
Speech = Sequence[Path | Sequence[Path]]  # per talker, a file or several


@dataclass(frozen=True, eq=False)
class Scene:
    """The audio is float32 and within full scale. The mixture is the sum of the images and the noise."""

    mixture: Array  # (channels, samples)
    images: Array  # (sources, channels, samples)
    noise: Array  # (channels, samples): diffuse noise, knocks, hum and hiss
    dry: Array  # (sources, samples)
    kinds: list[str]  # per source: talker, radio, call, music, instrument or fan. The talkers come first
    turns: list[Turn]  # when each source is heard, by start
    tracks: list[Track]  # each with its channels, role, kind and source
    drawn: dict[str, Any]  # also `voices`, the index in `speech` of each voice, and `walkers`, a list of sources
    rate: int = RATE


def talkers_in(*folders: Path | str) -> list[list[Path]]:
    """The files of each talker. As in LibriSpeech, a file's name starts with its talker, up to any hyphen."""
    talkers = defaultdict(list)
    for folder in folders:
        for path in sorted(Path(folder).rglob("*")):
            if path.suffix in (".flac", ".ogg", ".wav"):
                talkers[path.stem.split("-")[0]].append(path)
    return list(talkers.values())


def conversation(seed: int, speech: Speech, seconds: float = 60, plain: bool = False, **pins: Any) -> Scene:
    """People round one device."""
    return _scene("conversation", seed, speech, seconds, plain, pins)


def session(seed: int, speech: Speech, seconds: float = 60, plain: bool = False, **pins: Any) -> Scene:
    """Close mics among other kinds of track."""
    return _scene("session", seed, speech, seconds, plain, pins)


def _scene(kind: str, seed: int, speech: Speech, seconds: float, plain: bool, pins: dict[str, Any]) -> Scene:
    pick = Choices(seed, dict.fromkeys(FEATURES[kind], 0.0) if plain else FEATURES[kind], pins)
    count, rng = pick.one("talkers", TALKERS) + sum(map(pick.has, VOICED)), pick.rng("corpus")
    chosen = pick.given("voices", rng.permutation(len(speech))[:count].tolist())
    if len(chosen) != count:
        raise ValueError(f"this scene needs {count} voices, and has {len(chosen)}")
    voices = []
    for k in chosen:
        files = speech[k]
        audio = voice_of(files)
        voices.append(Source(str(files), ArrayRecording(np.roll(audio, rng.integers(len(audio)))[None], RATE)))
    stage = DRAWERS[kind](pick, voices, RATE, seconds)
    if unknown := pins.keys() - pick.drawn.keys() - {"spacing", "radius", "latency", "call_leaks"}:
        raise TypeError(f"this scene has no choice named {', '.join(sorted(unknown))}")
    images = np.empty((len(stage.sources), stage.channels, stage.samples), np.float32)
    mixture, dry = np.empty_like(images[0]), np.empty_like(images[:, 0])
    for block in stage.blocks():
        images[..., block.span], mixture[:, block.span], dry[:, block.span] = block.images, block.mixture, block.sources
    noise = mixture - images.sum(axis=0)
    if (peak := np.abs(mixture).max()) > 0.99:
        for audio in (mixture, images, noise, dry):
            audio *= 0.99 / peak
    return Scene(mixture, images, noise, dry, [s.kind for s in stage.sources], stage.turns, stage.tracks, pick.drawn)


def voice_of(files: Path | Sequence[Path]) -> Array:
    """The speech of one entry of `Speech`."""
    return _read((files,) if isinstance(files, Path | str) else tuple(files))


@lru_cache(maxsize=128)
def _read(paths: tuple[Path, ...]) -> Array:
    """One talker's files, end to end."""
    files = [sf.read(path, dtype="float32", always_2d=True) for path in paths]
    return np.hstack([resample_poly(audio.mean(axis=1), RATE, rate) for audio, rate in files])
