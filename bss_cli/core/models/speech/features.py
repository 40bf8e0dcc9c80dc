"""What the network sees of each source: its own spectrogram, the other sources' and the noise's."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.stft import Stft

RATE = 16_000  # that it was trained at; frames last as long at any other
BINS = 512  # up to 8 kHz
FEATURES = 5
SILENCE = 1e-6  # a point's power, in a recording of unit variance


def frames_at(rate: int) -> Stft:
    return Stft.lasting(64, rate, overlap=2)


def features(own: Array, others: Array, noise: Array) -> Array:
    """`(frames, BINS, FEATURES)`, from spectra `(frames, outputs, bins)`. Missing top bins count as silent."""
    own, others, noise = (each[..., :BINS] for each in (own, others, noise))
    products = np.zeros((4, len(own), BINS), np.float32)
    for row, (a, b) in zip(products, ((own, own), (others, others), (noise, noise), (own, others)), strict=True):
        row[:, : own.shape[2]] = (a.real * b.real + a.imag * b.imag).mean(1)
    energy, shared = products[:3] + SILENCE, products[3]
    share, cosine = energy[0] / energy.sum(0), shared / np.sqrt(energy[0] * energy[1])
    return np.stack([*(np.log(energy) / 4 + 1.5), 2 * share - 1, cosine], -1)
