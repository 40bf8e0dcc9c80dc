"""Short mixtures on disk, and what a separation left there."""

import json
from pathlib import Path

import numpy as np
import soundfile as sf

from tests.voices import RATE, voices


def mixture(sources=2, seconds=1.5, seed=0):
    """`(sources, samples)`: a matrix mixture in which every mic hears every voice."""
    matrix = np.eye(sources) + np.random.default_rng(seed).uniform(0.3, 0.6, (sources, sources))
    return matrix @ voices(sources, seconds)


def save(path, audio=None, rate=RATE, subtype="FLOAT", **how):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        how.setdefault("format", path.suffix[1:].upper())
        sf.write(file, (mixture() if audio is None else audio).T, rate, subtype, **how)
    return path


def save_batch(folder, names="abc"):
    return [save(Path(folder, f"{name}.wav"), mixture(seed=seed)) for seed, name in enumerate(names)]


def save_sources(folder, sources, rate=RATE):
    for number, source in enumerate(sources, 1):
        save(Path(folder, f"source_{number}.wav"), source, rate)


def report(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return json.loads(Path(folder, "report.json").read_bytes(), parse_constant=refuse)


def stems(folder):
    return np.array([sf.read(Path(folder, output["file"]))[0].T for output in report(folder)["outputs"]])


def contents(folder, pattern="*"):
    """The bytes of every file at any depth, by relative name."""
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
