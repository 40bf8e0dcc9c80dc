"""The model that the blind Wiener methods return."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.dsp.bins import Basis, for_chunks
from bss_cli.core.dsp.hermitian import unpack
from bss_cli.core.dsp.stft import Stft
from bss_cli.core.dsp.wiener import Smoothing, Wiener, steady_masks, weighted_mixture
from bss_cli.core.model import Model, Problem
from bss_cli.core.recording import Array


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
        self._matrices = unpack(self._spatial).astype(np.complex64)
        self._offsets = np.outer(steady_masks(self._basis.whiten[0] @ problem.offset, self._spatial[0]), problem.offset)
        self.block = self._stft.block(problem.centred.channels + problem.sources, margin=steps + 1)

    def stems(self, start: int, stop: int, pickup: Array) -> Array:
        # Each step looks one frame further, so with this margin the range asked for changes nothing.
        frames = self._stft.covering(start, stop)
        wider, wanted = self._stft.around(frames, self._steps + 1, self._problem.centred)
        spectra = self._stft.analyse(self._problem.centred, wider)
        white = self._basis.whiten @ spectra[: len(self._spatial)]
        wiener = Wiener(white, self._spatial, self._smoothing)
        wiener.infer(self._steps)
        inside = [array[..., wanted] for array in (spectra, white, wiener.shares())]
        stems = self._separated(*inside, pickup=pickup.astype(np.complex64))
        audio = self._stft.synthesise(stems.reshape(len(stems), -1, len(frames)), frames, start, stop)
        offsets = (pickup @ self._offsets[..., None]).astype(np.float32) * self._problem.sounding(start, stop)
        return np.asarray(audio.reshape(*pickup.shape[:2], -1) + offsets)

    def _separated(self, spectra: Array, white: Array, shares: Array, *, pickup: Array) -> Array:
        """`(bins, sources, outputs, frames)`. What the model leaves is shared out, so images sum to the mixture."""
        fitted, masks = len(shares), shares / shares.sum(1, keepdims=True)
        stems = np.empty((len(spectra), *pickup.shape[:2], spectra.shape[2]), np.complex64)

        def separate(chunk: slice) -> None:
            z, colour = weighted_mixture(white[chunk], self._spatial[chunk], shares[chunk]), self._basis.colour[chunk]
            images = shares[chunk, :, None] * (self._matrices[chunk] @ z[:, None])
            left = spectra[chunk] - colour @ images.sum(1)
            stems[chunk] = pickup @ colour[:, None] @ images + masks[chunk, :, None] * (pickup @ left[:, None])

        for_chunks(separate, shares)
        if fitted < len(spectra):
            stems[fitted:] = masks[fitted // 2 :].mean(0)[:, None] * (pickup @ spectra[fitted:, None])
        return stems
