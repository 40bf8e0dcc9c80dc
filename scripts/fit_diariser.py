"""Fits the diariser's odds on scenes from the mixer. It takes about a quarter of an hour on two cores.

    python -m scripts.fit_diariser SPEECH_FOLDER...

Give it the folders that the speaker embedding was trained from. It uses the talkers that the embedding has not heard.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.classifier import Classifier
from bss_cli.core.kernels.classifier import Cues as Named
from bss_cli.core.models.diarisation import grouping
from bss_cli.core.models.diarisation.at_once import AtOnce
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.evidence import Evidence
from bss_cli.core.models.diarisation.grouping import NOISE, PART, SOURCE, Odds, count_cues, groupings, likeliest, steps
from bss_cli.core.models.diarisation.turn_taking import MIN_SECONDS, TurnTaking
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.points import short_frames
from scripts.diariser_scenes import Labelled, scenes_from
from scripts.fitting import fit_classifier, save_classifier
from scripts.scenes import RATE, Speech
from scripts.talkers import split_talkers

MEMBERS = 3
PURE = 0.55  # the share of a group's sound that must be one source's, for the group to stand for that source
ONE = np.ones(1)
Row = tuple[Named, Array, Array]  # the cues of some cases, their labels and their weights


@dataclass(frozen=True)
class Case:
    """One way of clustering one recording."""

    cues: Cues
    truth: Array  # (clusters, sources + 1): how much of each cluster's sound is each source's, and last the noise's
    counts: tuple[int, int]  # the least and the most that would be right
    talkers: int  # the first sources; any after them never stop
    overlapping: bool  # whether most of the time several sources sound, not counting one that never stops
    other: "Case | None" = None  # the same recording, clustered as if its sources sounded at once

    def owners(self, groups: Groups) -> tuple[Array, Array]:
        """The source that most of each group's sound is from, or -1 for noise, and that share."""
        sound = np.array([self.truth[list(group)].sum(0) for group in groups]) + 1e-9
        owners = sound.argmax(1)
        return np.where(owners < sound.shape[1] - 1, owners, -1), sound.max(1) / sound.sum(1)

    def covered(self) -> int:
        """How many sources have a cluster that is plainly theirs."""
        owners, purity = self.owners([[k] for k in range(len(self.truth))])
        return len(set(owners[purity > PURE]) - {-1})


def case_of(scene: Labelled, clustering: TurnTaking | AtOnce) -> Case:
    pieces, hop = list(clustering.pieces()), short_frames(RATE).hop / RATE
    truth = np.zeros((pieces[0].posteriors.shape[1], len(scene.kinds) + 1))
    for points, _, posteriors, frames, seconds in pieces:
        bins = np.round(np.arange(len(posteriors)) * points.bin_hz * 2 * hop).astype(int)
        owners = scene.owners[bins].take(np.round(np.array(frames) * seconds / hop).astype(int), 1, mode="clip")
        sound = (owners[..., None] == np.arange(truth.shape[1])) * points.sound[..., None]
        truth += (posteriors @ sound).sum(0)
    truth[:, -1] /= 3  # Some noise is in every cluster.
    talkers = np.array(scene.kinds) == "talker"
    if not (at_once := isinstance(clustering, AtOnce)):  # In the background, a talker's sound is only their echo.
        truth[-1, -1] += truth[-1, :-1] @ talkers
        truth[-1, :-1] *= ~talkers
    cues = Cues(Evidence.of(pieces), clustering.bin_hz, at_once=at_once)
    return Case(cues, truth, scene.counts, int(talkers.sum()), scene.overlapping)


def cases_of(scene: Labelled) -> list[Case]:
    """As the diariser would cluster it. One clip in four is told a count, which may be wrong."""
    recording, rng = scene.recording, np.random.default_rng(scene.owners.size)
    excerpt = Excerpt(recording, [(0, min(recording.samples, 24 * RATE))])
    if recording.seconds < MIN_SECONDS:
        told = max(scene.counts[1] + rng.choice([-1, 0, 0, 1]), 1) if rng.random() < 0.25 else None
        return [case_of(scene, AtOnce(excerpt, told, 0))] * bool(scene.counts[0])
    case = case_of(scene, TurnTaking(recording))
    if not case.overlapping and set(scene.kinds) == {"talker"} and recording.seconds > 32:
        return [case]
    other = case_of(scene, AtOnce(excerpt, None, 0))
    return [replace(case, other=other), *[other] * (recording.seconds <= 32)]


def cases_from(seed: int, speech: Speech) -> list[Case]:
    with using_threads(1):
        return [case for scene in scenes_from(seed, speech) for case in cases_of(scene)]


