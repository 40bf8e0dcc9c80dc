"""The room, and everyone and everything that sounds in it. Conversations and sessions draw these alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.conversation import Talker, audible_turns
from bss_cli.core.mixing.noise import DiffuseNoise
from bss_cli.core.mixing.simulation import sounds
from bss_cli.core.mixing.simulation.acoustics import Room
from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.motion import NECK, POSE_RATE, Course, fidgeting, head_on, heading, pose_times
from bss_cli.core.mixing.simulation.speech import Voice, meeting_turns, schedule_of
from bss_cli.core.mixing.sources import RMS, Looped, Source, mono, silence_error, varying_energy
from bss_cli.core.signal.recording import ArrayRecording, Recording
from bss_cli.core.signal.resampling import Resampled

TABLE, SEATED, STANDING = 0.76, 1.2, 1.6  # heights in metres
CLEARANCE = 0.4  # metres from a seat to the walls
LOOP = 16  # seconds after which a synthetic sound repeats
Times = list[tuple[float, float]]  # starts and stops, in seconds


@dataclass(frozen=True)
class Emitter:
    kind: str  # talker, radio, call, music, instrument, fan or knocks
    sound: Talker  # dry, as heard 1 m in front of it
    loudness: float  # its RMS while it sounds
    turns: Times
    mouth: Course | None  # None for a feed that no loudspeaker plays
    latency: float = 0.0  # seconds from its feed to its loudspeaker


class Cast:
    def __init__(
        self, pick: Choices, voices: Sequence[Source], rate: int, seconds: float, rt60: float, noise: Source | None
    ) -> None:
        self.pick, self.rate, self.seconds, self._voices, self._noise = pick, rate, seconds, voices, noise
        self.samples, self.times = round(seconds * rate), pose_times(seconds)
        self.sources: list[Emitter] = []
        self.rt60, rng = rt60, pick.rng("room")
        length = max(3.5 * 3 ** rng.random() * (self.rt60 / 0.45) ** 0.4, 3)  # larger rooms ring for longer
        size = length, max(length * rng.uniform(0.55, 1), 2.8), 2.4 + rng.uniform(0, 0.2) * length
        self.size = np.array(pick.given("room", tuple(np.round(size, 2).tolist())))
        self.middle = self.size * [*rng.uniform(0.38, 0.62, 2), 0]  # of the table, on the floor
        self.motion = pick.given("motion", round(max(pick.rng("motion").uniform(-0.25, 1.9), 0), 2))

    def spots(self, count: int, distance: float, arc: float = 2 * np.pi) -> Array:
        """`(count, 3)`: seats round the table, as azimuth, radius and height."""
        rng = self.pick.rng("seats")
        radii = np.clip(distance * rng.uniform(0.8, 1.25, count), min(distance, 0.5), max(distance, 3))
        play = np.clip(0.5 - 0.25 * count / (arc * distance), 0.05, 0.4)  # neighbours stay about 50 cm apart
        azimuths = arc * (rng.permutation(count) + 0.5 + rng.uniform(-play, play, count)) / count
        return np.transpose([azimuths, radii, rng.normal(SEATED, 0.06, count)])

    def course(self, spots: Array, turned: float = 0) -> Course:
        """At one spot, or one per pose, and facing the middle. A spot that the room cannot hold moves inward."""
        azimuth, radius, height = np.broadcast_to(spots, (len(self.times), 3)).T
        way = heading(azimuth)
        free = np.where(way > 0, self.size - self.middle, self.middle) - CLEARANCE
        radius = np.minimum(radius, np.min(free[:, :2] / (np.abs(way[:, :2]) + 1e-9), axis=1))
        return Course(self.middle + radius[:, None] * way + height[:, None] * [0, 0, 1], azimuth + np.pi + turned)

    def aside(self, rng: Generator) -> Course:
        """Somewhere beyond the seats."""
        return self.course(np.array([rng.uniform(0, 2 * np.pi), rng.uniform(1.5, 4), rng.uniform(0.7, 1.7)]))

    def floor(self, talkers: int) -> list[Times]:
        """When each talker speaks."""
        if self.pick.has("at_once"):
            return [[(0, self.seconds)]] * talkers
        return meeting_turns(self.pick.rng("turns"), talkers, self.seconds)

    def person(self, times: Times, seat: Course, decibels: float = 0, lively: float = 1) -> tuple[Course, Course]:
        """Add the next voice as a talker, and give the courses of their body and head."""
        rng = self.pick.rng(f"person {len(self.sources)}")
        motion = self.motion * lively * rng.uniform(0.6, 1.4)
        body = fidgeting(rng, self.times, seat, motion)
        head = head_on(rng, self.times, body, motion)
        self.voice("talker", times, head.carrying(NECK), decibels + rng.uniform(-4, 4))
        return body, head

    def voice(self, kind: str, times: Times, mouth: Course | None, decibels: float, latency: float = 0) -> None:
        """Add the next voice. Voices come before all other sources."""
        source, rng = self._voices[len(self.sources)], self.pick.rng(f"voice {len(self.sources)}")
        schedule, speech = schedule_of(times, self.rate, self.samples), mono(source, self.rate)
        rms = _rms(speech, min(max(schedule.samples, 10 * self.rate), speech.samples))
        if not rms:
            raise silence_error(source)
        speech, loudness = Looped(speech, schedule.samples), RMS * 10 ** (decibels / 20)
        turns = [
            (turn.start, turn.stop) for turn in audible_turns([Talker(speech, schedule, self.samples)], np.array([rms]))
        ]
        voice = Voice(rng, speech, schedule, self.samples, loudness / rms)
        self.sources.append(Emitter(kind, voice, loudness, turns, mouth, latency))

    def sound(
        self, kind: str, mouth: Course | None, decibels: float, times: Times | None = None, stereo: bool = False
    ) -> None:
        """Add a synthetic fan, instrument or piece of music, which never stops unless `times` say so."""
        rng, loudness = self.pick.rng(f"sound {len(self.sources)}"), RMS * 10 ** (decibels / 20)
        schedule = schedule_of(times or [(0, self.seconds)], self.rate, self.samples)
        players = {
            "fan": [sounds.machine],
            "instrument": [sounds.drums if rng.random() < 0.25 else sounds.instrument],
            "music": [sounds.instrument, sounds.instrument, sounds.drums],
        }[kind]
        length = int(np.clip(schedule.samples / self.rate, 1, LOOP) * sounds.RATE)
        parts = np.array([player(rng, length) for player in players])
        pans = rng.uniform(0, np.pi / 2, len(parts))
        audio = np.array([np.cos(pans), np.sin(pans)] if stereo else [np.ones(len(parts))]) / parts.std(axis=1) @ parts
        sound = Talker(self._looped(audio * loudness / audio.std()), schedule, self.samples)
        turns = [
            (start / self.rate, stop / self.rate)
            for start, stop in zip(schedule.starts.tolist(), schedule.stops.tolist(), strict=True)
        ]
        self.sources.append(Emitter(kind, sound, loudness, turns, mouth))

    def knocks(self) -> list[Emitter]:
        """Cups and pens, each at a spot of its own on the table."""
        if not self.pick.has("knocks"):
            return []
        rng, slots = self.pick.rng("knocking"), max(int(self.seconds), 1)
        starts = np.sort(rng.choice(slots, 1 + rng.binomial(slots - 1, rng.uniform(0.02, 0.2)), replace=False))
        strikes = [np.pad(sounds.strike(rng), (sounds.RATE // 50, 0))[: sounds.RATE // 2] for _ in range(12)]
        audio = np.hstack([RMS * rng.lognormal(0.7, 0.6) * strike / np.abs(strike).max() for strike in strikes])
        schedule = schedule_of(starts[:, None] + np.array([0.25, 0.75]), self.rate, self.samples)
        spots = rng.uniform([0, 0.3, TABLE], [2 * np.pi, 0.9, TABLE], (slots + 2, 3))
        mouth = self.course(spots[np.arange(len(self.times)) // POSE_RATE])
        return [Emitter("knocks", Talker(self._looped(audio[None]), schedule, self.samples), RMS, [], mouth)]

    def ambience(self, room: Room) -> tuple[Recording, float]:
        """Diffuse noise at the room's mics, and its RMS at the one that hears most of it."""
        rng, seconds = self.pick.rng("ambience"), np.clip(self.seconds, 1, LOOP / 2)
        if self._noise:
            recorded = mono(self._noise, self.rate)
            noise: Recording = Looped(recorded, self.samples, skip=int(rng.integers(recorded.samples)))
            seconds = max(seconds, recorded.seconds)
        else:
            kinds = {"machine": sounds.machine, "texture": sounds.texture, "clatter": sounds.clatter}
            kind = self.pick.one("noise", {"machine": 4, "texture": 4, "clatter": 1})
            noise = self._looped(kinds[kind](rng, int(seconds * sounds.RATE))[None])
        diffuse = DiffuseNoise(noise, len(room.mics), room.positions, self.pick.seed, room.axes)
        rms = _rms(diffuse, min(int(seconds * self.rate), self.samples))
        if self._noise and not rms:
            raise silence_error(self._noise)
        return diffuse, rms

    def hum(self, channels: int) -> Recording:
        """Mains hum, over the nominal level. It is in phase on all channels, and differs in strength."""
        rng, second = self.pick.rng("mains"), np.arange(self.rate) / self.rate
        harmonics = np.arange(1, 9)[:, None]
        phases = rng.choice([50, 60]) * harmonics * second + rng.random((8, 1))
        hum = np.sum(rng.exponential(1, (8, 1)) / harmonics * np.sin(2 * np.pi * phases), axis=0)
        gains = self.pick.has("hum") * 10 ** ((rng.uniform(-35, -12) + rng.normal(0, 3, (channels, 1))) / 20)
        return Looped(ArrayRecording(gains * hum / hum.std(), self.rate), self.samples)

    def _looped(self, audio: Array) -> Recording:
        """Synthetic audio at the scene's rate, with ends that meet without a click."""
        ends = np.minimum(np.arange(audio.shape[1]), np.arange(audio.shape[1])[::-1])
        recording: Recording = ArrayRecording(audio * np.minimum(ends / 80, 1), sounds.RATE)
        return Looped(recording if self.rate == sounds.RATE else Resampled(recording, self.rate), self.samples)


def _rms(recording: Recording, samples: int) -> float:
    """Of the loudest channel's first `samples`."""
    return float(np.sqrt(varying_energy(Looped(recording, samples), samples).max() / samples))
