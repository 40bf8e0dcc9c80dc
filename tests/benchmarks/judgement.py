"""How well `auto` chooses and counts, and how well the warnings tell bad results from good ones.

    python -m tests.benchmarks.judgement --speech FOLDER

It draws mixtures of every kind that `bss mix` makes, and recordings that cannot be separated.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import oaconvolve, resample_poly

import bss_cli
from tests.benchmarks.talk import load_speech
from tests.voices import RATE, SAMPLES

KINDS = ("matrix", "panned", "fir", "room", "close mics")
SECONDS = 6
CEILING = 40  # dB


def talkers(speech, rng, count):
    chosen = rng.choice(len(speech), count, replace=count > len(speech))
    dry = np.array([np.resize(np.roll(speech[k], rng.integers(10 * RATE)), SECONDS * RATE) for k in chosen])
    return dry - dry.mean(1, keepdims=True)


def drawn(speech, seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    count = rng.choice([2, 2, 2, 3, 3, 4])
    options = {"mixing": kind, "snr": rng.choice([None, None, 20, 30, 40]), "levels": "-4..4", "seed": seed}
    if kind != "panned":
        options["mics"] = count if kind == "close mics" else rng.choice([count, count, 2, count + 1])
    if kind in ("room", "close mics"):
        options |= {"mixing": "room", "rt60": "0.15..0.4", "close_mics": kind == "close mics"}
    return bss_cli.mix(talkers(speech, rng, count), RATE, **options)


def scored(images, mixture, **options):
    """The mean SNR of the stems, its gain on the untouched channels, and the result. A missing stem scores 0."""
    result = bss_cli.separate(mixture, RATE, jobs=1, **options)
    truth, heard = images[:, np.array(result.channels) - 1], mixture[np.array(result.channels) - 1]
    snr, untouched = (10 * np.log10(truth.var(2) / (truth - each).var(2) + 1e-9) for each in (result.stems, heard))
    pairs = linear_sum_assignment(-snr)
    mean = snr[pairs].sum() / len(images)
    return min(mean, CEILING), mean - untouched[pairs].mean(), result


def ordinary(speech, seed):
    """What `auto` loses to the best named method, whether it counts right, and each run's gain and warnings."""
    mixed = drawn(speech, seed)
    count, mics, _ = mixed.references.shape
    run = partial(scored, mixed.references, mixed.mixture)
    fits = {"spectral": count <= mics, "panned": mics == 2, "full-rank": True, "bleed": count == mics}
    told, untold = run(sources=count), run()
    named = [run(sources=count, method=name) for name, can in fits.items() if can and name != told[2].method]
    regret = max([0, *(snr - told[0] for snr, _, _ in named)])
    runs = [[(gain, bool(result.warnings)) for _, gain, result in some] for some in ([told, untold], named)]
    return regret, len(untold[2].stems) == count, *runs


def troubled(speech, seed):
    """Each run's gain and warnings, with the count and without, on recordings that cannot be separated well."""
    rng, samples = np.random.default_rng(seed), SECONDS * RATE
    dry = talkers(speech, rng, 2)

    def filters(count, **options):
        signals = rng.standard_normal((count, RATE))
        return bss_cli.mix(signals, RATE, mixing="room", mics=2, seed=seed, **options).filters.swapaxes(0, 1)

    def heard(sources, responses):
        return oaconvolve(sources[:, None], responses, axes=-1)[..., :samples]

    room, close = heard(dry, filters(2)), heard(dry, filters(2, close_mics=True))
    path = filters(
        8, source_positions=[[3 + np.cos(angle), 2.5 + np.sin(angle), 1.5] for angle in np.linspace(0, 3, 8)]
    )
    near = np.maximum(1 - np.abs(np.linspace(0, 7, samples) - np.arange(8)[:, None]), 0)
    late = round(rng.uniform(0.3, 2) * RATE)
    scenes = {
        "one place": heard(dry, filters(2)[[0, 0]]),
        "one pan angle": dry[:, None] * [[0.8], [0.5]],
        "walking": np.array([heard(dry[0] * near, path).sum(0), heard(dry[1] * near[::-1], path).sum(0)]),
        "out of step": np.stack([close[:, 0], np.roll(close[:, 1], late, 1)], 1),
        "drift": np.stack([room[:, 0], resample_poly(room[:, 1], 2001, 2000, axis=1)[:, :samples]], 1),
        "steady": heard(0.05 * rng.standard_normal(dry.shape), filters(2)),
        "clipped": room,
    }
    runs = []
    for name, images in scenes.items():
        mixture = images.sum(0) + 0.003 * images.std() * rng.standard_normal(images.shape[1:])
        mixture = mixture.clip(-0.4 * mixture.std(), 0.4 * mixture.std()) if name == "clipped" else mixture
        runs += [scored(images, mixture, sources=sources) for sources in (2, None)]
    return [(gain, bool(result.warnings)) for _, gain, result in runs]


def warned(label, runs):
    gains, warnings = np.array(runs).T
    bad, good = warnings[gains < 3], warnings[gains > 10]
    print(f"{label}: warned of {bad.sum():.0f} of {len(bad)} runs that gain under 3 dB, ", end="")
    print(f"and of {good.sum():.0f} of {len(good)} that gain over 10 dB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--speech", type=Path, default=SAMPLES / "voices", help="a folder with a file per talker")
    options = parser.parse_args()
    speech = load_speech(options.speech)
    with ProcessPoolExecutor() as pool:
        cases = pool.map(partial(ordinary, speech), range(options.cases), chunksize=10)
        hard = pool.map(partial(troubled, speech), range(options.cases // 25))
        regrets, counted, automatic, named = zip(*cases, strict=True)
        automatic, named = ([run for runs in each for run in runs] for each in ([*automatic, *hard], named))
    print(f"auto is within 2 dB of the best named method in {np.mean(np.array(regrets) <= 2):.1%}", end="")
    print(f", and loses at most {max(regrets):.1f} dB (case {np.argmax(regrets)})")
    for k, kind in enumerate(KINDS):
        print(f"  {kind}: counted right in {np.mean(counted[k :: len(KINDS)]):.0%}")
    warned("auto", automatic)
    warned("named methods that auto did not choose", named)


if __name__ == "__main__":
    main()
