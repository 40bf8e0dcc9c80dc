"""Recordings with their true tracks and roles, before anything is done to them by a recorder.

Rooms are slow to simulate, so each has many kinds of track, and many recordings take a part of it. Everything is at
8 kHz, since no cue of the roles lies higher.
"""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from numpy.random import Generator
from scipy.signal import butter, oaconvolve, resample_poly, sosfilt

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.noise import coherence_factor
from bss_cli.core.mixing.rooms import SOUND
from bss_cli.core.mixing.simulation.sounds import drums, instrument
from bss_cli.core.mixing.simulation.speech import meeting_turns
from scripts.scenes import Scene, Speech, conversation, session
from scripts.synthetic_sounds import SOURCES

RATE, SECONDS = 8000, 24
HARD = range(180, 360)  # the seeds of rooms that are of the kinds most easily taken for another
STORED = 1000  # the gain that keeps faint sound within half precision
EXTRAS = {
    "unmiked": 0.1,
    "phone": 0.35,
    "band": 0.25,
    "call": 0.4,
    "di": 0.25,
    "music": 0.3,
    "room_mic": 0.6,
    "camera": 0.6,
}


@dataclass
class Take:
    """One track."""

    role: str
    audio: Array  # (2, channels, samples): all that it holds, and its own source alone
    kind: str = ""
    hears: bool = True  # whether it takes in the sound of any other track


@dataclass
class Cast:
    takes: list[Take]
    mixing: str | None = None  # of its room tracks, if it is known
    stray: bool = False  # whether a source with no track of its own sounds among close mics


def simulated_room(seed: int, speech: Speech, cache: Path, *, wide: bool = False) -> Scene:
    """A session or a conversation, by turns. `wide` goes past the ranges that the classifiers are fitted on."""
    if not (path := cache / f"room_{seed}.pickle").exists():
        rng = np.random.default_rng(seed)
        pins = {"at_once": rng.random() < 0.2, "motion": 0} if rng.random() < 0.45 else {}
        if wide:
            pins |= {"rt60": 0.12 * 10 ** rng.random(), "snr": rng.uniform(30, 80), "motion": rng.uniform(0, 2.5)}
        if seed in HARD:
            pins |= _hard(rng, seed)
        if pins.get("device") == "pair" or seed % 2:
            pins |= {"at_once": True, "noise_snr": rng.uniform(20, 60)} if rng.random() < 0.2 else {}
            scene = conversation(seed, speech, SECONDS, agc=False, **pins)
        else:
            pins = {name: rng.random() < chance / (1 + 2 * (seed in HARD)) for name, chance in EXTRAS.items()} | pins
            pins |= dict.fromkeys(["mix", "dead", "hiss", "compressor", "gate", "shuffled"], False)
            if wide:
                pins |= {"noise_snr": rng.uniform(15, 60), "talkers": int(rng.choice([2, 2, 3, 3, 4, 5, 6, 10]))}
            scene = session(seed, speech, SECONDS, **pins)
        images, noise = (_halved(STORED * each).astype(np.float16) for each in (scene.images, scene.noise))
        path.write_bytes(pickle.dumps(replace(scene, mixture=np.zeros(0), dry=np.zeros(0), images=images, noise=noise)))
    scene = pickle.loads(path.read_bytes())
    return replace(
        scene, images=scene.images.astype(np.float32) / STORED, noise=scene.noise.astype(np.float32) / STORED
    )


