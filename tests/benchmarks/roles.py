"""How often the roles that are inferred give stems as good as the true roles do.

    python -m tests.benchmarks.roles --speech FOLDER --cache FOLDER

The recordings are drawn as in `scripts/fit_roles.py`, but from other seeds, and with wider ranges than it fits on.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import bss_cli
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.judge.roles import on_doubt
from bss_cli.core.pipeline.roles.assign import assign_roles
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.options.separate import make_request
from scripts.role_rooms import RATE
from scripts.role_scenes import cases
from scripts.scenes import talkers_in

FIRST_SEED, CASES_PER_ROOM = 10_000, 5
CEILING, TOLERANCE = 40, 2  # dB


def roles_for(case, **options):
    request, files = make_request(None, options), [np.flatnonzero(case.files == k).tolist() for k in set(case.files)]
    timeline = Timeline(ArrayRecording(case.audio, RATE), files, range(len(files)))
    return assign_roles(take_survey(timeline, request.options), request)


def as_options(tracks):
    return {
        "channels": [[k + 1 for k in track.channels] for track in tracks],
        "roles": [track.role for track in tracks],
    }


def work(roles):
    """What decides the stems. Room tracks by themselves are separated together, however they are grouped."""
    room = roles.channels("room") if roles.method != "bleed" else []
    return (
        roles.method,
        room,
        [(t.channels, t.role) for t in roles.tracks if t.role != "unused" and t.channels[0] not in room],
    )


def score(case, roles):
    """The mean SNR of the sources that have a track, each on its first channel. A source with no stem scores 0."""
    references = case.own[[track.channels[0] for track in case.tracks if track.role in ("close", "feed")]]
    references = references[references.any(1)]
    stems = np.vstack([*bss_cli.separate(case.audio, RATE, jobs=1, **as_options(roles.tracks)).outputs, 0 * references])
    snr = np.minimum(
        10 * np.log10(references.var(1)[:, None] / (np.var(references[:, None] - stems, 2) + 1e-20)), CEILING
    )
    return snr[linear_sum_assignment(-snr)].mean()


def loss(case, found, true):
    """In dB. Where room tracks should be separated by themselves, any other treatment of them counts as a miss."""
    if work(found) == work(true):
        return 0
    if true.method != "bleed":
        return np.inf if work(found)[:2] != work(true)[:2] else score(case, true) - score(case, found)
    return score(case, true) - score(case, found) if case.own.any() else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--speech", type=Path, required=True, help="a folder with a file per talker, of 12 or more")
    parser.add_argument("--cache", type=Path, required=True, help="where the simulated rooms are kept")
    parser.add_argument("--sessions", type=int, default=300)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="an even number")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    speech = talkers_in(options.speech)
    for odd, kind in enumerate(("sessions", "conversations")):
        results = []
        for seed in options.seed + odd + 2 * np.arange(getattr(options, kind) // CASES_PER_ROOM):
            for number, case in enumerate(cases(int(seed), speech, options.cache, CASES_PER_ROOM, wide=True)):
                found, true = roles_for(case), roles_for(case, **as_options(case.tracks))
                results.append((lost := loss(case, found, true), work(found) == work(true), any(on_doubt(found))))
                if lost > TOLERANCE:
                    said = [" ".join(f"{t.role}{len(t.channels)}" for t in each.tracks) for each in (found, true)]
                    print(
                        f"  room {seed}, case {number} loses {lost:.1f} dB: {said[0]}, in place of {said[1]}",
                        flush=True,
                    )
        if results:
            losses, same, warned = np.array(results).T
            good = losses <= TOLERANCE
            print(f"{len(results)} {kind}: {same.mean():.1%} get the true roles, and {good.mean():.1%} are within 2 dB")
            voiced = f"{warned[good].sum():.0f} of those, and {warned[~good].sum():.0f} of the other {np.sum(~good)}"
            print(f"  doubt is voiced for {voiced}")


if __name__ == "__main__":
    main()
