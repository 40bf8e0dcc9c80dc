"""Values that are more than one number: ranges such as `10..30`, and tables such as `1,0.5;0.3,1`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bss_cli.options.declare import listed, number, shown

Table = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Range:
    """A number to be drawn evenly from between two others."""

    low: float
    high: float

    @classmethod
    def of(cls, value: "float | Range") -> "Range":
        """A number as the range that holds it alone."""
        return value if isinstance(value, Range) else cls(value, value)

    def __repr__(self) -> str:
        return "..".join(str(end).removesuffix(".0") for end in (self.low, self.high))


def number_or_range(low: float, high: float) -> Callable[[Any], float | Range]:
    def parse(value: Any) -> float | Range:
        if isinstance(value, Range):
            return value
        if isinstance(value, list | tuple):
            raise ValueError("takes one number, with a point for decimals, or a range such as 10..30")
        if not isinstance(value, str) or ".." not in value:
            return float(number(value, float, low, high))
        if "..." in value:
            raise ValueError(f"{shown(value)} is not a range; write two dots, as in 0.2..0.5")
        drawn = Range(*(number(end, float, low, high) for end in value.split("..", 1)))
        if drawn.low > drawn.high:
            raise ValueError(f"{shown(value)} runs backwards; put the lower end first")
        return drawn

    return parse


def one_per(what: str, low: float, high: float) -> Callable[[Any], tuple[float, ...] | Range]:
    """A number per source or mic, or one range for all. Never both, since `0..2,5` may mean 0 to 2.5."""
    one = number_or_range(low, high)

    def parse(value: Any) -> tuple[float, ...] | Range:
        parts = [one(part) for part in listed(value)]
        if len(parts) == 1 and isinstance(parts[0], Range):
            return parts[0]
        numbers = tuple(part for part in parts if not isinstance(part, Range))
        if len(numbers) < len(parts):
            raise ValueError(f"takes a number for each {what}, or one range for all (write decimals with a point)")
        return numbers

    return parse


def size(low: float, high: float) -> Callable[[Any], tuple[float | Range, ...]]:
    one = number_or_range(low, high)

    def parse(value: Any) -> tuple[float | Range, ...]:
        if len(parts := listed(value)) != 3:
            raise ValueError(f"takes length, width and height, not {len(parts)} numbers (write decimals with a point)")
        return tuple(one(part) for part in parts)

    return parse


def table(low: float, high: float, width: int | None = None) -> Callable[[Any], Table]:
    """Rows of numbers: nested lists, or text with `;` between the rows."""

    def parse(value: Any) -> Table:
        written = re.split(r";|\]\s*,?\s*\[", value) if isinstance(value, str) else listed(value)
        rows = tuple(tuple(number(part, float, low, high) for part in listed(row)) for row in written)
        for k, row in enumerate(rows, 1):
            if len(row) != (wanted := width or len(rows[0])):
                raise ValueError(f"row {k} has {len(row)} numbers, not {wanted} (write decimals with a point)")
        return rows

    return parse
