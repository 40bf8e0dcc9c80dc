"""A mixture that is ready to be rendered, block by block, so that memory does not grow with its length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.mixing.drawing import settle, stream
from bss_cli.core.mixing.filters import make_filters
from bss_cli.core.mixing.sources import Aligned, Source, align
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.convolution import convolve
from bss_cli.options.mix import MixOptions

BLOCK_VALUES = 1 << 19  # samples in a block, over all the images
HEADROOM = 0.99  # the peak of a mixture that had to be turned down


@dataclass(frozen=True)
class Block:
    span: slice
    sources: Array  # (sources, samples)
    images: Array  # (sources, mics, samples)
    mixture: Array  # (mics, samples)


@dataclass(frozen=True)
class Scene:
    recipe: MixOptions  # settled, with the gain that is used
    sources: Aligned
    filters: Array  # (mics, sources, taps)
    noise: float = 0.0  # RMS at each mic, before the gain

    def blocks(self, progress: Progress = no_progress) -> Iterator[Block]:
        samples, (mics, count, taps) = self.sources.recording.samples, self.filters.shape
        rng = stream(self.recipe.seed, "noise")
        for block in in_order(self._noiseless, spans(samples, max(BLOCK_VALUES // (mics * count), 3 * taps))):
            if self.noise:  # drawn in time order, so that the block size does not matter
                block.mixture[:] += self.recipe.gain * self.noise * rng.standard_normal(block.mixture.T.shape).T
            yield block
            progress(block.span.stop / samples)

    def _noiseless(self, span: tuple[int, int]) -> Block:
        (start, stop), tail = span, self.filters.shape[-1] - 1
        dry = self.sources.recording.read(start - tail, stop) * (self.recipe.gain * self.sources.gains[:, None])
        images = convolve(dry[:, None], self.filters.swapaxes(0, 1))[..., tail : dry.shape[1]]
        return Block(slice(start, stop), dry[:, tail:], images, images.sum(axis=0))


def compose(
    sources: Sequence[Source], options: MixOptions, measured: Array | None = None, progress: Progress = no_progress
) -> tuple[Scene, list[str]]:
    """The scene and notes on it. Takes a pass over the audio each for the levels, any noise, and the peak."""
    recipe = settle(options, len(sources))
    aligned = align(sources, recipe)
    filters = make_filters(recipe, len(sources), aligned.recording.rate, measured)
    scene, notes = Scene(replace(recipe, gain=1.0), aligned, filters), list(aligned.notes)
    if recipe.snr is not None:
        power = _power(scene, lambda done: progress(done / 2))
        scene = replace(scene, noise=float(np.sqrt(power) * 10 ** (-np.array(recipe.snr) / 20)))
    before = 0.5 if scene.noise else 0.0
    blocks = scene.blocks(lambda done: progress(before + (1 - before) * done))
    peak = max(np.abs(block.mixture).max() for block in blocks)
    if peak * recipe.gain > 1:
        recipe = replace(recipe, gain=float(f"{HEADROOM / peak:.4g}"))
        notes.append(f"the mixture would pass full scale, so everything has a gain of {recipe.gain:g}")
    return replace(scene, recipe=recipe), notes


def _power(scene: Scene, progress: Progress) -> float:
    """The mixture's variance, as a mean over the mics."""
    moments = sum(np.array([b.mixture.sum(axis=1), (b.mixture**2).sum(axis=1)]) for b in scene.blocks(progress))
    mean, square = np.divide(moments, scene.sources.recording.samples)
    return max(float(np.mean(square - mean**2)), 0.0)
