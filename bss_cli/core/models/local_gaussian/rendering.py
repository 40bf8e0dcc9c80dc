"""From SCMs to stems: infer the variances in each block of the recording, and apply the Wiener filter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.products import product
from bss_cli.core.models.interface import Model, Problem, Render, Stem
from bss_cli.core.models.local_gaussian.background import noise_odds
from bss_cli.core.models.local_gaussian.equations import ratio_masks
from bss_cli.core.models.local_gaussian.estimation import dc_offset_weights, inferred_variances, wiener_filters
from bss_cli.core.models.local_gaussian.variances import Guide, Smoothing
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.stft import Stft

Variant = Callable[[Array, Array, Array], Array]  # takes x, the SCMs and the inferred variances to other variances


@dataclass(frozen=True)
class Scms:
    """The SCMs of some of the stems in the lowest bins, in a basis of the directions that they come from."""

    stems: Sequence[int]
    basis: Basis
    scm: Array  # (bins, stems, dimensions**2)
    noise_power: Array | None = None  # (bins,) in that basis, if the last of the stems is noise

    def guide(self, x: Array, activity: Array | None = None) -> Guide | None:
        """For spectra in the basis."""
        if activity is None and self.noise_power is None:
            return None
        return Guide(activity, None if self.noise_power is None else noise_odds(x, self.noise_power))


@dataclass(frozen=True)
class Segment:
    """Frames that share their SCMs."""

    frames: range
    scms: Scms
    activity: Array | None = None  # (stems, frames), from 0 to 1, if it is known


class SpatialModel(Protocol):
    """Where each stem's sound comes from, at each time."""

    @property
    def overall(self) -> Scms:
        """For all the stems, in the lowest bin at least."""

    def segments(self, frames: range, margin: int) -> Iterator[Segment]:
        """They cover the frames, and up to `margin` more on each side, on which their variances depend."""


@dataclass(frozen=True)
class StillSources:
    overall: Scms
    frames: int  # in the recording

    def segments(self, frames: range, margin: int) -> Iterator[Segment]:
        yield Segment(range(max(frames.start - margin, 0), min(frames.stop + margin, self.frames)), self.overall)


class WienerModel(Model):
    """The variances are inferred anew in each block, in so many `steps`."""

    def __init__(
        self, problem: Problem, stft: Stft, spatial: SpatialModel, smoothing: Smoothing, steps: int, power: Array
    ) -> None:
        self._problem, self._stft, self._spatial = problem, stft, spatial
        self._smoothing, self._steps, self.power = smoothing, steps, power
        overall = spatial.overall
        self.stems = [Stem()] * (len(power) - 1) + [Stem("source" if overall.noise_power is None else "noise")]
        self.block = stft.block(problem.centred.channels + len(power), margin=smoothing.reach(steps))
        # In the spectra a DC offset would swamp the lowest bins, so it is shared out apart from them.
        weights = dc_offset_weights(overall.basis.whiten[0] @ problem.offset, overall.scm[0])
        self._offsets = np.outer(weights, problem.offset)

    def renderer(self, pickup: Array) -> Render:
        return self.rendered_by(pickup, lambda outputs, start, stop: self.filtered(outputs, start, stop)[0])

    def rendered_by(self, pickup: Array, filtered: Callable[[Array, int, int], Array]) -> Render:
        """All the stems are `filtered` at every output that any needs, and each then takes its own."""
        outputs, chosen = np.unique(pickup.reshape(-1, pickup.shape[2]), axis=0, return_inverse=True)
        own = np.arange(len(pickup))[:, None], chosen.reshape(pickup.shape[:2])
        offsets = (pickup @ self._offsets[..., None]).astype(np.float32)

        def render(start: int, stop: int) -> Array:
            stems, sounding = filtered(outputs, start, stop)[own], self._problem.recording.read(start, stop).any(0)
            for image, offset in zip(stems, offsets, strict=True):
                image += offset * sounding
            return stems

        return render

    def filtered(self, outputs: Array, start: int, stop: int, variants: Sequence[Variant] = ()) -> Array:
        """`(1 + variants, stems, outputs, samples)` with no DC offset: the stems, and those of each variant.

        `outputs` is `(outputs, mics)`.
        """
        stft, frames, margin = self._stft, self._stft.covering(start, stop), self._smoothing.reach(self._steps)
        audio = np.zeros((1 + len(variants), len(self.stems), len(outputs), stop - start), np.float32)
        for segment in self._spatial.segments(frames, margin):
            wanted = range(max(frames.start, segment.frames.start), min(frames.stop, segment.frames.stop))
            spectra = self._separated(segment, wanted, outputs.astype(np.complex64), variants)
            first, last = np.clip(stft.extent(wanted), start, stop).tolist()
            piece = stft.synthesise(spectra.reshape(stft.bins, -1, len(wanted)), wanted, first, last)
            piece = piece.reshape(*spectra.shape[1:4], -1)
            for k, stem in enumerate(segment.scms.stems):
                audio[:, stem, :, first - start : last - start] += piece[:, k]
        return audio

    def _separated(self, segment: Segment, frames: range, outputs: Array, variants: Sequence[Variant]) -> Array:
        """`(bins, 1 + variants, stems, outputs, frames)`, for the segment's stems and some of its frames.

        What the SCMs do not cover, in weak directions or in the top bins, is shared out by the variances. So is what
        rounding loses, and the images sum to the mixture.
        """
        scms, basis = segment.scms, segment.scms.basis
        wanted = slice(frames.start - segment.frames.start, frames.stop - segment.frames.start)
        x = self._stft.analyse(self._problem.centred, segment.frames)
        white = product(basis.whiten, x[: len(scms.scm)])
        guide = scms.guide(white, segment.activity)
        v = inferred_variances(white, scms.scm, self._smoothing, self._steps, guide)[..., wanted]
        whole, top = np.split(
            product(np.broadcast_to(outputs, (len(x), *outputs.shape)), x[..., wanted])[:, None], [len(v)]
        )
        white = white[..., wanted]
        shape = 1 + len(variants), len(scms.stems), len(outputs), len(frames), self._stft.bins
        out = np.moveaxis(np.empty(shape, np.complex64), -1, 0)

        def separate(f: slice) -> None:
            every = [v[f], *(variant(white[f], scms.scm[f], v[f]) for variant in variants)]
            images = wiener_filters(white[f], scms.scm[f], every, (outputs @ basis.colour[f])[:, None])
            for k, (image, variances) in enumerate(zip(images, every, strict=True)):
                image += ratio_masks(variances) * (whole[f] - image.sum(1, keepdims=True))
                out[f, k] = image

        for_chunks(separate, v, weight=4)
        if len(top):
            out[len(v) :] = (ratio_masks(v[len(v) // 2 :]).mean(0) * top)[:, None]
        return out
