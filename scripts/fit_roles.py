"""Fits the classifiers that give each track its role, from a folder of clean speech to the weights that ship.

    python -m scripts.fit_roles SPEECH_FOLDER CACHE_FOLDER

It takes about a quarter of an hour on one core. Rooms and cues are kept in the cache, so empty it when either changes.
"""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline import roles
from bss_cli.core.pipeline.roles import cues
from bss_cli.core.pipeline.roles.hearing import Hearing
from bss_cli.core.pipeline.roles.inference import MIXINGS, PICKUPS
from bss_cli.core.pipeline.roles.tracks import MIX, channels_of
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.recording import ArrayRecording
from scripts.fitting import fit_classifier, save_classifier
from scripts.role_rooms import RATE
from scripts.role_scenes import SKETCHES, Case, cases, sketched_cases
from scripts.scenes import talkers_in

ROOMS, CASES_PER_SEED, MEMBERS = 360, 18, 2
UNITS = {"mix": 6, "pair": 20, "pickup": 12, "closeness": 14, "mixing": 12}  # hidden ones, by classifier
PRIORS = {"mix": 2, "pair": 2, "pickup": 3, "closeness": 20, "mixing": 3}  # the precision of their weights
Example = tuple[str, dict[str, Array]]  # a classifier's name, and its cues with a `label` and a `weight`


def examples(rng: Generator, case: Case) -> Iterator[Example]:
    """What each classifier would be shown if those before it were right, with the right answers."""
    audio = case.audio - case.audio.mean(1, keepdims=True)
    hearing = Hearing(Points.of(ArrayRecording(audio / audio.std(1, keepdims=True), RATE)))
    pairs, everything = cues.pair_cues(hearing, case.files), list(range(len(audio)))
    owners = np.concatenate([[k] * len(track.channels) for k, track in enumerate(case.tracks)])
    mixes = [k for track in case.tracks if track.cause == MIX for k in track.channels]

    rest = [] if "matrix" in case.kinds else list(everything)  # under a matrix, any channel may be a mix of the others
    while len(rest) > 2:
        channel, shown = cues.mix_cues(hearing, rest)
        if channel in mixes or not set(mixes) & set(rest):
            yield "mix", shown | {"label": channel in mixes, "weight": 1}
        rest = [k for k in rest if k != channel and channel in mixes]

    i, j = np.triu_indices(len(audio), 1)
    i, j = (each[~np.isin(i, mixes) & ~np.isin(j, mixes)] for each in (i, j))
    shown = {name: np.broadcast_to(value, (len(audio),) * 2)[i, j] for name, value in pairs.items()}
    # Phones on a table may be as near each other as the mics of one device.
    phones = np.array(
        [kind == "phone" and track.role == "room" for kind, track in zip(case.kinds, case.tracks, strict=True)]
    )[owners]
    weight = np.where(phones[i] & phones[j] & (owners[i] != owners[j]), 0.15, 1) * 2 / len(audio)
    yield "pair", shown | {"label": owners[i] == owners[j], "weight": weight}

    tracks = [(track.channels, track.role) for track in case.tracks if track.cause != MIX]
    if (
        rng.random() < 0.35 and "matrix" not in case.kinds and "panned" not in case.kinds
    ):  # a device's mics may be taken for several tracks
        tracks = [
            (some, role) for whole, role in tracks for some in ([(k,) for k in whole] if role == "room" else [whole])
        ]
    if len(tracks) > 1:
        label = [PICKUPS.index({"feed": "feed", "unused": "noise"}.get(role, "mic")) for _, role in tracks]
        yield "pickup", cues.pickup_cues(hearing, pairs, [group for group, _ in tracks]) | {"label": label, "weight": 1}
        mics = [(group, role == "close") for group, role in tracks if role in ("close", "room")]
        if mics and sum(role != "unused" for _, role in tracks) > 1:
            groups, close = zip(*mics, strict=True)
            # A source with no mic may be near any other. And to take a lone device for a close mic costs the most.
            weight = np.where(close, 1, 0.25 if case.stray else 3 if len(mics) == 1 else 1)
            yield (
                "closeness",
                cues.closeness_cues(hearing, pairs, groups, channels_of(case.tracks, "feed"))
                | {"label": close, "weight": weight},
            )

    if case.mixing and len(room := channels_of(case.tracks, "room")) > 1 and not channels_of(case.tracks, "close"):
        yield "mixing", cues.mixing_cues(hearing, pairs, room) | {"label": MIXINGS.index(case.mixing), "weight": 1}


def tables(examples: list[Example]) -> dict[str, dict[str, Array]]:
    """By classifier, each cue's value in every example."""
    columns = defaultdict(lambda: defaultdict(list))
    for name, shown in examples:
        for cue, values in zip(shown, np.broadcast_arrays(*map(np.atleast_1d, shown.values())), strict=True):
            columns[name][cue].append(values)
    return {name: {cue: np.concatenate(values) for cue, values in table.items()} for name, table in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    speech, found = talkers_in(arguments.speech), []
    for seed in tqdm(range(max(SKETCHES) + 1), unit="seed"):
        if not (path := arguments.cache / f"cues_{seed}.pickle").exists():
            rng, drawn = (
                np.random.default_rng(seed),
                (cases if seed < ROOMS else sketched_cases)(seed, speech, arguments.cache, CASES_PER_SEED),
            )
            path.write_bytes(pickle.dumps([example for case in drawn for example in examples(rng, case)]))
        found += pickle.loads(path.read_bytes())
    for name, table in tables(found).items():
        labels, weights = table.pop("label"), table.pop("weight")
        if name == "pair":  # It costs little to part channels that are out of step, and much to join two sources.
            weights = weights * np.where(labels & (table["compact"] < 0.25) & (table["own_file"] == 0), 0.1, 1)
        model = fit_classifier(table, labels, weights, units=UNITS[name], prior=PRIORS[name], members=MEMBERS)
        save_classifier(model, Path(roles.__file__).with_name(f"{name}.json"))
        wrong = np.average(model.log_probabilities(table).argmax(1) != labels, weights=weights)
        print(f"{name}: {wrong:.1%} of {len(labels)} examples are judged wrongly")


if __name__ == "__main__":
    main()
