"""Draws a conversation: people round one device."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.simulation import devices
from bss_cli.core.mixing.simulation.acoustics import Mic
from bss_cli.core.mixing.simulation.cast import STANDING, TABLE, Cast
from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.motion import Course, through, walk
from bss_cli.core.mixing.simulation.stage import Stage
from bss_cli.core.mixing.simulation.tracks import Dynamics, Input
from bss_cli.core.mixing.sources import Source
from bss_cli.options.scenes import DEVICES, has_mics


def draw_conversation(
    pick: Choices, voices: Sequence[Source], rate: int, seconds: float, noise: Source | None = None
) -> Stage:
    """The voices are the talkers, but for the last if there is a radio."""
    cast, rng = Cast(pick, voices, rate, seconds, pick.number("rt60", 0.15, 0.9), noise), pick.rng("conversation")
    possible = {
        name: weight for name, weight in DEVICES["conversation"].items() if has_mics(name, pick.pins.get("mics"))
    }
    device = pick.one("device", possible)
    pick.drawn["radio"] &= len(voices) > 1
    talkers = pick.given("talkers", len(voices) - pick.has("radio"))
    axis = rng.uniform(0, 2 * np.pi)  # along a pair or line, whose front is a quarter turn further
    spots = _spots(cast, talkers, device)
    quiet = pick.drawn["quiet_talker"] = int(rng.integers(talkers)) if pick.has("quiet") else None
    for k, (times, spot) in enumerate(zip(cast.floor(talkers), spots, strict=True)):
        seat = cast.course(spot + np.array([axis, 0, 0]), turned=rng.normal(0, 0.3))
        cast.person(times, seat, pick.rng("quietness").uniform(-14, -7) if k == quiet else 0)

    rng = pick.rng("things")
    if pick.has("radio"):
        cast.voice("radio", [(0, seconds)], cast.aside(rng), rng.uniform(-14, 0))
    for kind in filter(pick.has, ("music", "fan")):
        cast.sound(kind, cast.aside(rng), rng.uniform(-16, -2))

    mics, rng = _mics(cast, device, axis + np.pi / 2), pick.rng("electronics")
    pick.drawn["mics"] = len(mics)
    mismatch = pick.number("mismatch", 0, 5 if device == "phones" else 2)
    trims = 10 ** ((rng.uniform(-8, 2) + rng.normal(0, mismatch, len(mics))) / 20)
    dynamics = Dynamics.automatic_gain(rng) if pick.has("agc") else None
    hiss = 10 ** (-pick.number("snr", 35, 65) / 20) * trims.mean()
    if device == "phones":
        inputs = [Input("room", "phone", trims[[k]], None, [mic], dynamics, hiss) for k, mic in enumerate(mics)]
    else:
        inputs = [Input("room", device, trims, None, mics, dynamics, hiss)]
    return Stage(cast, inputs, pick.number("noise_snr", 5, 40))


def _spots(cast: Cast, talkers: int, device: str) -> list[Array]:
    """Where each talker is, as azimuth from the device's axis, radius and height: once, or at each pose."""
    pick, rng = cast.pick, cast.pick.rng("spots")
    has_front = device in ("pair", "xy", "ortf", "line")
    arc = pick.one("arc", {180: 7, 360: 3} if has_front and talkers < 6 else {180: 1, 360: 7})
    distance = pick.number("distance", max(0.6, 0.12 * talkers * 360 / arc), 2.4, log=True)
    spots = list(cast.spots(talkers, distance, np.radians(arc)))
    pick.drawn["same_delay"] &= talkers > 1
    if pick.has("same_delay"):  # the first two face each other across a pair or line, or else one is behind the other
        spots[0][:2] = (rng.uniform(0.8, 2.3), spots[0][1]) if has_front else (spots[0][0], min(spots[0][1], 1))
        spots[1][:2] = (-spots[0][0], spots[1][1]) if has_front else spots[0][:2] + np.array([0, rng.uniform(0.6, 1.2)])
    order = rng.permutation(talkers).tolist()
    walkers = pick.drawn["walkers"] = order[: pick.has("walker") * (1 + (rng.random() < 0.15))]
    movers = pick.drawn["seat_changers"] = order[len(walkers) :][: pick.has("seat_change")]
    pick.drawn["seat_change"] = bool(movers)
    for k in walkers:
        spot = np.array([spots[k][0], max(spots[k][1], distance) + rng.uniform(0.3, 0.9), rng.normal(STANDING, 0.08)])
        spots[k] = walk(rng, cast.times, spot, reach=rng.uniform(0.3, 1.3))
    for k in movers:
        when = pick.number("seat_change_at", 0.25 * cast.seconds, 0.7 * cast.seconds)
        turn = rng.choice([-1, 1]) * np.radians(arc) / talkers * (rng.integers(max(talkers // 2, 1)) + 0.5)
        seat = spots[k] * [1, rng.uniform(0.9, 1.4), 1] + [turn, 0, 0]
        spots[k] = through(cast.times, [when, when + 1 + abs(turn) * seat[1]], [spots[k], seat])
    return spots


def _mics(cast: Cast, device: str, facing: float) -> list[Mic]:
    pick, rng = cast.pick, cast.pick.rng("mounting")
    stand = np.array([*cast.middle[:2], TABLE + 0.02 + rng.choice([0.03, 0.3]) * rng.random(), facing])
    course = still = Course.fixed(cast.times, stand[:3], facing)
    if pick.has("moved"):
        when = pick.number("moved_at", 0.25 * cast.seconds, 0.75 * cast.seconds)
        shift = rng.uniform(-1, 1, 4) * [0.25, 0.25, 0, np.pi / 2]
        poses = through(cast.times, [when, when + rng.uniform(0.5, 2)], [stand, stand + shift])
        course = Course(poses[:, :3], poses[:, 3])
    counts = {3: 2, 4: 4, 5: 1, 6: 2, 7: 1, 8: 2}
    match device:
        case "pair":
            return devices.line(course, 2, pick.number("spacing", 0.01, 0.3, log=rng.random() < 0.5))
        case "xy":
            return devices.xy(course, rng.uniform(90, 120))
        case "ortf":
            return devices.ortf(course)
        case "line":
            return devices.line(course, pick.one("mics", counts), pick.number("spacing", 0.02, 0.1, log=True))
        case "ring":
            return devices.ring(course, pick.one("mics", counts), pick.number("radius", 0.05, 0.15))
        case "puck":
            return devices.ring(course, pick.one("mics", counts), pick.number("radius", 0.02, 0.05))
    count, radius = (
        pick.one("mics", {2: 3, 3: 3, 4: 2, 5: 1}),
        pick.number("radius", 0.15, 0.45) * min(pick.drawn["distance"], 1.5),
    )
    places = (
        radius
        * rng.uniform(0.5, 1, count)
        * np.exp(2j * np.pi * (np.arange(count) + rng.uniform(0, 0.7, count)) / count)
    )
    return [Mic((still if k else course).carrying(place.real, place.imag)) for k, place in enumerate(places)]
