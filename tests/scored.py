"""References and imperfect estimates, as arrays and as files, for the tests of scoring."""

import json
from pathlib import Path

import numpy as np
import soundfile as sf

from tests.voices import RATE, voices


def spoiled(references, leak=0.1, noise=0.002, seed=0):
    """Each reference with some of the others, and noise."""
    rng, count = np.random.default_rng(seed), len(references)
    leaks = np.eye(count) + leak * rng.uniform(0.5, 1, (count, count)) * (1 - np.eye(count))
    return np.tensordot(leaks, references, 1) + noise * rng.standard_normal(np.shape(references))


def images(dry, channels=2, taps=11, seed=0):
    """`(sources, channels, samples)`, through random filters."""
    filters = np.random.default_rng(seed).standard_normal((len(dry), channels, taps)) / taps**0.5
    return np.array([[np.convolve(x, h)[: len(x)] for h in each] for x, each in zip(dry, filters, strict=True)])


def save(path, audio, rate=RATE, subtype="FLOAT"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sf.write(path, np.transpose(audio), rate, subtype)


def save_sources(folder, signals, names=None, **how):
    for k, signal in enumerate(signals):
        save(Path(folder, f"{names[k] if names else f'source_{k + 1}'}.wav"), signal, **how)


def save_item(name, leak=0.1, count=2, seconds=1):
    """Under refs/, ests/ and mixes/, with the estimates in reverse order."""
    references = voices(count, seconds)
    save_sources(Path("refs", name), references)
    save_sources(Path("ests", name), spoiled(references, leak)[::-1])
    save(Path("mixes", f"{name}.wav"), references.sum(0))
    return references


def report_of(bss, *words, code=0):
    """The JSON that `evaluate` prints, with few taps to be quick."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(bss("evaluate", "--taps", 16, *words, "--report", "-", code=code).stdout, parse_constant=refuse)
