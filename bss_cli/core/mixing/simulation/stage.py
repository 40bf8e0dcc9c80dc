"""A scene that is drawn, and ready to be rendered block by block."""

from collections.abc import Iterator, Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.rendering import Block
from bss_cli.core.mixing.simulation.acoustics import BLOCK, Paths, Room
from bss_cli.core.mixing.simulation.cast import Cast, Emitter
from bss_cli.core.mixing.simulation.tracks import NOMINAL, Follower, Input, Track
from bss_cli.core.mixing.sources import RMS
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.turns import Turn


class Stage:
    def __init__(self, cast: Cast, inputs: Sequence[Input], noise_snr: float) -> None:
        """`noise_snr` sets the diffuse noise, in dB under a typical talker at the mic that hears them best."""
        self.rate, self.samples, self.drawn = cast.rate, cast.samples, cast.pick.drawn
        self.sources, self._inputs, self._pick = cast.sources, inputs, cast.pick
        ends = np.cumsum([0] + [len(each.trims) for each in inputs]).tolist()
        self.channels: int = ends[-1]
        self.tracks = [Track(tuple(range(*ends[k : k + 2])), i.role, i.kind, i.source) for k, i in enumerate(inputs)]
        self.turns = sorted(
            (Turn(k, *turn) for k, s in enumerate(self.sources) for turn in s.turns), key=lambda t: t.start
        )
        self._miked = [c for track, each in zip(self.tracks, inputs, strict=True) if each.mics for c in track.channels]

        rng = cast.pick.rng("echo")
        self._room = room = Room(rng, cast.size, cast.rt60, [each.mics for each in inputs if each.mics], self.rate)
        self._emitters = [*self.sources, *cast.knocks()]
        self._paths = {k: Paths(rng, room, each.mouth) for k, each in enumerate(self._emitters) if each.mouth}

        levels = np.full((len(self.sources), self.channels), RMS)  # the RMS that each source is expected to have
        for k, source in enumerate(self.sources):
            if source.mouth:
                levels[k, self._miked] = source.loudness * np.sqrt(self._paths[k].power())
        talkers = levels[[source.kind == "talker" for source in self.sources]]
        self._gains = np.vstack([self._gain(*pair, levels, talkers) for pair in zip(self.tracks, inputs, strict=True)])
        speech = np.sqrt(np.mean(talkers[:, self._miked].max(axis=1) ** 2))
        self._diffuse, unit = cast.ambience(room)
        self._diffuse_gain = speech * 10 ** (-noise_snr / 20) / unit
        self._hum = cast.hum(self.channels)

    @staticmethod
    def _gain(track: Track, wired: Input, levels: Array, talkers: Array) -> Array:
        """`(channels, 1)`: what brings a track's own source, or else the talkers, to the nominal level."""
        heard = talkers if track.source is None else levels[[track.source]]
        return (wired.trims[:, None] * NOMINAL / _rms(heard[:, track.channels].ravel())).astype(np.float32)

    def blocks(self, progress: Progress = no_progress, gain: float = 1) -> Iterator[Block]:
        """In single precision. Their background is the diffuse noise, knocks, hum and hiss."""
        rng = self._pick.rng("hiss")
        followers = [Follower(each.dynamics, self.rate) if each.dynamics else None for each in self._inputs]
        for span, heard in self._at_mics():
            start, stop = span.start, span.stop
            dry = [source.sound.read(start, stop) for source in self.sources]
            parts = np.zeros((len(dry) + 1, self.channels, stop - start), np.float32)  # the images, then the rest
            parts[:-1, self._miked] = heard[: len(dry)]
            parts[-1, self._miked] = heard[len(dry) :].sum(axis=0) + self._diffuse_gain * self._diffuse.read(
                start, stop
            )
            for track in self.tracks:
                if track.role == "feed" and track.source is not None:
                    parts[track.source, track.channels] = dry[track.source]
            parts *= self._gains
            parts[-1, self._miked] += NOMINAL * self._hum.read(start, stop)[self._miked]
            for track, wired, follower in zip(self.tracks, self._inputs, followers, strict=True):
                own = parts[:, track.channels[0] : track.channels[-1] + 1]
                own[-1] += wired.hiss * NOMINAL * rng.standard_normal(own.shape[1:], np.float32)
                if follower:
                    own *= follower.follow(own.sum(axis=0))
            for track, wired in zip(self.tracks, self._inputs, strict=True):
                if track.kind == "mix":
                    parts[:, track.channels] += (wired.trims[:, None] * self._faders(track)).astype(np.float32) @ parts
            parts *= gain
            yield Block(
                span, gain * np.array([each.mean(axis=0) for each in dry], np.float32), parts[:-1], parts.sum(axis=0)
            )
            progress(stop / self.samples)

    def _at_mics(self) -> Iterator[tuple[slice, Array]]:
        """Each block as `(emitters, mics, samples)`. It is complete only once the next has added its pre-ringing."""
        room, size = self._room, BLOCK * self.rate
        heard = np.zeros((len(self._emitters), len(room.mics), size + room.span), np.float32)
        for start in range(0, self.samples + size, size):
            for k, paths in self._paths.items():
                paths.add(_emitted(self._emitters[k], start, start + size), start, heard[k, :, size:])
            if start:
                span = slice(start - size, min(start, self.samples))
                yield span, heard[..., room.lead : room.lead + span.stop - span.start]
            heard[..., :-size] = heard[..., size:]
            heard[..., -size:] = 0

    def _faders(self, mix: Track) -> Array:
        """`(mix's channels, channels)`: the recorder pans the close tracks and feeds into its own mix."""
        rng = self._pick.rng("faders")
        mixed = [track.role in ("close", "feed") for track in self.tracks for _ in track.channels]
        pans = np.pi / 4 + rng.choice([0, 0.3, np.pi / 4]) * rng.uniform(-1, 1, self.channels)
        return np.array([np.cos(pans), np.sin(pans)])[: len(mix.channels)] * rng.uniform(0.5, 1, self.channels) * mixed


def _emitted(emitter: Emitter, start: int, stop: int) -> Array:
    late = round(emitter.latency * emitter.sound.rate)
    return emitter.sound.read(start - late, stop - late).mean(axis=0)


def _rms(signals: Array) -> Array:
    return np.sqrt(np.mean(signals**2, axis=-1))
