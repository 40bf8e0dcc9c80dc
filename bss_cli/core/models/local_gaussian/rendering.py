"""The model that the blind Wiener methods return."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import for_chunks, transformed
from bss_cli.core.models.interface import Model, Problem, Render
from bss_cli.core.models.local_gaussian.variances import Smoothing, inferred_shares, steady_masks
from bss_cli.core.models.local_gaussian.wiener import ImageFilter, image_filter, masks
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.stft import Stft


@dataclass(frozen=True)
class Directions:
    """Where each source's sound comes from, in each of the lowest bins."""

    stft: Stft
    basis: Basis
    spatial: Array  # (bins, sources, dimensions**2): packed covariances in that basis


class WienerModel(Model):
    """Fixed directions. The variances are found anew in each block, in so many `steps`."""

    def __init__(self, problem: Problem, directions: Directions, smoothing: Smoothing, steps: int, power: Array):
        self._problem, self._smoothing, self._steps, self.power = problem, smoothing, steps, power
        self._stft, self._basis, self._spatial = directions.stft, directions.basis, directions.spatial
        self._offsets = np.outer(steady_masks(self._basis.whiten[0] @ problem.offset, self._spatial[0]), problem.offset)
        self.block = self._stft.block(problem.centred.channels + problem.sources, margin=smoothing.reach(steps))

    def renderer(self, pickup: Array) -> Render:
        pickup = pickup.astype(np.float32)
        return partial(self._stems, pickup, image_filter(self._spatial, pickup @ self._basis.colour[:, None]))

    def _stems(self, pickup: Array, images: ImageFilter, start: int, stop: int) -> Array:
        frames = self._stft.covering(start, stop)
        wider, wanted = self._stft.around(frames, self._smoothing.reach(self._steps), self._problem.centred)
        spectra, sounding = self._problem.heard(self._stft, wider, start, stop)
        spectra = self._separated(spectra, wanted, pickup, images)
        audio = self._stft.synthesise(spectra.reshape(len(spectra), -1, len(frames)), frames, start, stop)
        for signal, offset in zip(audio, (pickup @ self._offsets[..., None]).astype(np.float32).flat, strict=True):
            signal += offset * sounding
        return audio.reshape(*pickup.shape[:2], -1)

    def _separated(self, spectra: Array, wanted: slice, pickup: Array, images: ImageFilter) -> Array:
        """`(bins, sources, outputs, frames)`. What the model leaves is shared out, so images sum to the mixture."""
        within, over = np.split(spectra, [len(self._spatial)])
        white, unspanned = self._divided(within)
        shares = inferred_shares(white, self._spatial, self._smoothing, self._steps)[..., wanted]
        fitted, _, count = shares.shape
        stems = np.empty((*pickup.shape[:2], count, self._stft.bins), np.complex64).transpose(3, 0, 1, 2)

        def separate(chunk: slice) -> None:
            heard = images(chunk, white[chunk, :, wanted], shares[chunk])
            if unspanned is not None:
                heard += masks(shares[chunk]) * (pickup @ unspanned[chunk, None, :, wanted])
            stems[chunk] = heard

        for_chunks(separate, shares, weight=4)
        if len(over):
            stems[fitted:] = masks(shares[fitted // 2 :]).mean(0) * (pickup @ over[:, None, :, wanted])
        return stems

    def _divided(self, spectra: Array) -> tuple[Array, Array | None]:
        """The spectra in the basis, and what it leaves of them if it has fewer dimensions. `spectra` is overwritten."""
        white = transformed(self._basis.whiten, spectra)
        if white is spectra:
            return white, None
        spectra -= self._basis.colour @ white
        return white, spectra
