"""Trains the network that tells who is heard in each cell of a conversation. It needs the `train` extra.

    python -m scripts.train_presence SPEECH_FOLDER...

Run it after `scripts/fit_diariser.py`, with the same folders.
"""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch.nn import functional
from tqdm import tqdm, trange

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.convnet import WEIGHTS
from bss_cli.core.models.diarisation import presence
from bss_cli.core.models.diarisation.activity import CELL
from bss_cli.core.models.diarisation.cues import Cues
from bss_cli.core.models.diarisation.evidence import Evidence
from bss_cli.core.models.diarisation.grouping import Odds, groupings
from bss_cli.core.models.diarisation.turn_taking import MIN_SECONDS, STRIDE, TurnTaking
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.smoothing import moving_mean
from scripts.diariser_scenes import Labelled, scenes_from
from scripts.scenes import Speech
from scripts.talkers import split_talkers
from scripts.tdnn import Tdnn

WIDTH, BATCH, CROP = 32, 64, 128
HEARD = 0.04, 0.2  # the shares of a cell's sound between which a talker comes to count as heard
Example = tuple[Array, Array]  # a talker's inputs `(cells, inputs)`, and the truth `(cells, 2)`


def examples_of(scene: Labelled) -> Iterator[Example]:
    """The clusters are grouped as the diariser would do it, given the count."""
    if scene.recording.seconds < MIN_SECONDS or scene.overlapping or set(scene.kinds) != {"talker"}:
        return
    clustering = TurnTaking(scene.recording)
    pieces = list(clustering.pieces())
    cues = Cues(Evidence.of(pieces), clustering.bin_hz, at_once=False)
    if not (grouping := groupings(cues, Odds.shipped("turn_taking")).get(scene.counts[0])):
        return
    heard, sound = clustering.heard(grouping.sources, cues), np.hstack([piece.points.sound for piece in pieces])
    owners = scene.owners[::STRIDE][: len(sound)].take(range(sound.shape[1]), 1, mode="clip")
    owned = np.array([(sound * (owners == n)).mean(0).reshape(-1, CELL).mean(1) for n in range(len(scene.kinds))])
    owned = (owned + moving_mean(owned, 1)) / 2
    present = np.interp(owned / (owned.sum(0) + 0.05), HEARD, (0, 1))
    alone = present * np.interp(1 - owned / (owned.sum(0) + 1e-6), np.divide(HEARD, 2), (1, 0))
    shared = cues.shares(grouping.sources) @ owned.T
    for found, true in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        if shared[found].argmax() == true:  # A group that is mostly someone else would teach nothing.
            truth = np.array([present[true], alone[true]], np.float16).T
            yield presence.network_inputs(heard, found).astype(np.float16), truth


def examples_from(seed: int, speech: Speech) -> list[Example]:
    with using_threads(1):
        return [example for scene in scenes_from(seed, speech) for example in examples_of(scene)]


def train(examples: Sequence[Example], steps: int) -> Tdnn:
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), Tdnn(examples[0][0].shape[1], WIDTH, 2, presence.DILATIONS)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    rows = torch.from_numpy(np.vstack([np.hstack(example) for example in examples]))
    for _ in trange(steps, mininterval=30):
        batch = rows[torch.from_numpy(rng.integers(len(rows) - CROP, size=(BATCH, 1)) + np.arange(CROP))].float()
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(model(batch[..., :-2]), batch[..., -2:]).backward()
        optimiser.step()
        schedule.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--scenes", type=int, default=400)
    parser.add_argument("--steps", type=int, default=5000)
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        made = pool.map(partial(examples_from, speech=split_talkers(args.speech)[1]), range(args.scenes))
        examples = [example for some in tqdm(made, total=args.scenes) for example in some]
    train(examples, args.steps).save(Path(presence.__file__).with_name(WEIGHTS))


if __name__ == "__main__":
    main()