def _hard(rng: Generator, seed: int) -> dict[str, Any]:
    """Sessions and devices, by turns."""
    tight = {"device": "lavalier", "distance": rng.uniform(0.3, 0.55), "rt60": rng.uniform(0.3, 0.9), "phone": False}
    band = {"band": True, "talkers": 1, "at_once": True, "distance": rng.uniform(0.6, 2)}
    call = {"call": True, "call_leaks": True, "talkers": 1}
    sessions = tight | {"talkers": 2}, band, tight | {"talkers": int(rng.integers(2, 4))}, call, band
    tiny = {"device": "pair", "spacing": rng.uniform(0.008, 0.03)}
    devices = {"device": "xy"}, {"device": "phones"}, tiny, {"device": "xy", "rt60": 0.2}, {"device": "ortf"}
    if seed < 300:
        return (devices if seed % 2 else sessions)[seed // 2 % 5]
    # Mics that stand apart at some distance from the talkers, and close mics that are hardly any nearer.
    apart = {
        "device": "pair",
        "spacing": rng.uniform(0.3, 1.2),
        "distance": rng.uniform(1, 2),
        "at_once": seed % 3 == 0,
    }
    ears = {"device": "pair", "spacing": rng.uniform(0.15, 0.25), "at_once": seed % 3 > 0, "noise_snr": 40}
    return (tight | {"talkers": 2, "band": False, "unmiked": False}, apart, apart, ears)[seed % 4]


def dry_sounds(seed: int, speech: Speech, cache: Path) -> tuple[Array, Array, Array]:
    """Some voices, instruments and other sounds, each `(sounds, samples)` at unit variance."""
    if not (path := cache / f"sounds_{seed}.npy").exists():
        rng = np.random.default_rng(seed)
        voices = [sf.read(speech[k][0])[0] for k in rng.permutation(len(speech))[:10]]
        players = [*[instrument] * 4, drums, *(SOURCES[k] for k in rng.integers(len(SOURCES), size=2))]
        sounds = *voices, *(player(rng, 24 * RATE) for player in players), rng.normal(size=48 * RATE)
        np.save(path, np.array([np.resize(_halved(x / x.std()), SECONDS * RATE) for x in sounds], np.float32))
    return tuple(np.split(np.load(path), [10, 15]))


def part_of_room(rng: Generator, scene: Scene, span: slice) -> Cast:
    """Some of a room's tracks, in which some of its sources sound: throughout, for one line, or never."""
    images, is_session = scene.images[..., span], any(track.role == "close" for track in scene.tracks)
    sounds = rng.random(len(images)) < rng.choice([1, 1, 0.8, 0.6])
    kept = [rng.random() < {"close": 0.92, "feed": 0.5, "room": 0.4 if is_session else 1}[t.role] for t in scene.tracks]
    if scene.kinds.count("instrument") > 1 and rng.random() < 0.4:  # a band, with at most one singer
        sounds = np.array([kind == "instrument" for kind in scene.kinds])
        sounds[0] = rng.random() < 0.5
    far = is_session and scene.drawn["distance"] > 0.6 and rng.random() < 0.18  # no mic is anyone's own
    for k, track in enumerate(scene.tracks):
        if track.role == "room":
            kept[k] |= far
        elif track.role == "feed":
            kept[k] = sounds[track.source] = kept[k] and sounds[track.source]
        else:
            kept[k] = not sounds[track.source] if far else kept[k] and (sounds[track.source] or rng.random() < 0.4)
    gains = sounds[:, None] * np.ones(images.shape[-1], np.float32)
    time = np.arange(span.start, span.stop, dtype=np.float32) / RATE
    seconds, shifts = np.zeros(len(images)), np.zeros(len(images), int)
    for k in np.flatnonzero(sounds):
        turns = np.clip([(t.start, t.stop) for t in scene.turns if t.source == k], time[0], time[-1]).reshape(-1, 2)
        seconds[k] = np.diff(turns).sum()
        if scene.kinds[k] == "talker" and seconds[k] > 3 and sounds.sum() > 1 and rng.random() < 0.18:
            start, stop = turns[np.diff(turns).argmax()]
            stop = min(stop, start + rng.uniform(0.7, 2))
            gains[k] = np.interp(time, [start - 0.02, start, stop, stop + 0.3], [0, 1, 1, 0]) * rng.uniform(0.3, 1)
            shifts[k] = rng.choice([0, rng.integers(len(time))])  # into someone else's turn
    if not is_session and rng.random() < (0.6 if 0.12 < scene.drawn.get("spacing", 0) < 0.26 else 0.1):
        images = _behind_a_head(rng, images)
    takes, quiet = [], rng.random() < 0.25
    for track in (track for track, keep in zip(scene.tracks, kept, strict=True) if keep):
        channels = list(track.channels)
        if track.role == "room" and rng.random() < 0.3:
            channels = sorted(rng.permutation(channels)[: 1 if is_session else rng.integers(2, 5)])
        heard = {k: np.roll(images[k, channels] * gains[k], shifts[k], 1) for k in np.flatnonzero(sounds)}
        speaks = track.source is not None and seconds[track.source] > 0.3
        own = heard[track.source] if speaks else 0
        whole = sum(heard.values(), (0.1 if quiet else 1) * scene.noise[channels, span])
        role = track.role if speaks else "room"
        if speaks or track.role != "feed":
            takes.append(Take(role, np.array(np.broadcast_arrays(whole, own), np.float32), track.kind, role != "feed"))
    if scene.drawn.get("device") == "pair" and scene.drawn["spacing"] > 0.3:  # so far apart, they are two tracks
        takes = [Take("room", take.audio[:, [k]], "phone") for take in takes for k in range(2)]
    mics = [take for take in takes if take.hears]
    leaks = any(t.role == "feed" and sounds[t.source] and images[t.source, 0].any() for t in scene.tracks)
    if len(mics) == 1 and not leaks:
        mics[0].hears = False
    owned = {track.source for track, keep in zip(scene.tracks, kept, strict=True) if keep}
    stray = is_session and not far and not owned >= set(np.flatnonzero(seconds))
    return Cast(takes if seconds.max() > 0.3 else [], "room", stray)


def by_filters(rng: Generator, sounds: tuple[Array, Array, Array], samples: int, kind: str = "") -> Cast:
    """A recording with no simulated room: a matrix, a panned mix, short filters, bare delays or a call."""
    kind = kind or rng.choice(
        ["matrix", "panned", "filters", "delays", "close", "call"], p=[0.24, 0.38, 0.06, 0.09, 0.09, 0.14]
    )
    channels = 2 if kind == "panned" else rng.choice([2, 2, 2, 2, 3, 3, 4, 4, 6, 8])
    count = {"panned": rng.integers(2, 7), "close": channels, "call": channels}.get(kind)
    count = count or int(np.clip(channels + rng.choice([-2, -1, 0, 0, 0, 0, 1, 2]), 1 + (kind == "matrix"), 8))
    dry = sources(rng, sounds, count, samples, turns=rng.random() < (0.85 if kind in ("close", "call") else 0.25))
    shape, own = (channels, count), np.eye(channels, count)
    delays, reverb, mixing = np.zeros(shape), -np.inf, "room"
    match kind:
        case "matrix" | "panned":
            angles = np.radians(rng.choice([0, 45, 90, *rng.uniform(0, 90, 12)], count, replace=False))
            matrices = (
                rng.uniform(-1, 1, shape),
                rng.uniform(0.1, 1, shape),
                own + rng.normal(0, 0.3 ** rng.uniform(0.5, 3), shape),
            )
            gains = np.array([np.cos(angles), np.sin(angles)]) if kind == "panned" else matrices[rng.integers(3)]
            if rng.random() < (0.65 if kind == "panned" else 0.12):
                reverb = rng.uniform(-35, -5)
            mixing = "gains" if reverb < -29 else "gains with reverb" if reverb < -13 else "room"
        case "filters" | "delays":
            gains = 10 ** (rng.normal(0, rng.uniform(0, 4), shape) / 20)
            delays, reverb = rng.uniform(-1, 1, shape) * 0.03 * 30 ** rng.random(), rng.uniform(-40, 0)
        case "close":
            leak = rng.uniform(-36, -10)
            gains = np.maximum(own, 10 ** ((leak + rng.normal(0, 2, shape)) / 20))
            delays, reverb = (1 - own) * rng.uniform(1, 6) * rng.uniform(0.8, 1.2, shape), leak + rng.uniform(-20, 2)
        case _:
            gains = np.maximum(own, (rng.random(shape) < 0.6 / channels) * 10 ** rng.uniform(-1.5, 0.2, shape))
            gains[own > 0], delays = 1, (1 - own) * rng.uniform(15, 400, shape)
    filters = _filters(rng, gains, delays, reverb if kind == "close" or reverb > -35 else -np.inf, kind == "panned")
    if kind == "filters":
        filters = rng.standard_normal((*shape, rng.integers(3, 16))) + rng.choice([0, 2]) * own[..., None]
    audio = np.array(
        [
            _heard(dry, filters),
            _heard(dry, filters * own[..., None]) if kind in ("close", "call") else np.zeros((channels, samples)),
        ],
        np.float32,
    )
    if rng.random() < 0.8:
        audio[0] += (
            audio[0].std()
            * 10 ** rng.uniform(-4, -1.8 if kind == "close" else -1)
            * rng.standard_normal(audio.shape[1:], np.float32)
        )
    if kind not in ("close", "call"):
        return Cast([Take("room", audio, kind)], mixing)
    hears = np.sum(gains > 0, 1) > 1
    return Cast([Take("close" if h else "feed", audio[:, [k]], kind, h) for k, h in enumerate(hears)])


def by_geometry(rng: Generator, sounds: tuple[Array, Array, Array], samples: int, *, wet: bool = False) -> Cast:
    """Direct paths and a diffuse echo: the ears of a head, a long array, mics that stand apart, or weak close mics."""
    odds = [0.3, 0, 0.3, 0.4, 0] if wet else [0.25, 0.08, 0.27, 0.2, 0.2]
    kind = rng.choice(["head", "line", "apart", "near", "band"], p=odds)
    is_close, count = kind in ("near", "band"), int(rng.choice([2, 2, 2, 3] if kind == "near" else [2, 3, 3, 4, 4, 5]))
    count += kind == "apart" and count == 2 and rng.random() < 0.6  # Two, each nearer one mic, are as good as close.
    places = rng.uniform(1, 1.8) * np.exp(2j * np.pi * rng.random(count))  # in a plane, in metres
    if is_close:
        gap = rng.uniform(0.8, 1.3) if kind == "near" else rng.uniform(1.2, 2.5)  # between neighbours
        places = gap / 2 / np.sin(np.pi / count) * np.exp(2j * np.pi * np.arange(count) / count)
        mics = places + rng.uniform(*((0.3, 0.5) if kind == "near" else (0.12, 0.35))) * np.exp(
            1j * rng.normal(0, 0.3, count)
        ) * 1j * places / np.abs(places)
    else:
        spacing = rng.uniform(*{"head": (0.18, 0.28), "line": (0.08, 0.16), "apart": (0.3, 1.1)}[kind])
        mics = spacing * np.arange(rng.integers(4, 9) if kind == "line" else 2) + 0j
        mics -= mics.mean()
        places = (
            places.real + 1j * np.copysign(np.maximum(np.abs(places.imag), 0.6), places.imag)
            if kind != "head"
            else places
        )
    metres, taps = np.abs(mics[:, None] - places), int(RATE * rng.uniform(0.15, 0.5))
    hertz = np.fft.rfftfreq(taps, 1 / RATE)
    direct = np.exp(-2j * np.pi * hertz * (0.004 + metres[..., None] / SOUND)) / metres[..., None]
    if kind == "head":  # it shades the far ear from the treble, and a mouth that is turned away does too
        side = np.sign(mics.real)[:, None] * np.cos(np.angle(places))
        direct *= 10 ** (
            np.where(side > 0, 0.6, 1.4)[..., None]
            * side[..., None]
            * rng.uniform(3, 10)
            / 20
            * hertz
            / (hertz + rng.uniform(300, 1500))
        )
    positions = np.c_[mics.real, mics.imag, 0 * mics.real]
    white = np.fft.rfft(rng.standard_normal((count, len(mics), taps)))
    tails = np.fft.irfft(np.transpose(coherence_factor(hertz, positions, 0 * positions) @ white.T, (1, 2, 0)), taps)
    tails *= 0.02 ** (np.arange(taps) / taps) * (np.arange(taps) > RATE * (0.006 + metres.max() / SOUND))
    tails /= np.linalg.norm(tails, axis=-1, keepdims=True) * rng.uniform(
        *((0.5, 1.3) if wet else (0.7, 3))
    )  # the critical distance
    filters = np.fft.irfft(direct, taps) + tails
    dry = sources(rng, sounds, count, samples, turns=kind == "near" or (kind != "band" and rng.random() < 0.5))
    if kind == "band":  # its players share their notes and their beat
        dry = np.roll(sounds[1][rng.permutation(5)[:count]], rng.integers(SECONDS * RATE), 1)[:, :samples]
        dry += rng.uniform(0, 0.6) * np.roll(dry, (1, rng.integers(RATE // 50, RATE // 20)), (0, 1))
    own = _heard(dry, filters * np.eye(*metres.shape)[..., None] * is_close)
    audio = np.array([_heard(dry, filters), own])
    audio[0] += audio[0].std() * 10 ** rng.uniform(-3, -1) * rng.standard_normal(own.shape, np.float32)
    if kind in ("head", "line"):
        return Cast([Take("room", audio, kind)], "room")
    return Cast(
        [
            Take(*(("close", audio[:, [k]], kind) if is_close else ("room", audio[:, [k]], "phone")))
            for k in range(len(mics))
        ],
        "room",
    )


def lopsided(rng: Generator, sounds: tuple[Array, Array, Array], samples: int) -> Cast:
    """Close mics in a dry room, beside someone who says one line or nothing, or a feed that a loudspeaker plays."""
    count = int(rng.choice([2, 2, 3, 3, 4]))
    own, dry = np.eye(count), sources(rng, sounds, count, samples, turns=rng.random() < 0.5)
    fates = np.array(["talks", *rng.choice(["talks", "line", "silent", "feed"], count - 1)])
    for row, fate, is_narrow in zip(dry, fates, rng.random(count) < rng.choice([0, 0, 0, 0.8]), strict=True):
        if is_narrow:
            low = 70 * 15 ** rng.random()
            row[:] = sosfilt(butter(2, (low, min(5 * low, 3900)), "band", fs=RATE, output="sos"), row)
            row /= row.std() + 1e-9
        if fate in ("line", "silent"):
            line = np.abs(np.arange(samples) - np.abs(row).argmax()) < RATE * rng.uniform(0.35, 1)
            row *= line * (fate == "line") * rng.uniform(0.25, 1)
    leak, is_feed = rng.uniform(-22, -9), fates == "feed"
    decibels = leak + rng.normal(0, rng.uniform(0, 2), own.shape) + is_feed * rng.uniform(-5, 15)
    delays = rng.uniform(1.2, 6) * (1 + rng.uniform(0, 0.3) * rng.uniform(-1, 1, own.shape))
    delays += is_feed * rng.choice([0, 10, 80])
    filters = _filters(
        rng, np.maximum(own, 10 ** (decibels / 20)), (1 - own) * delays, leak + rng.uniform(-10, 4), False
    )
    filters[is_feed] = own[is_feed, :, None] * (np.arange(filters.shape[-1]) == 32)
    audio = np.array([_heard(dry, filters), _heard(dry, filters * own[..., None])])
    audio[0] += audio[0].std(1, keepdims=True) * 10 ** rng.uniform(-3.3, -1.7) * rng.standard_normal(dry.shape)
    roles = [{"silent": "room", "feed": "feed"}.get(fate, "close") for fate in fates]
    return Cast([Take(role, audio[:, [k]], "lopsided", role != "feed") for k, role in enumerate(roles)])


def steady(rng: Generator, sounds: tuple[Array, Array, Array], samples: int) -> Cast:
    """Noises that never pause, under a matrix or under delays."""
    noises = rng.standard_normal((10, samples), np.float32)
    noises[:3] = sounds[2][:, :samples] if rng.random() < 0.5 else noises[:3]
    return by_filters(rng, (noises, noises, noises), samples // rng.integers(1, 5), rng.choice(["matrix", "delays"]))


def sources(rng: Generator, sounds: tuple[Array, Array, Array], count: int, samples: int, *, turns: bool) -> Array:
    """`(count, samples)`: voices who may take turns, or else a choice of all sounds."""
    pool = sounds[0] if turns or rng.random() < 0.5 else np.vstack([sounds[0][:3], *sounds[1 : rng.choice([2, 2, 3])]])
    dry = np.array(
        [np.roll(pool[k], rng.integers(pool.shape[1]))[:samples] for k in rng.permutation(len(pool))[:count]]
    )
    if turns and samples > 1.5 * count * RATE:
        time = np.arange(samples // 80 + 1) / 100
        for row, times in zip(dry, meeting_turns(rng, count, samples / RATE), strict=True):
            row *= np.any([(start < time) & (time < stop) for start, stop in times], 0).repeat(80)[:samples]
    elif pool is not sounds[0] and count <= 5 and rng.random() < 0.4:
        dry = np.roll(sounds[1][rng.permutation(5)[:count]], rng.integers(pool.shape[1]), 1)[:, :samples]
    return dry * 10 ** rng.uniform(-0.25, 0.25, (count, 1)).astype(np.float32)


def _filters(rng: Generator, gains: Array, milliseconds: Array, reverb_db: float, long: bool) -> Array:
    if reverb_db == -np.inf and not milliseconds.any():
        return gains[..., None]
    decay = RATE * rng.uniform(0.1, 1.8 if long else 0.6)
    taps = np.arange(int(milliseconds.max() * RATE / 1000 + 64 + decay / 2 * np.isfinite(reverb_db)))
    late = taps - 32 - milliseconds[..., None] * RATE / 1000
    tail = rng.standard_normal(late.shape) * 1e-3 ** (taps / decay) * (late > rng.uniform(0, 160) * rng.random())
    tail *= 10 ** (reverb_db / 20) * np.abs(gains).max() / (np.linalg.norm(tail, axis=-1, keepdims=True) + 1e-9)
    return gains[..., None] * np.sinc(late) * np.cos(np.pi * late.clip(-32, 32) / 64) ** 2 + tail


def _heard(dry: Array, filters: Array) -> Array:
    heard = np.zeros((len(filters), dry.shape[1]), np.float32)
    for mic, k in zip(*np.nonzero(filters.any(-1)), strict=True):
        heard[mic] += oaconvolve(dry[k], filters[mic, k].astype(np.float32))[: dry.shape[1]]
    return heard


def _behind_a_head(rng: Generator, images: Array) -> Array:
    """Each source is brighter on one side than on the other."""
    treble = sosfilt(butter(1, rng.uniform(600, 2000), "high", fs=RATE, output="sos").astype(np.float32), images)
    return images + treble * (
        10 ** (rng.uniform(-0.4, 0.4, (len(images), 1, 1)) * (-1) ** np.arange(images.shape[1])[:, None]) - 1
    ).astype(np.float32)


def _halved(audio: Array) -> Array:
    return resample_poly(audio, 1, 2, axis=-1)
