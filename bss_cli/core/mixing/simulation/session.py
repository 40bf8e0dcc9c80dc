"""Draws a session: close mics among feeds, room mics and tracks of no use."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.simulation import devices
from bss_cli.core.mixing.simulation.acoustics import Mic
from bss_cli.core.mixing.simulation.cast import STANDING, TABLE, Cast, Times
from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.motion import NECK, Course, walk
from bss_cli.core.mixing.simulation.stage import Stage
from bss_cli.core.mixing.simulation.tracks import Dynamics, Input
from bss_cli.core.mixing.sources import Source
from bss_cli.options.scenes import DEVICES


def draw_session(
    pick: Choices, voices: Sequence[Source], rate: int, seconds: float, noise: Source | None = None
) -> Stage:
    """The voices have a close mic each, but for the last ones if someone has no mic or is on a call."""
    cast = Cast(pick, voices, rate, seconds, pick.number("rt60", 0.15, 0.9, log=True), noise)
    pick.drawn["call"] &= len(voices) > 1
    pick.drawn["unmiked"] &= len(voices) > 1 + pick.has("call")
    talkers = pick.given("talkers", len(voices) - pick.has("call") - pick.has("unmiked"))
    players = int(pick.rng("players").integers(1, 4)) * pick.has("band")
    seats = talkers + pick.has("unmiked") + players
    spots = cast.spots(seats, pick.number("distance", max(0.55, 0.11 * seats), max(1.6, 0.2 * seats), log=True))
    floor = cast.floor(len(voices))
    inputs = [_close(cast, spot, times) for spot, times in zip(spots[:talkers], floor, strict=False)]
    if pick.has("unmiked"):
        cast.person(floor[talkers], cast.course(spots[talkers] + [0, pick.rng("unmiked seat").uniform(0, 1), 0]))
    inputs += [*_feeds(cast, floor[-1]), *(_player(cast, spot) for spot in spots[seats - players :]), *_others(cast)]
    if pick.has("shuffled"):
        inputs = [inputs[k] for k in pick.rng("order").permutation(len(inputs))]
    return Stage(cast, inputs, pick.number("noise_snr", 25, 60))


def _close(cast: Cast, spot: Array, times: Times) -> Input:
    """Add a talker, and give their own track."""
    pick, k = cast.pick, len(cast.sources)
    rng, kind = pick.rng(f"close {k}"), pick.one("device", DEVICES["session"])
    walkers = pick.drawn.setdefault("walkers", [])
    if kind == "mixed":
        kind = str(rng.choice(["stand", "headset", "lavalier"]))
    if pick.has("walker") and (k == 0 or rng.random() < 0.4):
        walkers.append(k)
        kind = "lavalier" if kind == "stand" else kind
        spot = walk(rng, cast.times, np.array([spot[0], spot[1] + 0.3, STANDING]), reach=rng.uniform(0.3, 1))
    if pick.has("phone") and k == pick.drawn["talkers"] - 1:
        kind = "phone"
    seat = cast.course(spot, turned=rng.normal(0, 0.25))
    body, head = cast.person(times, seat, lively=0.5 if kind == "stand" else 1)
    place = Course.fixed(cast.times, seat.position[0], seat.angle[0])
    match kind:
        case "stand":
            gap = 0.1 * 3.5 ** rng.random()
            mics = [Mic(place.carrying(NECK + gap, 0, -0.3 * gap, np.pi), rng.choice([0, 0.5, 0.5, 0.63]))]
        case "headset":
            mics = [Mic(head.carrying(NECK + rng.uniform(0, 0.03), rng.uniform(0.025, 0.07), -0.01))]
        case "lavalier":
            mics = [Mic(body.carrying(rng.uniform(0.04, 0.1), rng.uniform(-0.08, 0.08), -rng.uniform(0.15, 0.4)))]
        case _:
            phone = place.carrying(NECK + rng.uniform(0.15, 0.3), 0, -rng.uniform(0.1, 0.3), rng.uniform(0, 2 * np.pi))
            mics = devices.line(phone, 2, rng.uniform(0.08, 0.15))
    dynamics = None
    if pick.has("compressor") and rng.random() < 0.8:
        dynamics = Dynamics.compressor(rng)
    if pick.has("gate") and rng.random() < 0.7:
        dynamics = Dynamics.gate(rng)
    return Input("close", kind, _trims(cast, rng, len(mics)), k, mics, dynamics, _hiss(cast))


def _player(cast: Cast, spot: Array) -> Input:
    """Add an instrument, with one mic or a pair before it."""
    rng, place = cast.pick.rng(f"player {len(cast.sources)}"), cast.course(spot + np.array([0, 0.4, -0.2]))
    cast.sound("instrument", place, rng.uniform(-4, 8))
    stand = place.carrying(rng.uniform(0.12, 0.4), 0, 0.05, np.pi)
    mics = devices.line(stand, 2, rng.uniform(0.1, 0.4)) if rng.random() < 0.35 else [Mic(stand, rng.choice([0, 0.5]))]
    return Input("close", "stand", _trims(cast, rng, len(mics)), len(cast.sources) - 1, mics, hiss=_hiss(cast))


def _feeds(cast: Cast, far_side: Times) -> Iterator[Input]:
    """Add the sources that are recorded straight from a wire. A loudspeaker may also play them in the room."""
    pick = cast.pick
    if pick.has("call"):
        rng = pick.rng("far side")
        speaker = cast.course(np.array([rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.4), TABLE + 0.1]))
        leaks = pick.one("call_leaks", {True: 4, False: 1})
        cast.voice(
            "call", far_side, speaker if leaks else None, rng.uniform(-8, 8), pick.number("latency", 0.005, 0.25)
        )
        yield Input("feed", "call", _trims(cast, rng, 1), len(cast.sources) - 1)
    if pick.has("di"):
        rng = pick.rng("amplifier")
        cast.sound("instrument", cast.aside(rng) if rng.random() < 0.7 else None, rng.uniform(-8, 6))
        yield Input("feed", "di", _trims(cast, rng, 1), len(cast.sources) - 1, hiss=_hiss(cast) / 3)
    if pick.has("music"):
        rng = pick.rng("jingle")
        length = min(rng.uniform(3, 15), cast.seconds / 3)
        starts = rng.choice([0, rng.uniform(0, cast.seconds - length), cast.seconds - length], rng.integers(1, 3))
        times = [(start, start + length) for start in starts]
        cast.sound("music", cast.aside(rng) if rng.random() < 0.3 else None, rng.uniform(-8, 4), times, stereo=True)
        yield Input("feed", "music", _trims(cast, rng, 1).repeat(2), len(cast.sources) - 1)


def _others(cast: Cast) -> Iterator[Input]:
    """The tracks that are nobody's own."""
    pick, rng, hiss = cast.pick, cast.pick.rng("other tracks"), _hiss(cast)
    if pick.has("room_mic"):
        place = (
            cast.course(rng.uniform([0, 0, TABLE + 0.02], [2 * np.pi, 0.2, 2]))
            if rng.random() < 0.4
            else cast.aside(rng)
        )
        mics = [[Mic(place)], [Mic(place)], devices.xy(place, 90), devices.ortf(place)][rng.integers(4)]
        yield Input("room", "room_mic", _trims(cast, rng, len(mics)), None, mics, hiss=2 * hiss)
    if pick.has("camera"):
        mics = devices.line(cast.aside(rng), 2, 0.01 * 10 ** rng.random())
        dynamics = Dynamics.automatic_gain(rng) if rng.random() < 0.6 else None
        yield Input("room", "camera", _trims(cast, rng, 2), None, mics, dynamics, 4 * hiss)
    if pick.has("mix"):
        yield Input("unused", "mix", np.full(rng.choice([1, 2, 2]), rng.uniform(0.5, 1.2)), hiss=hiss / 10)
    if pick.has("dead"):
        yield Input("unused", "dead", np.ones(rng.choice([1, 1, 2])))
    if pick.has("hiss"):
        yield Input("unused", "hiss", np.ones(1), hiss=10 ** (rng.uniform(-60, -15) / 20))


def _trims(cast: Cast, rng: Generator, channels: int) -> Array:
    """Tracks are set unevenly, and the channels of one track nearly alike."""
    return 10 ** ((cast.pick.number("mismatch", 0, 10) * rng.uniform(-1.4, 0.6) + rng.normal(0, 0.5, channels)) / 20)


def _hiss(cast: Cast) -> float:
    return 10 ** (-cast.pick.number("snr", 45, 75) / 20)
