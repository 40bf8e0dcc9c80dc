"""Memory, time and scores on long recordings.

    python -m tests.benchmarks.long_files                 all of it: about 10 GB of scratch space, in TMPDIR
    python -m tests.benchmarks.long_files length bleed    some parts, out of length and bleed
    python -m tests.benchmarks.long_files --minutes 2     a quick look; the other lengths shrink with it

Every figure is of a whole `bss` process. The talk is the sample voices, or `--speech`, taking turns.
"""

import argparse
import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import soundfile as sf
from scipy.optimize import linear_sum_assignment

from tests.benchmarks.processes import bss
from tests.benchmarks.talk import load_speech, write_talk
from tests.voices import RATE, SAMPLES

SCENES = {  # talkers on two mics, how they are mixed, and the command that separates them
    "matrix": (2, "--snr 40", "separate"),
    "panned": (3, "--mixing panned", "separate"),
    "filters": (3, "--mixing fir --mics 2", "separate --filters data/filters"),
    "room": (2, "--mixing room", "separate"),
    "crowded": (3, "--mixing room --mics 2", "separate"),
}


def mix_scene(speech, scene, seconds):
    talkers, mixing, _ = SCENES[scene]
    for folder in ("data", "separated"):
        shutil.rmtree(folder, ignore_errors=True)
    return bss(f"mix {write_talk(speech, talkers, seconds)} {mixing} -q")


def score(window_seconds):
    """The mean SDR that `evaluate` gave, and how many windows would pair stems and talkers another way."""
    item = json.loads(Path("scores.json").read_text())["items"][0]
    size = int(window_seconds * RATE)
    pairs = [
        zip(
            sf.blocks(f"data/references/mix/{source['reference']}", size, always_2d=True),
            sf.blocks(f"separated/mix/{source['estimate']}", size),
            strict=True,
        )
        for source in item["sources"]
    ]
    swaps = 0
    for window in zip(*pairs, strict=True):
        heard = [image[:, source["channel"] - 1] for (image, _), source in zip(window, item["sources"], strict=True)]
        errors = [[np.sum((true - stem) ** 2) for _, stem in window] for true in heard]
        swaps += linear_sum_assignment(errors)[1].tolist() != list(range(len(window)))
    return item["mean"]["sdr"], swaps


def every_command(speech, scene, seconds):
    return {
        "mix": mix_scene(speech, scene, seconds),
        "separate": bss(f"{SCENES[scene][2]} data/mixtures -q"),
        "evaluate": bss("evaluate data/references separated --report scores.json -q"),
    }


def length(speech, options):
    seconds = 60 * options.minutes
    short, tenth = max(seconds / 30, min(seconds / 10, 20)), seconds / 10
    print(f"16 kHz stereo: {tenth / 60:g} minutes | {options.minutes:g} minutes | ratios of time and memory")
    for scene in options.scenes:
        costs, scores = {}, {}
        for duration in (short, tenth, seconds):
            runs = [every_command(speech, scene, duration) for _ in range(options.repeats)]
            costs[duration] = {name: min((run[name] for run in runs), key=lambda c: c.seconds) for name in runs[0]}
            scores[duration] = score(short)
        for command, long in costs[seconds].items():
            brief = costs[tenth][command]
            ratios = f"{long.seconds / brief.seconds:5.1f}x {long.megabytes / brief.megabytes:5.2f}x"
            print(f"  {scene:8} {command:9} {brief} | {long} | {ratios}")
        (sdr, swaps), windows = scores[seconds], int(np.ceil(seconds / short))
        print(
            f"  {scene:8} SDR {sdr:.1f} dB, against {scores[short][0]:.1f} dB for the first {short:g} s alone; "
            f"sources swap in {swaps} of {windows} windows of that length",
            flush=True,
        )


def bleed(speech, options):
    """Two minutes of a podcast, repeated: the references of a whole hour would take 11 GB."""
    seconds = min(120, 30 * options.minutes)
    bss(f"mix {write_talk(speech, 4, seconds)} --mixing room --close-mics --rate 48000 -o podcast -q")
    mixture, rate = sf.read("podcast/mixtures/mix.wav", dtype="float32")
    repeats = round(60 * options.minutes / seconds)
    for number, track in enumerate(mixture.T):
        with sf.SoundFile(f"track{number}.wav", "w", rate, 1, "PCM_24") as file:
            for _ in range(repeats):
                file.write(track)
    cost = bss("separate --tracks track0.wav track1.wav track2.wav track3.wav --method bleed -o podcast/stems -q")
    ratios = []
    for k in range(4):
        true = sf.read(f"podcast/references/mix/source_{k + 1}.wav")[0][:, k]
        stem = sf.read(f"podcast/stems/track0/source_{k + 1}.wav", start=-len(true))[0]
        ratios.append([10 * np.log10(np.sum(true**2) / np.sum((true - x) ** 2)) for x in (mixture[:, k], stem)])
    before, after = np.mean(ratios, 0)
    print(f"bleed, four 48 kHz tracks of {repeats * seconds / 60:g} minutes: {cost}")
    print(f"  SNR over the last {seconds:g} s: {before:.1f} dB on the tracks, {after:.1f} dB on the stems", flush=True)


def main():
    parts = {part.__name__: part for part in (length, bleed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    parser.add_argument("--speech", type=Path, default=SAMPLES / "voices", help="a folder with a file per talker")
    options = parser.parse_args()
    speech = load_speech(options.speech)
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            parts[name](speech, options)


if __name__ == "__main__":
    main()
