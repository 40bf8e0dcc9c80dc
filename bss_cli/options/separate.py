"""The options that decide what a separation gives, whether it runs on files or on arrays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, nearest, option, refuse_unknown
from bss_cli.options.limits import MAX_CHANNELS, MAX_SOURCES
from bss_cli.options.methods import METHODS, SEPARATE, SOS, Command


@dataclass(frozen=True)
class SeparateOptions(Options):
    method: str = option("auto", "How to separate; auto chooses from the recording.", choices=("auto", *METHODS))
    sources: int | None = option(
        None,
        "Number of sources. Default: one a filter, or in separate-sos one a usable channel.",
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
    seed: int = option(0, "Seed of the random starts.", metavar="N", low=0, high=2**32 - 1)


@dataclass(frozen=True)
class Request:
    """A checked set of separation options."""

    command: Command | None  # None from the API, where any method may run
    options: SeparateOptions
    tuning: Mapping[str, Any]  # the method options that were given


def methods_of(command: Command | None) -> list[str]:
    return [name for name, method in METHODS.items() if command in (SEPARATE, None) or command in method.commands]


def make_request(command: Command | None, values: Mapping[str, Any], known: Collection[str] = ()) -> Request:
    """Check `SeparateOptions` and method options, against each other and against what is `known`.

    `known` names what comes with the recording, out of `filters`, `true_sources` and `train_on`.
    """
    values = {key: value for key, value in values.items() if value is not None}
    options = SeparateOptions.pick(values)
    _check_method(command, options, known)
    candidates = [options.method]
    if options.method == "auto":
        fitting = [name for name in methods_of(command) if (METHODS[name].assumes == "filters") == ("filters" in known)]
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
    if name != "auto":
        if name not in methods_of(command):
            raise OptionError("method", f"{name} belongs to {METHODS[name].commands[0]}")
        if METHODS[name].assumes == "filters" and not filters:
            raise OptionError("method", f"{name} needs --filters")
        if METHODS[name].assumes != "filters" and filters:
            raise OptionError("method", f"{name} is blind, so it takes no --filters")
    if options.stems == "dry" and not filters:
        raise OptionError("stems", "dry stems need --filters, in separate-underdetermined")
    if name == "oracle" and "true_sources" not in known:
        raise OptionError("method", "oracle needs --true-sources")
    if name != "oracle" and "true_sources" in known:
        raise OptionError("true_sources", "only --method oracle may see the true sources")
    if "train_on" in known and not name.startswith("cepstral"):
        raise OptionError("train_on", "is for the methods cepstral-ica and cepstral-ml")
    if name == "bleed" and options.channel:
        raise OptionError("channel", "with bleed, stem k is always talker k on mic k")
    if command not in (SEPARATE, SOS, None) and not filters and options.sources is None:
        raise OptionError("sources", "say how many sources there are, as in -n 3, or give --filters")
