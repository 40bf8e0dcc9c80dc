"""How an option is declared, and how a typed, configured or passed value is checked against it."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Self, TypeVar, get_args, get_origin

from bss_cli.errors import OptionError

T = TypeVar("T")


@dataclass(frozen=True)
class Spec:
    help: str
    short: str | None = None
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    positional: bool = False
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
        if isinstance(value, str) and self.kind is not Path:
            return value.split(",")
        return value if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]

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
        return {f.name: Declared(f.name, *_kind(f.type), f.default, f.metadata["spec"]) for f in fields(cls)}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """These options, from a mapping that may hold others too."""
        return cls(**{name: values[name] for name in cls.declared() if name in values})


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

    return get_close_matches(word.lower(), list(known), n=1, cutoff=0)[0]


def shown(value: Any) -> str:
    """A value, cut to fit in a message."""
    written = repr(value)
    return written if len(written) <= 60 else written[:57] + "..."


def number(value: Any, kind: type = float, low: float | None = None, high: float | None = None) -> Any:
    wanted = "a whole number" if kind is int else "a number"
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        hint = " (write decimals with a point)" if isinstance(value, str) and "," in value else ""
        raise ValueError(f"{shown(value)} is not {wanted}{hint}") from None
    if isinstance(value, bool) or not math.isfinite(parsed) or kind(parsed) != parsed:
        raise ValueError(f"{shown(value)} is not {wanted}")
    if low is not None and parsed < low:
        raise ValueError(f"{parsed:.12g} is under the limit of {low:.12g}")
    if high is not None and parsed > high:
        raise ValueError(f"{parsed:.12g} is over the limit of {high:.12g}")
    return kind(parsed)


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
        raise ValueError(f"{shown(value)} is not text; put it in quotes")
    if not value or "\0" in value:
        raise ValueError(f"{shown(value)} is empty or holds a NUL")
    return value


def path(value: Any) -> Path:
    return value if isinstance(value, Path) else Path(text(value))
