"""Every feature's time per second of audio, through the command and the API, by rate, channels and length.

    python -m tests.benchmarks.features                 all of it: about ten minutes
    python -m tests.benchmarks.features room meeting    some features

Each cell is milliseconds per second of audio: the command and the API on a short recording, and then on ten times that.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import soundfile as sf

import bss_cli
from scripts.synthetic_sounds import machine
from tests.benchmarks.processes import bss
from tests.benchmarks.talk import load_speech
from tests.voices import RATE, SAMPLES

RATES, CHANNELS = (16_000, 48_000), (2, 4, 8)
MIXTURE = "data/mixtures/mix.wav"
ROOM = "--mixing room --rt60 0.25 --snr 40"
TURNS = "--turns 0.5..1.5 --gaps -0.3..0.1"


@dataclass(frozen=True)
class Feature:
    mixing: str
    words: str = f"separate {MIXTURE}"
    keywords: dict | None = field(default_factory=dict)  # of `bss_cli.separate`; None if the API has no such call
    talkers: tuple = (2, 3, 3)  # for each of CHANNELS; 0 where it does not apply
    seconds: int = 5


FEATURES = {
    "matrix": Feature("--snr 60", talkers=(2, 4, 8)),
    "panned": Feature("--mixing panned", talkers=(3, 0, 0)),
    "room": Feature(ROOM),
    "no-model": Feature(ROOM, f"separate {MIXTURE} --no-speech-model", {"speech_model": False}),
    "dereverb": Feature(ROOM, f"separate {MIXTURE} --dereverb", {"dereverb": True}),
    "wideband": Feature(ROOM, f"separate {MIXTURE} --filters data/filters/mix"),
    "evaluate": Feature(ROOM, "evaluate data/references/mix data/references/mix"),
    "mix": Feature(ROOM, "mix {sources} {mixing} -o again"),
    "narrowband": Feature("--mixing fir", f"separate {MIXTURE} --filters data/filters/mix"),
    "meeting": Feature(f"{ROOM} --turns 2..5 --sway 0.02 --noise fan.wav --noise-snr 20", seconds=10),
    "bleed": Feature(f"{ROOM} {TURNS} --close-mics", talkers=(2, 4, 8), seconds=10),
    "recorders": Feature(
        f"{ROOM} {TURNS} --close-mics --offsets 0..0.5 --drifts -50..50",
        "separate --tracks {tracks}",
        None,
        talkers=(2, 4, 8),
        seconds=10,
    ),
}


def read(pattern):
    return np.array([sf.read(path, dtype="float32")[0].T for path in sorted(Path().glob(pattern))])


def api_call(name, feature, rate, seconds):
    if name == "evaluate":
        references = read("data/references/mix/*.wav")
        return partial(bss_cli.evaluate, references, references)
    mixture, filters = read(MIXTURE)[0], read("data/filters/mix/*.wav").swapaxes(0, 1)
    if name == "mix":
        options = {"mixing": "room", "rt60": 0.25, "snr": 40, "mics": len(mixture), "duration": seconds}
        return partial(bss_cli.mix, read("dry*.wav")[: filters.shape[1]], rate, source_rates=RATE, **options)
    known = {"filters": filters} if "--filters" in feature.words else {}
    return partial(bss_cli.separate, mixture, rate, **feature.keywords, **known)


def cell(name, rate, channels, seconds, speech, made):
    """Milliseconds per second of audio through the command and the API. `made` has the scene that is on disk."""
    feature = FEATURES[name]
    talkers = feature.talkers[CHANNELS.index(channels)]
    sources = " ".join(f"dry{k}.wav" for k in range(talkers))
    mixing = f"{feature.mixing} --mics {channels} --rate {rate} --duration {seconds} --seed 7"
    if made != [mixing]:
        shutil.rmtree("data", ignore_errors=True)
        for k in range(max(CHANNELS)):
            sf.write(f"dry{k}.wav", np.resize(speech[k % len(speech)], seconds * RATE), RATE, "FLOAT")
        bss(f"mix {sources} {mixing} -q")
        made[:] = [mixing]
    for folder in "separated", "again":
        shutil.rmtree(folder, ignore_errors=True)
    tracks = " ".join(map(str, sorted(Path().glob("data/tracks/mix/*.wav"))))
    command = bss(f"{feature.words.format(sources=sources, mixing=mixing, tracks=tracks)} -q").seconds
    if feature.keywords is None:
        return f"{1000 * command / seconds:.0f} / -"
    call, start = api_call(name, feature, rate, seconds), time.perf_counter()
    call()
    return f"{1000 * command / seconds:.0f} / {1000 * (time.perf_counter() - start) / seconds:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("features", nargs="*", default=list(FEATURES), help=", ".join(FEATURES))
    parser.add_argument("--speech", type=Path, default=SAMPLES / "voices", help="a folder with a file per talker")
    options = parser.parse_args()
    speech, made = load_speech(options.speech), []
    rows = {name: {} for name in options.features}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        sf.write("fan.wav", 0.01 * machine(np.random.default_rng(0), 20 * RATE), RATE, "FLOAT")
        for rate, channels, times, name in product(RATES, CHANNELS, (1, 10), rows):
            if FEATURES[name].talkers[CHANNELS.index(channels)]:
                measured = cell(name, rate, channels, times * FEATURES[name].seconds, speech, made)
                rows[name].setdefault((rate, channels), []).append(measured)
    columns = list(product(RATES, CHANNELS))
    print("| Feature |", *(f"{rate // 1000} kHz, {channels} channels |" for rate, channels in columns))
    for name, row in rows.items():
        print(f"| {name} |", *(f"{', '.join(row.get(column, []))} |" for column in columns))


if __name__ == "__main__":
    main()
