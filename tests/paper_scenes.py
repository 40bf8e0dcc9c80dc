"""The two papers' set-ups as problems for a method, and gain-only scores that owe nothing to `bss evaluate`."""

from importlib import import_module

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import resample_poly

from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.methods import METHODS
from tests.voices import RATE, voices


def fitted(method, problem, **options):
    return import_module(f"bss_cli.core.methods.{method.replace('-', '_')}").fit(
        problem, METHODS[method].options(**options)
    )


def by_matrix(sources, mics=None, snr=70, seed=0):
    """A mixture by a well-conditioned matrix, with sensor noise."""
    rng, count = np.random.default_rng(seed), len(sources)
    rotation = np.linalg.qr(rng.standard_normal((mics or count, count)))[0]
    mixture = rotation @ (np.eye(count) + rng.uniform(-0.5, 0.5, (count, count)) / count**0.5) @ sources
    return mixture + rng.standard_normal(mixture.shape) * mixture.std() * 10 ** (-snr / 20)


def blind(mixture, sources, rate=RATE, **more):
    levels = mixture[:, mixture.any(0)].std(1)
    recording = ArrayRecording(mixture / levels[:, None], rate)
    return posed(recording, levels, sources, **more)


def posed(recording, levels, sources, **more):
    audio, mics = recording.read(0, recording.samples), len(levels)
    covariance = audio @ audio.T / np.count_nonzero(audio.any(0))
    return Problem(recording, recording, Passages(recording), covariance, levels, np.zeros(mics), mics, sources, **more)


def at_first_mic(fit, problem):
    pickup = np.tile(np.eye(1, problem.recording.channels), (problem.sources, 1, 1))
    return fit.model.renderer(pickup)(0, problem.recording.samples)[:, 0]


def winter(seconds=1.62, mics=2, taps=11, **more):
    """Three voices at 8 kHz through short known filters; and those voices."""
    sources = resample_poly(voices(3, seconds + 1)[:, RATE:], 1, 2, axis=1)
    sources /= sources.std(1, keepdims=True)
    filters = np.random.default_rng(0).standard_normal((mics, 3, taps)) / np.sqrt(3 * taps)
    mixture = np.array([sum(np.convolve(s, h)[: len(s)] for s, h in zip(sources, mic, strict=True)) for mic in filters])
    recording, true = ArrayRecording(mixture, RATE // 2), ArrayRecording(sources, RATE // 2)
    return posed(recording, np.ones(mics), 3, filters=filters, true_sources=true, **more), sources


def sir(sources, estimates):
    """Of each source's best estimate, in dB."""
    shares = (np.linalg.lstsq(sources.T, estimates.T)[0] * np.linalg.norm(sources, axis=1)[:, None]) ** 2
    ratios = 10 * np.log10(shares / (shares.sum(0) - shares + 1e-20))
    return ratios[linear_sum_assignment(-ratios)]


def snr(sources, estimates):
    """The mean in dB, forgiving nothing."""
    return np.mean(10 * np.log10(np.sum(sources**2, 1) / np.sum((sources - estimates) ** 2, 1)))