def pair_rows(case: Case, model: Classifier | None) -> Iterator[Row]:
    """Along the joins that the `model` would make, or else along true joins by place."""
    groups: Groups = [[k] for k in range(case.cues.clusters)]
    rng = np.random.default_rng(0)
    while len(groups) > 1:
        cues, (owners, purity) = case.cues.of_pairs(groups), case.owners(groups)
        same = (owners == owners[:, None]) & (owners >= 0)
        i, j = np.triu_indices(len(groups), 1)
        odds = (model.log_odds(cues) if model else np.where(same, cues["nearest path"] + 1, -9))[i, j]
        a, b = i[odds.argmax()], j[odds.argmax()]
        # What matters most is the pairs that compete for the next join, and those that would make a whole stem.
        kept = np.union1d(np.argsort(-odds)[:3], np.argsort(-cues["heard"][i, j] * rng.random(len(i)))[:4])
        i, j = i[kept], j[kept]
        plain = (2 * np.minimum(purity[i], purity[j]) - 0.7).clip(0.1, 1) * (0.2 + 2 * cues["heard"][i, j] ** 2)
        plain *= 1 + 5 * cues["one after the other"][i, j]  # Changes of seat are rare, and would get too little care.
        chosen = {name: np.broadcast_to(values, same.shape)[i, j] for name, values in cues.items()}
        yield chosen, same[i, j], plain / np.sqrt(len(groups))
        if odds.max() < -3:
            return
        groups = [[*group, *groups[b]] if k == a else group for k, group in enumerate(groups) if k != b]


def kind_rows(case: Case, same_source: Classifier) -> Iterator[Row]:
    """Around the step at which no join is likely any more."""
    every = list(steps(case.cues, same_source))
    last = next(k for k, step in enumerate(every) if step.same.max() < 0)
    for k in range(max(last - 3, 0), min(last + 2, len(every))):
        owners, purity = case.owners(groups := every[k].groups)
        sound = np.array([case.truth[list(group), owner].sum() for group, owner in zip(groups, owners, strict=True)])
        largest = sound == np.max((owners == owners[:, None]) * sound, 1)
        kinds = np.where(owners < 0, NOISE, np.where(largest & (purity > 0.4), SOURCE, PART))
        yield grouping.kind_cues(case.cues, every[k]), kinds, np.full(len(kinds), 0.6 / (1 + 2 * abs(k - last)))


def fitted(rows: Iterable[Row], units: int, prior: float) -> Classifier:
    cues, labels, weights = zip(*rows, strict=True)
    columns = {
        name: np.hstack([np.broadcast_to(some[name], np.shape(each)) for some, each in zip(cues, labels, strict=True)])
        for name in cues[0]
    }
    return fit_classifier(
        columns, np.hstack(labels), np.hstack(weights), units=units, prior=prior, members=MEMBERS if units else 1
    )


def fit_odds(cases: Sequence[Case]) -> Odds:
    same = fitted((row for case in cases for row in pair_rows(case, None)), 0, 1)
    same = fitted((row for case in cases for row in pair_rows(case, same)), 12, 9)
    odds = Odds(same, fitted((row for case in cases for row in kind_rows(case, same)), 8, 6), same)

    def count_row(case: Case) -> Row:
        count = likeliest(options := groupings(case.cues, odds))
        return count_cues(case.cues, options), ONE + (count < case.counts[0]) - (count > case.counts[1]), ONE

    return replace(odds, count=fitted(map(count_row, cases), 3, 3))


def fit_models(cases: Sequence[Case]) -> dict[str, Classifier]:
    """By the names of their files."""
    by_segments = [case for case in cases if not case.cues.at_once]
    turn_taking = fit_odds([case for case in by_segments if not case.overlapping])
    at_once = fit_odds([case for case in cases if case.cues.at_once])

    def overlap_row(case: Case) -> Row:
        hidden = case.other is not None and case.other.covered() > case.covered()
        weight = grouping.OVERLAP_WEIGHT if case.overlapping else 1
        return (
            count_cues(case.cues, groupings(case.cues, turn_taking)),
            ONE * (case.overlapping or hidden),
            ONE * weight,
        )

    def ceaseless_row(case: Case) -> Row:
        sources = (options := groupings(case.cues, turn_taking))[likeliest(options)].sources
        return (
            grouping.ceaseless_cues(case.cues, sources),
            case.owners(sources)[0] >= case.talkers,
            np.ones(len(sources)),
        )

    models = {f"turn_taking_{name}": model for name, model in vars(turn_taking).items()}
    models |= {f"at_once_{name}": model for name, model in vars(at_once).items()}
    return models | {
        "ceaseless": fitted(map(ceaseless_row, [case for case in by_segments if not case.overlapping]), 3, 1),
        "overlap": fitted(map(overlap_row, by_segments), 3, 1.5),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--scenes", type=int, default=400)
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        made = pool.map(partial(cases_from, speech=split_talkers(args.speech)[1]), range(args.scenes))
        cases = [case for some in tqdm(made, total=args.scenes) for case in some]
    for name, model in fit_models(cases).items():
        save_classifier(model, Path(grouping.__file__).parent / "odds" / f"{name}.json")


if __name__ == "__main__":
    main()
