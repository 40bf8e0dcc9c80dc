"""What every kind of mixture gives its writers: blocks of audio, so that memory does not grow with its length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.recorders import Recorder
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.turns import Turn
from bss_cli.options.mix import MixOptions

HEADROOM = 0.99  # the peak of a mixture that had to be turned down


@dataclass(frozen=True)
class Block:
    span: slice
    sources: Array  # (sources, samples)
    images: Array  # (sources, mics, samples)
    mixture: Array  # (mics, samples)

    @property
    def background(self) -> Array:
        """`(mics, samples)`: all the noise in the mixture."""
        return self.mixture - self.images.sum(axis=0)


class Blocks(Protocol):
    def __call__(self, progress: Progress = no_progress) -> Iterator[Block]: ...


@dataclass(frozen=True)
class Rendering:
    blocks: Blocks  # each call renders them anew
    recipe: MixOptions  # settled, with the gain that is used
    rate: int
    shape: tuple[int, int, int]  # of the images: sources, mics and samples
    recorders: list[Recorder]  # one per mic, or none if they share one
    turns: list[Turn] | None
    notes: list[str]
    filters: Array | None = None  # (mics, sources, taps); a simulated scene has none, since its paths keep changing
    labels: dict[str, Any] | None = None  # of a simulated scene: its sources, its tracks and what was drawn


def within_full_scale(recipe: MixOptions, blocks: Iterable[Block]) -> tuple[MixOptions, list[str]]:
    """The recipe with a gain that suits these blocks, which have unit gain, and a note if it had to be lowered."""
    peak = max(np.abs(block.mixture).max() for block in blocks)
    if peak * recipe.gain <= 1:
        return recipe, []
    recipe = replace(recipe, gain=float(f"{HEADROOM / peak:.4g}"))
    return recipe, [f"the mixture would pass full scale, so everything has a gain of {recipe.gain:g}"]
