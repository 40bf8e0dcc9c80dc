"""The model that the blind Wiener methods return."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.dsp.bins import Basis, for_chunks
from bss_cli.core.dsp.hermitian import unpack
from bss_cli.core.dsp.stft import Stft
from bss_cli.core.dsp.wiener import Smoothing, inferred_shares, steady_masks, weighted_mixture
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
        spectra = self._separated(wider, wanted, pickup.astype(np.complex64))
        audio = self._stft.synthesise(spectra.reshape(len(spectra), -1, len(frames)), frames, start, stop)
        offsets = (pickup @ self._offsets[..., None]).astype(np.float32) * self._problem.sounding(start, stop)
        return np.asarray(audio.reshape(*pickup.shape[:2], -1) + offsets)

    def _separated(self, frames: range, wanted: slice, pickup: Array) -> Array:
        """`(bins, sources, outputs, frames)`. What the model leaves is shared out, so images sum to the mixture."""
        white, unspanned, over = self._divided(self._stft.analyse(self._problem.centred, frames))
        shares = inferred_shares(white, self._spatial, self._smoothing, self._steps)[..., wanted]
        fitted, sources, count = shares.shape
        heard = np.einsum("nom,fmd->fnod", pickup, self._basis.colour, optimize=True)
        stems = np.empty((self._stft.bins, *pickup.shape[:2], count), np.complex64)

        def separate(chunk: slice) -> None:
            x, masks = white[chunk, :, wanted], _masks(shares[chunk])
            z = weighted_mixture(x, self._spatial[chunk], shares[chunk])
            images = (self._matrices[chunk].reshape(len(z), -1, z.shape[1]) @ z).reshape(len(z), sources, -1, count)
            images *= shares[chunk, :, None]
            images += masks * (x - images.sum(1))[:, None]
            np.matmul(heard[chunk], images, out=stems[chunk])
            if unspanned is not None:
                stems[chunk] += masks * (pickup @ unspanned[chunk, None, :, wanted])

        for_chunks(separate, shares, weight=4)
        if len(over):
            stems[fitted:] = _masks(shares[fitted // 2 :]).mean(0) * (pickup @ over[:, None, :, wanted])
        return stems

    def _divided(self, spectra: Array) -> tuple[Array, Array | None, Array]:
        """The fitted bins in the basis, what it leaves of them if it has fewer dimensions, and the bins over them."""
        whiten, colour = self._basis.whiten, self._basis.colour
        fitted, over = np.split(spectra, [len(whiten)])
        white = whiten @ fitted
        if white.shape == fitted.shape:
            return white, None, over.copy()  # a copy, so that the spectra are freed
        fitted -= colour @ white
        return white, fitted, over


def _masks(shares: Array) -> Array:
    return np.asarray(shares / shares.sum(1, keepdims=True))[:, :, None]
