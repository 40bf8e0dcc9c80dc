"""How often a conversation is counted right, and whether the warnings tell when it is not.

    python -m tests.benchmarks.conversations --speech FOLDER

Only the stages up to diarising are run, since they settle the count and its odds.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bss_cli.core.models.diarisation.diariser import find_activity
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.judge.count import in_doubt
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.separate import SeparateOptions
from scripts.scenes import conversation, talkers_in

FIRST_SEED = 50_000  # far from those that the diariser is fitted on
SECONDS = 120


def counted(speech, kind, seed):
    """How many stems too many there are, and whether the count is called doubtful."""
    rng = np.random.default_rng(seed)
    usual = {"talkers": int(rng.integers(2, 5)), "noise_snr": rng.uniform(15, 35), "distance": rng.uniform(0.7, 1.7)}
    pins = usual | dict.fromkeys(("radio", "music", "fan"), False) if kind == "usual" else {}
    scene = conversation(seed, speech, SECONDS, **pins)
    with using_threads(1):
        survey = take_survey(Timeline.of(ArrayRecording(scene.mixture, scene.rate)), SeparateOptions())
        activity = find_activity(survey.problem)
    return activity.sources - sum(kind != "fan" for kind in scene.kinds), in_doubt(
        activity.count, activity.sources, given=False
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", nargs="?", choices=("usual", "any"), default="usual")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--speech", type=Path, required=True, help="a folder with a file per talker, of nine or more")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        seeds = range(FIRST_SEED, FIRST_SEED + options.cases)
        surplus, doubted = np.array(list(pool.map(partial(counted, talkers_in(options.speech), options.kind), seeds))).T
    right = surplus == 0
    print(
        f"Counted right: {right.sum()} of {len(right)}; too many: {np.sum(surplus > 0)}; too few: {np.sum(surplus < 0)}"
    )
    print(f"Wrong with no warning: {np.sum(~right & (doubted == 0))}. Right with a warning: {doubted[right].sum()}.")


if __name__ == "__main__":
    main()
