"""How an option is declared, and how a typed, configured or passed value is checked against it."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Self, TypeVar, get_args, get_origin

from bss_cli.errors import OptionError
from bss_cli.options.limits import over_limit

T = TypeVar("T")
MAX_SECONDS = 1e9  # far past any recording, and still a count of samples that fits 64 bits


@dataclass(frozen=True)
class Spec:
    help: str
    short: str | None = None
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    positional: bool = False
    flag: bool = True  # false for a key that only a config may hold
    parse: Callable[[Any], Any] | None = None  # replaces the check by type; raises ValueError with the cause


def option(default: T, help: str, **spec: Any) -> T:
    """A dataclass field of type bool, int, float, str, Path, a tuple of those, or any of them or None."""
    return field(default=default, metadata={"spec": Spec(help, **spec)})


@dataclass(frozen=True)
class Declared:
    """One option as the flags, the configs and the docs see it."""

    name: str
    kind: Any  # of the value, or of each value where there are many
    many: bool
    default: Any
    spec: Spec

    @property
    def described(self) -> str:
        if self.default is None or isinstance(self.default, bool | tuple):
            return self.spec.help
        return f"{self.spec.help} Default: {self.default:{'g' if self.kind is float else ''}}."

    def checked(self, value: Any) -> Any:
        if value is None:
            return self.default
        try:
            if self.spec.parse:
                return self.spec.parse(value)
            if self.many:
                return tuple(self._one(part) for part in self._parts(value))
            return self._one(value)
        except ValueError as error:
            raise OptionError(self.name, str(error)) from None

    def _parts(self, value: Any) -> Iterable[Any]:
        if self.kind is Path:
            return value if isinstance(value, list | tuple) else [value]
        return value if isinstance(value, tuple) else listed(value)

    def _one(self, value: Any) -> Any:
        if self.kind is bool:
            return switch(value)
        if self.kind in (int, float):
            return number(value, self.kind, self.spec.low, self.spec.high)
        if self.spec.choices:
            return choice(value, self.spec.choices)
        return path(value) if self.kind is Path else text(value)


@dataclass(frozen=True)
class Options:
    """Base of every set of options. Constructing one checks and converts its values."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Declared]:
        return dict(_declared(fields(cls)))

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """These options, from a mapping that may hold others too."""
        return cls(**{name: values[name] for name in cls.declared() if name in values})


@cache
def _declared(options: tuple[Field[Any], ...]) -> dict[str, Declared]:
    return {f.name: Declared(f.name, *_kind(f.type), f.default, f.metadata["spec"]) for f in options}


def _kind(annotation: Any) -> tuple[Any, bool]:
    if isinstance(annotation, UnionType):
        annotation = next(part for part in get_args(annotation) if part is not NoneType)
    return (get_args(annotation)[0], True) if get_origin(annotation) is tuple else (annotation, False)


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            raise OptionError(key, f"no such option; the nearest is {nearest(key, known).replace('_', '-')}")


def nearest(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(word[:100].lower(), list(known), n=1, cutoff=0)[0]


def shown(value: Any) -> str:
    """A value, cut to fit in a message."""
    written = repr(value)
    return written if len(written) <= 60 else written[:57] + "..."


def listed(value: Any) -> list[Any]:
    """The parts of a list, or of text with commas or else spaces between them. A lone value is a list of one."""
    if isinstance(value, str):
        refuse_decimal_commas(inner := value.strip("[] \t"))
        parts: list[Any] = [part.strip() for part in inner.split(",")] if "," in inner else inner.split()
    else:
        value = value.tolist() if hasattr(value, "tolist") else value
        parts = list(value) if isinstance(value, list | tuple | range) else [value]
    if not parts:
        raise ValueError("is empty")
    return parts


def refuse_decimal_commas(written: str) -> None:
    """In `1,5, 2` only the space tells a decimal comma from a separator, so do not guess."""
    if re.search(r",\s", written) and (tight := re.search(r"(?<![\w.])\d+,\d+(?![\w.])", written)):
        raise ValueError(
            f"{shown(tight[0])} may be one number or two: write decimals with a point, and space lists evenly"
        )


def number(value: Any, kind: type = float, low: float | None = None, high: float | None = None) -> Any:
    wanted = "a whole number" if kind is int else "a number"
    if kind is int and isinstance(value, str) and re.fullmatch(r"\s*[1-9]\d{0,2}([., ]\d{3})+\s*", value):
        raise ValueError(f"{shown(value)} is not {wanted} (write it with digits alone)")
    try:
        parsed = float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        hint = " (write decimals with a point)" if isinstance(value, str) and "," in value else ""
        raise ValueError(f"{shown(value)} is not {wanted}{hint}") from None
    if isinstance(value, bool) or not math.isfinite(parsed) or kind(parsed) != parsed:
        raise ValueError(f"{shown(value)} is not {wanted}")
    if low is not None and parsed < low:
        raise ValueError(f"{parsed:.12g} is under the limit of {low:.12g}")
    if high is not None and parsed > high:
        raise ValueError(over_limit(f"{parsed:.12g}", f"{high:.12g}"))
    return kind(parsed)


def seconds(value: Any) -> float:
    """A time in seconds, or written as `2:03.5` or `1:02:03.5`."""
    if not (isinstance(value, str) and ":" in value):
        return float(number(value, float, 0, MAX_SECONDS))
    if not (clock := re.fullmatch(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)", value.strip())):
        raise ValueError(f"{shown(value)} is not a time such as 90, 1:30 or 1:02:03.5")
    hours, minutes, rest = (float(part or 0) for part in clock.groups())
    return seconds(3600 * hours + 60 * minutes + rest)


def switch(value: Any) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if (word := str(value).strip().lower()) not in words:
        raise ValueError(f"{shown(value)} is not true or false")
    return words[word]


def choice(value: Any, choices: tuple[str, ...]) -> str:
    if (word := str(value).strip().lower().replace("_", "-")) not in choices:
        raise ValueError(f"{shown(value)} is not one of {', '.join(choices)}")
    return word


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{shown(value)} is not text")
    if not value:
        raise ValueError("is empty")
    if b"\0" in os.fsencode(value):  # which also refuses half a surrogate pair
        raise ValueError(f"{shown(value)} holds a NUL")
    return value


def path(value: Any) -> Path:
    return value if isinstance(value, Path) else Path(text(value))
