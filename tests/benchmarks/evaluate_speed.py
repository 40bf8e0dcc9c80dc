"""Time `bss evaluate` against mir_eval and fast_bss_eval as whole processes, and measure its memory by length.

    python -m tests.benchmarks.evaluate_speed --bss VENV/bin/bss --python PEERS/bin/python [--long]

PEERS needs soundfile, mir_eval==0.8.2 and fast_bss_eval. Time a copy of bss that pip has installed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf

from tests.voices import RATE, voices

PEER = """
import sys, pathlib, warnings, numpy as np, soundfile as sf
from {} import bss_eval_sources
warnings.simplefilter("ignore")
sides = [np.array([sf.read(path)[0] for path in sorted(pathlib.Path(side).iterdir())]) for side in sys.argv[1:]]
print(bss_eval_sources(*sides)[0].mean())
"""
PEERS = {"mir_eval": "mir_eval.separation", "fast_bss_eval": "fast_bss_eval.numpy"}
# A child's peak memory starts from its parent's, so a bare interpreter launches it.
LAUNCH = """
import json, os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
output = child.stdout.read()
_, status, usage = os.wait4(child.pid, 0)
wall = time.perf_counter() - start
print(json.dumps([status, output, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
"""


def write_item(folder, sources, seconds):
    """References, and estimates in another order with leaks and noise. Returns the two folders."""
    rng, speech = np.random.default_rng(0), voices(sources, 10)
    leaks = (np.eye(sources) + 0.1 * rng.standard_normal((sources, sources)))[::-1]
    sides = {"references": speech, "estimates": leaks @ speech + 0.003 * rng.standard_normal(speech.shape)}
    for side, signals in sides.items():
        (folder / side).mkdir(parents=True)
        for k, signal in enumerate(signals, 1):
            with sf.SoundFile(folder / side / f"source_{k:02}.wav", "w", RATE, 1, "FLOAT") as file:
                for _ in range(seconds // 10):
                    file.write(signal)
    return [str(folder / side) for side in sides]


def run(command):
    """What it printed, wall seconds, CPU seconds and peak MB."""
    status, *figures = json.loads(subprocess.check_output([sys.executable, "-S", "-c", LAUNCH, *command]))
    if status:
        sys.exit(f"{command[0]} failed; run it by hand to see why")
    return figures


def race(folder, args):
    sides = write_item(folder, 4, 10)
    commands = {"bss": [args.bss, "evaluate", *sides, "--report", "-"]}
    commands |= {name: [args.python, "-c", PEER.format(module), *sides] for name, module in PEERS.items()}
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(args.rounds + 1)][1:]
    medians = {name: [statistics.median(each[name][k] for each in rounds) for k in (1, 2, 3)] for name in commands}
    print(f"4 sources of 10 s, median of {args.rounds} turns each")
    for name, (wall, cpu, memory) in medians.items():
        printed = json.loads(rounds[0][name][0])
        sdr = printed["mean"]["sdr"] if name == "bss" else printed
        ratios = f"{wall / medians['bss'][0]:5.1f}x wall {cpu / medians['bss'][1]:5.1f}x CPU"
        print(f"  {name:14} {wall:6.2f} s {cpu:6.2f} s CPU {memory:5.0f} MB  {ratios}  mean SDR {sdr:.4f} dB")


def scale(folder, args):
    for sources, seconds in ((16, 10), (2, 360), (2, 3600)):
        _, wall, cpu, memory = run([args.bss, "evaluate", *write_item(folder / str(seconds), sources, seconds)])
        print(f"{sources:2} sources of {seconds:4} s {wall:6.2f} s {cpu:6.2f} s CPU {memory:5.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bss", default="bss")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has the peers")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--long", action="store_true", help="also 16 sources, and six minutes against an hour")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch), arguments)
        if arguments.long:
            scale(Path(scratch), arguments)
