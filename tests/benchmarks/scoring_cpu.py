"""`--metric framewise` beside museval, and long filters, by the CPU time of whole processes. Linux only.

python -m tests.benchmarks.scoring_cpu framewise            # museval takes minutes, and about 7 GB
python -m tests.benchmarks.scoring_cpu taps [ANOTHER_BSS]   # beside another installed bss, if one is given
"""

import json
import resource
import sys
import tempfile
from contextlib import chdir

import numpy as np

from tests.benchmarks.evaluate_speed import write_item
from tests.benchmarks.processes import run
from tests.scored import images, save_sources, spoiled
from tests.voices import voices

BSS = (sys.executable, "-m", "bss_cli")
WORDS = ("evaluate", "references", "estimates", "--report", "-", "-q")
SCORES = ("sdr", "isr", "sir", "sar")
MUSEVAL = """
import pathlib, museval, numpy as np, soundfile as sf
sides = [[sf.read(path)[0] for path in sorted(pathlib.Path(side).iterdir())] for side in ("references", "estimates")]
print(np.nanmedian(museval.evaluate(*sides), axis=-1).tolist())
"""


def measured(name, *command):
    """The CPU seconds of a command on one core, and the JSON that it prints."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = run(*command, cores=1)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{name:24} {seconds:7.2f} s of CPU {cost.megabytes:6.0f} MB", flush=True)
    return seconds, json.loads(cost.printed)


def table(report, scores):
    return np.array([[source[score] for source in report["items"][0]["sources"]] for score in scores])


def write_song(seconds, rate=44_100):
    """Four stereo stems of 16 bits, of which one is silent for its first tenth."""
    rng, phrases = np.random.default_rng(0), images(voices(4, 10), taps=900)
    song = np.empty((4, 2, seconds * rate))
    for stem, phrase in zip(song, phrases, strict=True):
        stem[:] = 0.5 * phrase.take(np.arange(seconds * rate), axis=1, mode="wrap")
        stem *= np.repeat(rng.uniform(0.3, 1, seconds), rate)
    song[3, :, : seconds * rate // 10] = 0
    for side, stems in (("references", song), ("estimates", spoiled(song, 0.3, 0.005))):
        save_sources(side, stems, ["bass", "drums", "other", "vocals"], rate=rate, subtype="PCM_16")


def framewise():
    for seconds in (30, 240):
        write_song(seconds)
        ours, report = measured(f"bss, {seconds} s", *BSS, *WORDS, "--metric", "framewise")
    theirs, medians = measured("museval, 240 s", sys.executable, "-c", MUSEVAL)
    print(f"{theirs / ours:.1f}x, scores within {np.abs(table(report, SCORES) - medians).max():.1e} dB")


def taps(other=None):
    write_item(3)
    ours, report = measured("bss, 16384 taps", *BSS, *WORDS, "--taps", 16_384)
    if other:
        theirs, earlier = measured(other, other, *WORDS, "--taps", 16_384)
        apart = np.abs(table(report, ("sdr", "sir", "sar")) - table(earlier, ("sdr", "sir", "sar"))).max()
        print(f"{theirs / ours:.1f}x, scores within {apart:.1e} dB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        {"framewise": framewise, "taps": taps}[sys.argv[1]](*sys.argv[2:])
