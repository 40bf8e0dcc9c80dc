"""The numbers behind the page's small charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BINS = 24
CURVE_POINTS = 400


@dataclass(frozen=True)
class Spread:
    label: str
    bars: list[tuple[float, str]]  # height from 0 to 1, and what the bar holds
    low: float
    median: float
    high: float


def spread(label: str, values: Sequence[float]) -> Spread:
    low, high = min(values), max(values)
    counts, edges = np.histogram(values, BINS, (low, high) if high - low > 0.01 else (low - 0.5, high + 0.5))
    bars = [
        (n / counts.max(), f"{n} from {a:.1f} to {b:.1f} dB") for n, a, b in zip(counts, edges, edges[1:], strict=False)
    ]
    return Spread(label, bars, low, float(np.median(values)), high)


def curve(cost: Sequence[float]) -> str:
    """SVG points in a square of 100, with the highest cost at the top."""
    steps = np.unique(np.linspace(0, len(cost) - 1, CURVE_POINTS).round().astype(int))
    heights = (max(cost) - np.asarray(cost)[steps]) / (max(cost) - min(cost) or 1)
    return " ".join(f"{100 * step / steps[-1]:.2f},{100 * y:.2f}" for step, y in zip(steps, heights, strict=True))
