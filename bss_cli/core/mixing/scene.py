"""Composes a mixture, and renders those whose sources go through fixed filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.mixing.drawing import settle, stream
from bss_cli.core.mixing.filters import make_filters, swayed_filters
from bss_cli.core.mixing.noise import DiffuseNoise
from bss_cli.core.mixing.recorders import make_recorders
from bss_cli.core.mixing.rendering import Block, Rendering, within_full_scale
from bss_cli.core.mixing.sources import Aligned, Looped, Source, align, changes, mono, silence_error, varying_energy
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.convolution import convolve
from bss_cli.core.signal.recording import Recording
from bss_cli.options.mix import MixOptions

BLOCK_VALUES = 1 << 19  # samples in a block, over all the images


@dataclass(frozen=True)
class Scene:
    recipe: MixOptions  # settled, with the gain that is used
    sources: Aligned
    filters: Array  # (mics, sources, taps), from the seats
    swayed: list[Array]  # the same from each other place, if the talkers sway
    sensor_noise: float = 0.0  # RMS at each mic, before the gain
    diffuse: Recording | None = None
    diffuse_gain: float = 0.0

    def blocks(self, progress: Progress = no_progress) -> Iterator[Block]:
        samples, (mics, count, taps) = self.sources.recording.samples, self.filters.shape
        rng = stream(self.recipe.seed, "noise")
        for block in in_order(self._at_mics, spans(samples, max(BLOCK_VALUES // (mics * count), 3 * taps))):
            if self.sensor_noise:  # drawn in time order, so that the block size does not matter
                block.mixture[:] += self.recipe.gain * self.sensor_noise * rng.standard_normal(block.mixture.T.shape).T
            yield block
            progress(block.span.stop / samples)

    def _at_mics(self, span: tuple[int, int]) -> Block:
        """A block without its sensor noise."""
        start, stop = span
        tail = max(filters.shape[-1] for filters in (self.filters, *self.swayed)) - 1
        dry = self.sources.recording.read(start - tail, stop) * (self.recipe.gain * self.sources.gains[:, None])
        if self.sources.schedules:
            images = self._images_of_turns(dry, start - tail, tail)
        else:
            images = convolve(dry[:, None], self.filters.swapaxes(0, 1))[..., tail : dry.shape[1]]
        mixture = images.sum(axis=0)
        if self.diffuse:
            mixture += self.recipe.gain * self.diffuse_gain * self.diffuse.read(start, stop)
        return Block(slice(start, stop), dry[:, tail:], images, mixture)

    def _images_of_turns(self, dry: Array, start: int, tail: int) -> Array:
        """Each turn goes through the filters of its place, so its echo rings on from there. Silence costs nothing."""
        count, length = dry.shape
        images = np.zeros((count, len(self.filters), length - tail))
        for k in np.flatnonzero(dry.any(axis=1)):
            places = self.sources.schedules[k].place_at(start, start + length) if self.swayed else 0
            for place, filters in enumerate((self.filters, *self.swayed)):
                if (spoken := np.where(places == place, dry[k], 0)).any():
                    images[k] += convolve(spoken, filters[:, k])[:, tail:length]
        return images


def compose(
    sources: Sequence[Source],
    options: MixOptions,
    measured: Array | None = None,
    noise: Source | None = None,
    progress: Progress = no_progress,
) -> Rendering:
    """Takes a pass over the audio each for the levels, any noise, and the peak."""
    recipe = settle(options.with_noise(noise is not None), len(sources))
    if recipe.simulated:
        from bss_cli.core.mixing.simulation.simulate import simulate  # which imports scipy

        return simulate(sources, recipe, noise, progress)
    aligned = align(sources, recipe)
    rate = aligned.recording.rate
    recorders = make_recorders(recipe, recipe.mic_count(len(sources)), rate, aligned.recording.seconds)
    filters = make_filters(recipe, len(sources), rate, measured)
    scene = Scene(replace(recipe, gain=1.0), aligned, filters, swayed_filters(recipe, rate))
    notes = list(aligned.notes)
    if noise or recipe.snr is not None:
        rms = np.sqrt(_power(scene, part_of(progress, 0, 0.5)))
        progress = part_of(progress, 0.5, 1)
        if recipe.snr is not None:
            scene = replace(scene, sensor_noise=float(rms * 10 ** (-np.array(recipe.snr) / 20)))
        if noise:
            scene = _with_diffuse(scene, noise, float(rms * 10 ** (-np.array(recipe.noise_snr) / 20)))
            notes += changes(noise, mono(noise, rate), aligned.recording.samples, "repeated")
    recipe, lowered = within_full_scale(recipe, scene.blocks(progress))
    shape = len(sources), len(filters), aligned.recording.samples
    return Rendering(
        replace(scene, recipe=recipe).blocks, recipe, rate, shape, recorders, aligned.turns, notes + lowered, filters
    )


def _with_diffuse(scene: Scene, noise: Source, rms: float) -> Scene:
    """The noise starts at a drawn point of its file, so that the mixtures of a data set differ."""
    recipe, samples = scene.recipe, scene.sources.recording.samples
    recorded = mono(noise, scene.sources.recording.rate)
    looped = Looped(recorded, samples, skip=int(stream(recipe.seed, "noise start").integers(recorded.samples)))
    if not varying_energy(looped, samples).all():
        raise silence_error(noise)
    positions = np.array(recipe.mic_positions) if recipe.mic_positions else None
    diffuse = DiffuseNoise(looped, len(scene.filters), positions, recipe.seed)
    power = varying_energy(diffuse, samples).mean() / samples
    return replace(scene, diffuse=diffuse, diffuse_gain=float(rms / np.sqrt(power)))


def _power(scene: Scene, progress: Progress) -> float:
    """The mixture's variance, as a mean over the mics."""
    moments = sum(np.array([b.mixture.sum(axis=1), (b.mixture**2).sum(axis=1)]) for b in scene.blocks(progress))
    mean, square = np.divide(moments, scene.sources.recording.samples)
    return max(float(np.mean(square - mean**2)), 0.0)
