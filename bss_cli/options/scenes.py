"""What a simulated scene may have, and how often the seed draws each thing that the options leave open."""

from collections.abc import Collection
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import listed, shown, text

SCENE_RATES = 8000, 96_000
SCENE_SECONDS = 1, 4 * 3600
TALKERS = {1: 8, 2: 28, 3: 26, 4: 20, 5: 8, 6: 5, 7: 2, 8: 3}  # percent
DEVICES = {
    "conversation": {"pair": 30, "xy": 14, "ortf": 6, "line": 12, "ring": 12, "puck": 16, "phones": 10},
    "session": {"stand": 40, "headset": 10, "lavalier": 30, "mixed": 20},
}
VOICED = ("radio", "call", "unmiked")  # the features that take a voice of their own
FEATURES = {
    "conversation": {
        "at_once": 0.0,
        "walker": 0.2,
        "seat_change": 0.1,
        "moved": 0.08,
        "same_delay": 0.1,
        "quiet": 0.2,
        "radio": 0.04,
        "music": 0.04,
        "fan": 0.04,
        "knocks": 0.5,
        "hum": 0.2,
        "agc": 0.3,
    },
    "session": {
        "at_once": 0.0,
        "walker": 0.12,
        "unmiked": 0.15,
        "phone": 0.15,
        "band": 0.1,
        "call": 0.15,
        "di": 0.1,
        "music": 0.15,
        "room_mic": 0.2,
        "camera": 0.2,
        "mix": 0.15,
        "dead": 0.1,
        "hiss": 0.1,
        "compressor": 0.25,
        "gate": 0.12,
        "knocks": 0.3,
        "hum": 0.1,
        "shuffled": 0.5,
    },
}


def has_mics(device: str, count: int | None) -> bool:
    """Whether a conversation's device can have this many mics, if a number is asked for."""
    if count is None or device == "phones":
        return True
    return count == 2 if device in ("pair", "xy", "ortf") else count > 2


def check_device(mixing: str, device: str | None, mics: int | None, spaced: bool) -> None:
    if device and device not in DEVICES[mixing]:
        raise OptionError("device", f"a {mixing} takes {', '.join(DEVICES[mixing])}, not {device}")
    if device and not has_mics(device, mics):
        raise OptionError(
            "mics", f"--device {device} has {'2 mics' if has_mics(device, 2) else '3 mics or more'}, not {mics}"
        )
    if spaced and device not in ("pair", "line"):
        raise OptionError("spacing", "needs --device pair or --device line")


def feature_names(value: Any) -> tuple[str, ...]:
    """As users write them, with hyphens."""
    return tuple(text(part).strip().lower().replace("_", "-") for part in listed(value))


def check_features(mixing: str, include: Collection[str], exclude: Collection[str]) -> None:
    known = feature_names(list(FEATURES[mixing]))
    for option, names in (("include", set(include)), ("exclude", set(exclude) - {"all"})):
        if unknown := names.difference(known):
            raise OptionError(option, f"a {mixing} has no {shown(min(unknown))}; it has {', '.join(known)}")
    if both := set(include) & set(exclude):
        raise OptionError("exclude", f"{min(both)} is also included; give it once")
