"""`bss evaluate` beside mir_eval and fast_bss_eval, and `bss --help` beside importing numpy.

python -m tests.benchmarks.evaluate_speed
"""

import json
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import soundfile as sf

from tests.benchmarks.processes import bss, in_turns, run
from tests.voices import RATE, voices

PEER = """
import sys, pathlib, warnings, numpy as np, soundfile as sf
from {} import bss_eval_sources
warnings.simplefilter("ignore")
sides = [np.array([sf.read(path)[0] for path in sorted(pathlib.Path(side).iterdir())]) for side in sys.argv[1:]]
print(bss_eval_sources(*sides)[0].mean())
"""
PEERS = {"mir_eval": "mir_eval.separation", "fast_bss_eval": "fast_bss_eval.numpy"}


def write_item(sources):
    """References, and estimates in another order with leaks and noise."""
    rng, speech = np.random.default_rng(0), voices(sources, 10)
    leaks = (np.eye(sources) + 0.1 * rng.standard_normal((sources, sources)))[::-1]
    sides = {"references": speech, "estimates": leaks @ speech + 0.003 * rng.standard_normal(speech.shape)}
    for side, signals in sides.items():
        Path(side).mkdir(exist_ok=True)
        for k, signal in enumerate(signals, 1):
            sf.write(f"{side}/source_{k:02}.wav", signal, RATE, "FLOAT")


def main():
    write_item(4)
    ours = partial(bss, "evaluate references estimates --report - -q")
    peers = {
        name: partial(run, sys.executable, "-c", PEER.format(module), "references", "estimates")
        for name, module in PEERS.items()
    }
    costs = in_turns({"bss": ours} | peers, 7)
    print("4 sources of 10 s")
    for name, cost in costs.items():
        printed = json.loads(cost.printed)
        sdr = printed["mean"]["sdr"] if name == "bss" else printed
        print(f"  {name:14} {cost} {cost.seconds / costs['bss'].seconds:5.1f}x  mean SDR {sdr:.4f} dB")
    write_item(16)
    print(f"16 sources of 10 s\n  {'bss':14} {ours()}")
    starts = {"bss --help": partial(bss, "--help"), "import numpy": partial(run, sys.executable, "-c", "import numpy")}
    for name, cost in in_turns(starts, 21).items():
        print(f"{name:16} {1000 * cost.seconds:6.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
