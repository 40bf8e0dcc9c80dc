"""What the network sees of each source, and what it may build that source's stem from.

Beside the Wiener filter's stems, it gets those of two more filters: one with softer variances, and one with sharper.
Where the three agree, the directions left no doubt. Where they differ, it can choose among them on short frames.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.local_gaussian.estimation import pointwise_variances
from bss_cli.core.signal.stft import Stft

RATE = 16_000  # that it was trained at; frames last as long at any other
BINS = 512  # up to 8 kHz
PARTS = OWN, OTHERS, NOISE, SOFT, SHARP = range(5)
COMPARED = (OWN, OTHERS), (OWN, NOISE), (OWN, SOFT), (OTHERS, SOFT), (OWN, SHARP), (OTHERS, SHARP)
FEATURES = len(PARTS) + len(COMPARED) + 1
SILENCE = 1e-6  # a point's power, in a recording of unit variance


def _soft(x: Array, scm: Array, v: Array) -> Array:
    """Nearly a fixed beamformer, which leaks more but smears less."""
    return np.sqrt(np.sqrt(v))


def _sharp(x: Array, scm: Array, v: Array) -> Array:
    return pointwise_variances(x, scm, v, steps=2)


VARIANTS = _soft, _sharp


def frames_at(rate: int) -> Stft:
    return replace(Stft.lasting(64, rate, overlap=2), exponent=0.5)


def parts_of(estimates: Iterable[Array], voices: Array, noise: Array) -> list[Array]:
    """The `PARTS` of a source, from the three filters' `estimates` of it, the sum of all sources, and the noise."""
    own, soft, sharp = estimates
    return [own, voices - own, noise, soft - own, sharp - own]


def features(parts: list[Array]) -> Array:
    """`(FEATURES, frames, BINS)`, from spectra `(frames, outputs, bins)`. Missing top bins count as silent."""
    frames, outputs, bins = parts[0][..., :BINS].shape
    real, imag = np.array([[part.real[..., :BINS] for part in parts], [part.imag[..., :BINS] for part in parts]])
    seen = np.zeros((FEATURES, frames, BINS), np.float32)
    for row, (a, b) in zip(seen, [*zip(PARTS, PARTS, strict=True), *COMPARED], strict=False):
        np.sum(real[a] * real[b] + imag[a] * imag[b], 1, out=row[:, :bins])
    energy = seen[: len(PARTS)]
    energy += SILENCE * outputs
    seen[-1] = 2 * energy[OWN] / energy[:SOFT].sum(0) - 1
    size = np.sqrt(energy)
    for cosine, (a, b) in zip(seen[len(PARTS) :], COMPARED, strict=False):
        cosine /= size[a] * size[b]
    energy[:] = np.log(energy) / 4 + np.float32(1.5 - np.log(outputs) / 4)
    return seen
