"""dB, time and peak memory of `bss` at its defaults, beside the best open library for each kind of recording.

    python -m tests.benchmarks.peers                          all of it: about a quarter of an hour
    python -m tests.benchmarks.peers room podcast --cases 1   a quick look

The scores are by fast_bss_eval, so they owe nothing to `bss evaluate`.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile as sf
from fast_bss_eval.numpy import sdr

from scripts.synthetic_sounds import machine
from tests.benchmarks.processes import bss, run
from tests.benchmarks.talk import load_speech, write_talk
from tests.voices import RATE, SAMPLES

PEER_SCRIPT = Path(__file__).resolve().with_name("peer_script.py")
ROOM = "--mixing room --snr 40 --rt60 0.2..0.4"
MEETING = "--turns 2..6 --gaps -1.5..0.5 --sway 0.02"
SCENE = "--exclude all --motion 1 --rt60 0.5 --distance 1.1"
TABLE = f"--mixing conversation {SCENE} --noise-snr 25 --include knocks"


@dataclass(frozen=True)
class Suite:
    talkers: int
    mics: int
    mixing: str
    peer: str
    frame_ms: int = 0  # the peer's
    seconds: int = 10  # in longer ones, the talkers take turns

    @property
    def is_session(self):
        return "--mixing session" in self.mixing

    @property
    def is_close(self):
        return self.is_session or "--close-mics" in self.mixing


SUITES = {
    "matrix": Suite(3, 3, "--snr 60", "fastica"),
    "panned": Suite(3, 2, "--mixing panned", "cacgmm", 128),
    "room": Suite(2, 2, ROOM, "fastmnmf2", 256),
    "array": Suite(3, 4, ROOM, "fastmnmf2", 256),
    "crowded": Suite(3, 2, ROOM, "cacgmm", 128),
    "talk": Suite(3, 2, ROOM, "cacgmm", 512, seconds=60),
    "podcast": Suite(3, 3, f"{ROOM} --close-mics --rate 48000", "auxiva", 1024, seconds=30),
    "noisy": Suite(2, 2, f"{ROOM} --noise fan.wav --noise-snr 8", "cacgmm", 128, seconds=30),
    "meeting": Suite(4, 2, f"{ROOM} {MEETING} --noise fan.wav --noise-snr 20", "cacgmm", 256, seconds=45),
    "recorders": Suite(3, 3, f"{ROOM} --close-mics --offsets 0,0.6,1.5 --drifts 0,60,-40", "auxiva", 1024, seconds=60),
    "table": Suite(3, 4, f"{TABLE} --device puck", "cacgmm", 256, seconds=45),
    "walker": Suite(2, 2, f"{TABLE},walker --device pair --spacing 0.14", "cacgmm", 128, seconds=45),
    "session": Suite(
        3, 0, f"--mixing session {SCENE} --device lavalier --include camera,music,mix", "auxiva", 1024, seconds=60
    ),
}


def write_mixture(suite, speech, seed):
    chosen = [speech[k] for k in np.random.default_rng(seed).choice(len(speech), suite.talkers, replace=False)]
    sf.write("fan.wav", 0.01 * machine(np.random.default_rng(seed), 20 * RATE), RATE, "FLOAT")
    if suite.seconds > 10 and "--turns" not in suite.mixing and SCENE not in suite.mixing:
        files = write_talk(chosen, suite.talkers, suite.seconds)
    else:
        for k, voice in enumerate(chosen):
            sf.write(f"dry{k}.wav", np.resize(voice, suite.seconds * RATE), RATE, "FLOAT")
        files = " ".join(f"dry{k}.wav" for k in range(suite.talkers))
    mics = f"--mics {suite.mics}" if suite.mics else ""
    bss(f"mix {files} {suite.mixing} {mics} --duration {suite.seconds} --seed {seed} -q")


def read(folder, pattern="*.wav", count=None):
    return np.array([sf.read(path)[0].T for path in sorted(Path(folder).glob(pattern))[:count]])


def at_their_mics(images, suite):
    """At the first mic, or with close mics at the one that hears each source best."""
    mics = images[:, : suite.talkers].var(2).argmax(1) if suite.is_close else 0
    return images[np.arange(len(images)), mics]


def race(suite):
    """For the untouched mixture, bss and the peer: mean SDR, seconds and MB."""
    mixture, tracks = "data/mixtures/mix.wav", sorted(Path("data/tracks/mix").glob("*.wav"))
    given = "--tracks " + " ".join(map(str, tracks)) if tracks else mixture  # the peer gets them on one clock
    ours = bss(f"separate {given} -q" + f" -n {suite.talkers}" * (not suite.is_session))
    stems = read(next(Path("separated").iterdir()), "source_*.wav", suite.talkers)
    if suite.is_session:  # The peer gets only the close mics, which come first.
        sf.write(mixture, sf.read(mixture)[0][:, : suite.talkers], RATE, "FLOAT")
    theirs = run(sys.executable, PEER_SCRIPT, suite.peer, suite.frame_ms, suite.talkers, mixture, "peer")
    references, channels = at_their_mics(read("data/references/mix", count=suite.talkers), suite), sf.read(mixture)[0].T
    untouched = channels if suite.is_close else channels[[0] * suite.talkers]
    if tracks:  # they align to within sound's travel time, and SDR forgives only a stem that is late
        stems = np.pad(stems, ((0, 0), (100, RATE)))[:, : references.shape[1]]
    return [
        [sdr(references, untouched).mean(), 0, 0],
        [sdr(references, stems).mean(), ours.seconds, ours.megabytes],
        [sdr(references, at_their_mics(read("peer"), suite)).mean(), theirs.seconds, theirs.megabytes],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=", ".join(SUITES))
    parser.add_argument("--cases", type=int, default=4)
    parser.add_argument("--speech", type=Path, default=SAMPLES / "voices", help="a folder with a file per talker")
    options = parser.parse_args()
    speech = load_speech(options.speech)
    print(f"means of {options.cases} cases: untouched | bss | the peer | ratios of time and memory")
    for name in options.suites:
        suite, cases = SUITES[name], []
        for seed in range(options.cases):
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                write_mixture(suite, speech, seed)
                cases.append(race(suite))
        untouched, ours, theirs = np.mean(cases, 0)
        sides = " | ".join("{:5.1f} dB {:6.2f} s {:5.0f} MB".format(*side) for side in (ours, theirs))
        ratios = f"{theirs[1] / ours[1]:4.1f}x {theirs[2] / ours[2]:4.1f}x"
        print(f"{name:8} {untouched[0]:5.1f} dB | {sides} {suite.peer:9} | {ratios}", flush=True)


if __name__ == "__main__":
    main()
