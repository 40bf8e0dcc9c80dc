"""A short scene for each method, with its floor in dB, and scores that owe nothing to `bss evaluate`."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import oaconvolve, resample_poly

import bss_cli
from tests.voices import RATE, voices


@dataclass(frozen=True)
class Scene:
    dry: np.ndarray  # (sources, samples)
    filters: np.ndarray  # (mics, sources, taps)
    rate: int = RATE
    known: bool = False
    close: bool = False

    @property
    def images(self):
        """`(sources, mics, samples)`"""
        return oaconvolve(self.dry[:, None], self.filters.swapaxes(0, 1), axes=-1)[..., : self.dry.shape[1]]

    @property
    def mixture(self):
        clean = self.images.sum(0)
        noise = np.random.default_rng(0).standard_normal(clean.shape)
        return clean + 1e-3 * clean.std(1, keepdims=True) * noise * self.dry.any(0)

    @property
    def references(self):
        sources = np.arange(len(self.dry))
        return self.images[sources, sources if self.close else 0]

    def separate(self, method=None, mixture=None, **options):
        beside = {"filters": self.filters} if self.known else {}
        if method == "oracle":
            beside["true_sources"] = self.dry
        mixture = self.mixture if mixture is None else mixture
        return bss_cli.separate(mixture, self.rate, method=method, **{"sources": len(self.dry)} | beside | options)

    def score(self, method=None, **options):
        return snr(self.references, self.separate(method, **options).stems).mean()

    def resampled(self, factor):
        """Both the sources and the filters, so that the top of the band is empty."""
        filters = np.zeros((*self.filters.shape[:2], (self.filters.shape[2] - 1) * factor + 1))
        filters[..., ::factor] = self.filters
        return replace(self, dry=resample_poly(self.dry, factor, 1, axis=1), filters=filters, rate=self.rate * factor)


def snr(references, estimates):
    """Of each reference's best estimate, in dB, forgiving nothing but a DC offset."""
    errors = np.var(references[:, None] - estimates, axis=-1)
    ratios = 10 * np.log10(np.var(references, axis=-1)[:, None] / errors)
    return ratios[linear_sum_assignment(-ratios)]


def track_snr(references, estimates):
    """Of estimate k against reference k."""
    return 10 * np.log10(np.var(references, axis=-1) / np.var(references - estimates, axis=-1))


def echoes(gains, delays, reverb=0.3, seed=0):
    """`(mics, sources, taps)`: a direct path, then noise that dies by 60 dB in a quarter of a second."""
    taps = np.arange(RATE // 5)
    tail = np.random.default_rng(seed).standard_normal((*np.shape(delays), len(taps))) * 1e-3 ** (4 * taps / RATE)
    tail *= (taps > 80) * reverb / np.linalg.norm(tail, axis=-1, keepdims=True)
    return np.asarray(gains)[..., None] * np.sinc(taps - 40 - np.asarray(delays)[..., None]) + tail


def room(sources=2, mics=2, seconds=4, seed=0):
    delays = np.outer(np.arange(mics) / (mics - 1), np.linspace(-7, 7, sources))
    return Scene(voices(sources, seconds), echoes(1, delays, seed=seed))


def taking_turns(talkers, seconds, turn=2):
    """Each turn overlaps the next by a fifth."""
    time = np.arange(int(seconds * RATE)) / RATE / turn
    return voices(talkers, seconds) * ((time - np.arange(talkers)[:, None]) % talkers < 1.2)


def close_mics(talkers=2, seconds=6, leak=0.25, seed=0):
    others = 1 - np.eye(talkers)
    filters = echoes(1 - (1 - leak) * others, 35 * others, reverb=leak / 2, seed=seed)
    return Scene(taking_turns(talkers, seconds, turn=1), filters, close=True)


def by_gains(matrix, seconds=3):
    return Scene(voices(len(matrix[0]), seconds), np.array(matrix, float)[..., None])


def panned(degrees=(20, 45, 70), seconds=3):
    return by_gains([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], seconds)


def short_filters(sources=3, mics=2, seconds=3, rate=RATE):
    dry = resample_poly(voices(sources, seconds), rate, RATE, axis=1)
    return Scene(dry, np.random.default_rng(0).standard_normal((mics, sources, 11)) / 11**0.5, rate, known=True)


def _matrix():
    return by_gains([[1, 0.6], [0.4, 1]])


def _winter():
    return short_filters(seconds=0.8, rate=8000)


FLOORS = {
    "hadamard": (_matrix, 52),
    "kullback": (_matrix, 52),
    "jacobi": (_matrix, 34.5),
    "spectral": (_matrix, 52),
    "oracle": (_winter, 17.5),
    "cepstral-ica": (_winter, 6),
    "cepstral-ml": (_winter, 9.5),
    "narrowband": (short_filters, 13),
    "wideband": (lambda: replace(room(3, seconds=1.5), known=True), 11),
    "panned": (panned, 12),
    "full-rank": (room, 22),
    "bleed": (close_mics, 40),
}


@cache
def scene_for(method):
    return FLOORS[method][0]()


@cache
def clean_score(method):
    return scene_for(method).score(method)
