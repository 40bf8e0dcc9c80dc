"""The array type, and small operations that every layer uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TINY = 1e-20  # added to a divisor that digital silence would make zero


def ceil_div(a: int, b: int) -> int:
    return (a + b - 1) // b


def spans(total: int, size: int) -> Iterator[tuple[int, int]]:
    """`(start, stop)` of consecutive blocks that cover `total`."""
    return ((start, min(start + size, total)) for start in range(0, total, size))


def power(spectra: Array) -> Array:
    return np.abs(spectra) ** 2


def at_least(floor: float, values: Array) -> Array:
    """In place. `np.maximum` with a scalar takes three times as long."""
    return values.clip(floor, np.inf, out=values)


def percentile(values: Array, percent: float) -> Array:
    """Along the last axis, by rank. numpy's own loads its masked arrays, which takes as long as a short fit."""
    rank = round(percent / 100 * (values.shape[-1] - 1))
    return np.partition(values, rank)[..., rank]


def unit_length(spectra: Array) -> Array:
    """The direction of each point; digital silence stays zero."""
    return spectra * (1 / np.sqrt(power(spectra).sum(1, keepdims=True) + TINY))


def cosines(rows: Array) -> Array:
    """`(rows, rows)`: the cosine between each two items of the first axis."""
    products = (flat := rows.reshape(len(rows), -1)) @ flat.T
    lengths = np.sqrt(products.diagonal()) + TINY
    return products / lengths / lengths[:, None]


def spread(numbers: Array, count: int) -> Array:
    """At most `count` of them, evenly spaced."""
    return numbers[np.linspace(0, len(numbers) - 1, min(count, len(numbers))).round().astype(int)]


def runs(flags: Array) -> Array:
    """`(runs, 2)`: the start and stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
