"""The options that decide what a separation gives, whether it runs on files or on arrays."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, listed, nearest, number, option, refuse_unknown
from bss_cli.options.limits import MAX_CHANNELS, MAX_SOURCES
from bss_cli.options.methods import METHODS, SEPARATE, Command

ROLES = "close", "feed", "room", "unused"
MAX_CHANNEL_NUMBER = 1024


def _channels(value: Any) -> tuple[int | tuple[int, ...], ...]:
    """Numbers, some of which are joined by + or are a list of their own."""
    parts = listed(re.sub(r"\s*\+\s*", "+", value) if isinstance(value, str) else value)
    groups = [part.split("+") if isinstance(part, str) else listed(part) for part in parts]
    numbers = [tuple(number(k, int, 1, MAX_CHANNEL_NUMBER) for k in group) for group in groups]
    return tuple(group if len(group) > 1 else group[0] for group in numbers)


@dataclass(frozen=True)
class SeparateOptions(Options):
    method: str = option("auto", "How to separate; auto chooses from the recording.", choices=("auto", *METHODS))
    sources: int | None = option(
        None,
        "Number of sources. Default: they are counted, except that separate-sos takes two channels for two sources.",
        short="-n",
        metavar="N",
        low=1,
        high=MAX_SOURCES,
    )
    stems: str = option(
        "mic",
        "Each source as the reference mic heard it, as every mic did, or before the filters.",
        choices=("mic", "images", "dry"),
    )
    channel: int | None = option(
        None, "The reference mic, from 1. Default: the first live one.", metavar="K", low=1, high=MAX_CHANNELS
    )
    channels: tuple[int | tuple[int, ...], ...] | None = option(
        None,
        "Use only these channels, from 1. They keep their numbers. A + makes channels one track, as in 1,2,3+4.",
        metavar="K,...",
        low=1,
        high=MAX_CHANNEL_NUMBER,
        parse=_channels,
    )
    roles: tuple[str, ...] | None = option(
        None, "A role per track, in order, in place of those found.", metavar="ROLE,...", choices=ROLES
    )
    noise: bool = option(True, "Leave a room's background in the stems, and write no noise stem.")
    dereverb: bool = option(
        False, "Take out a room's late echo first, and keep the direct sound and early reflections."
    )
    speech_model: bool = option(True, "Go by spatial cues alone, without the speech model. This is faster.")
    seed: int = option(0, "Seed of the random starts.", metavar="N", low=0, high=2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.channels is None:
            return
        if len(set(self.channel_numbers)) < max(len(self.channel_numbers), 2):
            raise OptionError("channels", "name two or more channels, and each only once")
        if self.channel and self.channel not in self.channel_numbers:
            raise OptionError("channel", f"{self.channel} is not among --channels")

    @property
    def channel_numbers(self) -> list[int]:
        """The `channels` in the order that they were given, from 1."""
        return [k for each in self.channels or () for k in (each if isinstance(each, tuple) else [each])]

    @property
    def groups(self) -> list[list[int]]:
        """The channels of each track, from 0, if a + in `channels` says what the tracks are."""
        groups = [[k - 1 for k in each] if isinstance(each, tuple) else [each - 1] for each in self.channels or ()]
        return groups if len(groups) < len(self.channel_numbers) else []


@dataclass(frozen=True)
class Request:
    """A checked set of separation options."""

    command: Command | None  # None from the API, where any method may run
    options: SeparateOptions
    tuning: Mapping[str, Any]  # the method options that were given

    def for_speakers(self, count: int) -> "Request":
        """With the number of speakers in the user's turns as the number of sources."""
        if self.options.sources not in (None, count):
            raise OptionError("sources", f"is {self.options.sources}, but the turns name {count}; leave it out")
        return replace(self, options=replace(self.options, sources=count))


def methods_of(command: Command | None) -> list[str]:
    return [name for name, method in METHODS.items() if command in (SEPARATE, None) or command in method.commands]


def make_request(command: Command | None, values: Mapping[str, Any], known: Collection[str] = ()) -> Request:
    """Check `SeparateOptions` and method options, against each other and against what is `known`.

    `known` names what comes with the recording, out of `filters`, `true_sources` and `train_on`.
    """
    values = {key: value for key, value in values.items() if value is not None}
    options = SeparateOptions.pick(values)
    _check_method(command, options, known)
    _check_roles(options, known)
    candidates = [options.method]
    if options.method == "auto":
        fitting = [name for name in methods_of(command) if (METHODS[name].mixing == "filters") == ("filters" in known)]
        candidates = [name for name in fitting if METHODS[name].automatic]
    accepted = {key: each for name in candidates for key, each in METHODS[name].options.declared().items()}
    right = [*SeparateOptions.declared(), *accepted]
    for key in values:
        owners = [name for name, method in METHODS.items() if key in method.options.declared()]
        if owners and key not in right:
            instead = nearest(key, right).replace("_", "-")
            raise OptionError(key, f"is for {', '.join(owners)}, not {options.method}, whose nearest is {instead}")
    refuse_unknown(values, right)
    tuning = {key: accepted[key].checked(values[key]) for key in sorted(values) if key in accepted}
    if options.method != "auto":
        METHODS[options.method].options(**tuning)
    return Request(command, options, tuning)


def _check_method(command: Command | None, options: SeparateOptions, known: Collection[str]) -> None:
    name, filters = options.method, "filters" in known
    if method := METHODS.get(name):
        if name not in methods_of(command):
            raise OptionError("method", f"{name} belongs to {method.commands[0]} and to {SEPARATE}")
        if method.mixing == "filters" and not filters:
            raise OptionError("method", f"{name} needs --filters")
        if method.mixing != "filters" and filters:
            raise OptionError("method", f"{name} is blind, so it takes no --filters")
        if method.sees_true_sources and "true_sources" not in known:
            raise OptionError("method", f"{name} needs --true-sources")
        if method.stems == "per track" and options.channel:
            raise OptionError("channel", f"with {name}, stem k is always talker k on mic k")
    if options.stems == "dry" and not filters:
        raise OptionError("stems", "dry stems need --filters, in separate or separate-underdetermined")
    if options.dereverb and filters:
        raise OptionError("dereverb", "changes the room that --filters describe; --stems dry takes out all their echo")
    if "true_sources" in known and not (method and method.sees_true_sources):
        allowed = " or ".join(name for name, each in METHODS.items() if each.sees_true_sources)
        raise OptionError("true_sources", f"only --method {allowed} may see the true sources")
    if "train_on" in known and not (method and method.trainable):
        allowed = " and ".join(name for name, each in METHODS.items() if each.trainable)
        raise OptionError("train_on", f"is for the methods {allowed}")


def _check_roles(options: SeparateOptions, known: Collection[str]) -> None:
    if not (roles := options.roles):
        return
    if "filters" in known:
        raise OptionError("roles", "are for blind methods, and --filters already say what each mic hears")
    if options.groups and len(roles) != len(options.groups):
        raise OptionError("roles", f"give one for each of the {len(options.groups)} tracks in --channels")
    is_blind = options.method not in ("auto", "bleed")
    if is_blind and ("close" in roles or "room" not in roles):
        raise OptionError("roles", f"{options.method} is for room tracks with no close mic; leave out --method")
    if options.method == "bleed" and not {"close", "feed"} & set(roles):
        raise OptionError("roles", "bleed needs a close track or a feed; leave out --method")
    if options.channel and ("close" in roles or "room" not in roles):
        raise OptionError("channel", "with these roles, each stem stands for its own track")
