"""The random choices that make a scene, any of which the caller may pin."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from bss_cli.core.mixing.drawing import stream

T = TypeVar("T")


class Choices:
    """Each choice has a name and a random stream of its own, so pinning one leaves the others as they were."""

    def __init__(self, seed: int, odds: Mapping[str, float], pins: Mapping[str, Any]) -> None:
        """`odds` gives the probability of each feature that a scene may have. A pin of None is left open."""
        self.seed, self.pins = seed, {name: value for name, value in pins.items() if value is not None}
        self.drawn: dict[str, Any] = {}
        for feature, chance in odds.items():
            self.one(feature, {True: chance, False: 1 - chance})

    def has(self, feature: str) -> bool:
        return bool(self.drawn.get(feature))

    def rng(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, purpose)

    def given(self, name: str, default: T) -> T:
        self.drawn[name] = self.pins.get(name, default)
        return self.drawn[name]

    def one(self, name: str, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()))
        return self.given(name, list(weights)[self.rng(name).choice(len(shares), p=shares / shares.sum())])

    def number(self, name: str, low: float, high: float, log: bool = False) -> float:
        way = self.rng(name).random()
        return self.given(name, round(low * (high / low) ** way if log else low + (high - low) * way, 3))
