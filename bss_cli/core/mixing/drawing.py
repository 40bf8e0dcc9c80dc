"""Settles everything that the options leave to the seed. Draws are rounded, so that a recipe can state them."""

from dataclasses import replace
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.errors import OptionError
from bss_cli.options.mix import GAPS, ROOM, RT60, SPACING, TAPS, MixOptions
from bss_cli.options.shapes import Range

DECIMALS = 4
MIC_HEIGHT, SOURCE_HEIGHT = 1.2, 1.3
CLOSE = 0.25  # metres from a talker to their own mic
CLEARANCE = 0.01  # metres that a source keeps from a mic, and both from the walls


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Each purpose draws from its own stream, so that giving one option leaves the other draws as they were."""
    return np.random.default_rng([seed, *purpose.encode()])


def settle(options: MixOptions, sources: int) -> MixOptions:
    """Options for the same mixture with no open choice. Settling them again changes nothing.

    Only `turns` and `gaps` stay ranges, since they are drawn anew for each turn. What a simulated scene's options
    leave out stays open too, and is drawn from the seed as the scene is built.
    """
    options.check_sources(sources)
    mics, seed = options.mic_count(sources), options.seed
    drawn: dict[str, Any] = {
        "levels": _draw(options.levels or (0.0,) * sources, stream(seed, "levels"), sources),
        "starts": _draw(options.starts, stream(seed, "starts"), sources),
        "snr": _draw(options.snr, stream(seed, "snr")),
        "noise_snr": _draw(options.noise_snr, stream(seed, "noise snr")),
        "shares": _draw(options.shares, stream(seed, "shares"), sources),
        "sway": _draw(options.sway, stream(seed, "sway")),
        "offsets": _draw(options.offsets, stream(seed, "offsets"), mics),
        "drifts": _draw(options.drifts, stream(seed, "drifts"), mics),
    }
    if options.turns and options.gaps is None:
        drawn["gaps"] = GAPS
    match options.mixing:
        case "matrix":
            drawn["matrix"] = options.matrix or _matrix(mics, sources, stream(seed, "matrix"))
        case "panned":
            rng = stream(seed, "angles")
            drawn["angles"] = _draw(options.angles or _spread(0, 90, sources, rng).round(1), rng, sources)
        case "fir":
            drawn |= {"mics": mics, "taps": options.taps or TAPS}
        case "room":
            drawn |= _room(options, mics, sources) | {"spacing": None, "distance": None, "close_mics": False}
        case "conversation" | "session":
            for name in ("rt60", "spacing", "distance", "motion"):
                drawn[name] = _draw(getattr(options, name), stream(seed, name))
            rng = stream(seed, "sides")
            drawn |= {"levels": None, "room": options.room and [_draw(side, rng) for side in options.room]}
    return replace(options, **drawn)


def swayed_positions(settled: MixOptions, place: int) -> Array:
    """`(sources, 3)`: each seat, moved along each axis by a Gaussian whose deviation is the sway."""
    seats, size = np.array(settled.source_positions), np.array(settled.room)
    moves = np.array(settled.sway) * stream(settled.seed, f"place {place}").standard_normal(seats.shape)
    return np.clip(seats + moves, CLEARANCE, size - CLEARANCE)


def _draw(value: Any, rng: np.random.Generator, count: int | None = None) -> Any:
    if not isinstance(value, Range):
        return value
    return np.round(rng.uniform(value.low, value.high, count), DECIMALS).clip(value.low, value.high)


def _spread(low: float, high: float, count: int, rng: np.random.Generator) -> Array:
    """One value from the middle half of each of `count` equal slots, so that no two sources coincide."""
    return low + (high - low) * (rng.permutation(count) + rng.uniform(0.25, 0.75, count)) / count


def _matrix(mics: int, sources: int, rng: np.random.Generator) -> Array:
    """Every mic hears every source, and the best conditioned of some draws is kept."""
    shape = (4 * sources, mics, sources)
    drawn = rng.uniform(0.3, 1, shape) * rng.choice([-1, 1], shape)
    drawn /= np.sqrt(np.mean(drawn**2, axis=1, keepdims=True))
    return drawn[np.argmin(np.linalg.cond(drawn))].round(DECIMALS)


def _room(options: MixOptions, mics: int, sources: int) -> dict[str, Any]:
    seed, rng = options.seed, stream(options.seed, "room")
    size = np.array([_draw(side, rng) for side in options.room or ROOM])
    # Off centre, since the echoes of a symmetric layout arrive all at once.
    middle = size[:2] * stream(seed, "middle").uniform(0.44, 0.56, 2)
    if options.mic_positions:
        middle = np.mean(options.mic_positions, axis=0)[:2]
    source_positions = np.array(options.source_positions or _seats(options, size, middle, mics, sources))
    if options.mic_positions:
        mic_positions = np.array(options.mic_positions)
    elif options.close_mics:
        x, y = (middle - source_positions[:, :2]).T
        mic_positions = source_positions + _ring(np.zeros(2), CLOSE, np.arctan2(y, x), 0)
    else:
        spacing = _draw(options.spacing or SPACING, stream(seed, "spacing"))
        radius = spacing / (2 * np.sin(np.pi / mics)) if mics > 1 else 0
        mic_positions = _ring(middle, radius, 2 * np.pi * np.arange(mics) / mics, MIC_HEIGHT)
    _require_inside(size, source_positions, "source", "source_positions" if options.source_positions else "distance")
    _require_inside(size, mic_positions, "mic", "mic_positions" if options.mic_positions else "room")
    if np.linalg.norm(source_positions[:, None] - mic_positions, axis=-1).min() < CLEARANCE:
        raise OptionError("source_positions", "a source is within 1 cm of a mic; move one of them")
    return {
        "rt60": _draw(RT60 if options.rt60 is None else options.rt60, stream(seed, "rt60")),
        "room": size,
        "source_positions": source_positions.round(DECIMALS),
        "mic_positions": mic_positions.round(DECIMALS),
    }


def _seats(options: MixOptions, size: Array, middle: Array, mics: int, sources: int) -> Array:
    """Sources round the mics; on one side of a pair, which cannot tell front from back."""
    rng = stream(options.seed, "seats")
    one_side = mics == 2 and not options.close_mics
    angles = _spread(0, np.pi, sources, rng) if one_side else _spread(0, 2 * np.pi, sources, rng) + rng.uniform(0, 7)
    farthest = float(np.clip(np.minimum(middle, size[:2] - middle).min() - 0.3, 0.3, 1.5))
    distances = _draw(options.distance or Range(farthest / 1.5, farthest), rng, sources)
    return _ring(middle, distances, angles, SOURCE_HEIGHT)


def _ring(middle: Array, radius: float | Array, angles: Array, height: float) -> Array:
    x, y = middle[0] + radius * np.cos(angles), middle[1] + radius * np.sin(angles)
    return np.stack([x, y, np.full(len(angles), height)], axis=1)


def _require_inside(size: Array, positions: Array, what: str, key: str) -> None:
    for number, position in enumerate(positions, 1):
        if min(*position, *(size - position)) < CLEARANCE:
            at, sides = ", ".join(f"{x:.2f}" for x in position), " x ".join(f"{side:g}" for side in size)
            raise OptionError(key, f"{what} {number} would be at {at}, which is not inside a room of {sides} m")
