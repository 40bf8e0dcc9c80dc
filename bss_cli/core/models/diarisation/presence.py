"""Whether each talker is heard in each cell, and whether alone. `scripts/train_presence.py` trains the network.

The clusters by themselves mislead in two ways. The cluster of an overlap hides its quieter talker, and on two mics
one person's echoes resemble everyone else. So a small network weighs several kinds of evidence over a few seconds.
"""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spread
from bss_cli.core.kernels.classifier import probability
from bss_cli.core.models.cacgmm.em import mixture_weights
from bss_cli.core.models.convnet import shipped_weights
from bss_cli.core.models.diarisation.activity import CELL
from bss_cli.core.models.diarisation.cluster_model import FLOOR_WEIGHT, WEIGHT_STEPS, by_cell
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.evidence import MAX_MICS
from bss_cli.core.models.diarisation.labels import leaning
from bss_cli.core.models.tdnn import tdnn
from bss_cli.core.models.voice.network import Voiced
from bss_cli.core.signal.points import Points

DILATIONS = 1, 2, 4, 8


class Heard(NamedTuple):
    """What was measured in some cells of a conversation."""

    weights: Array  # (clusters, cells): each one's share of the sound, counting what the winner may hide
    own: Array  # (talkers, cues, cells)
    common: Array  # (cues, cells)


class Listener:
    """Measures the cues of the `talkers`, who are groups of clusters."""

    def __init__(self, cues: Cues, talkers: Groups, bin_hz: float) -> None:
        self._talkers, self._members = [list(group) for group in talkers], cues.members(talkers).astype(np.float32)
        self._delays, self._levels, self._bin_hz = cues.delays, cues.levels, bin_hz
        self._voices, self._sizes = _unit(self._members @ cues.evidence.voice), np.log(cues.evidence.sound + 1e-3) / 4
        groups = cues.of_groups(talkers)
        self._traits = groups["path"], groups["focus"] / 4, groups["size"] / 4, groups["certainty"]

    def __call__(self, points: Points, voiced: Voiced, density: Array) -> Heard:
        """`density` `(bins, clusters, frames)` is that of each point under each cluster's class."""
        members, onsets = self._members, points.onsets.T.reshape(-1, CELL * len(density))
        density, sound = by_cell(density, points.sound)
        importance, loudness = sound + FLOOR_WEIGHT, sound.mean(1)
        # Each cell is shared out among all the clusters, among all but its winner, and by its onsets alone.
        plain = mixture_weights(density, importance, WEIGHT_STEPS)
        winner = plain.argmax(1)[:, None] == np.arange(plain.shape[1])
        hidden = mixture_weights(density, importance, WEIGHT_STEPS, start=np.where(winner, np.float32(1e-12), 1))
        early = mixture_weights(density, onsets + 0.01 * importance, WEIGHT_STEPS // 2)
        likelihoods = [weights[:, None] @ density for weights in (plain, hidden)]
        fit, fit_without = (np.vecdot(np.log(each[:, 0]), importance) / importance.sum(1) for each in likelihoods)
        by_talker = (members * hidden[:, None] / (hidden @ members.T)[..., None]) @ density
        claimed = np.vecdot(by_talker > 3 * likelihoods[0], sound[:, None]) / (sound.sum(1) + 10)[:, None]
        voice, (phases, balances) = voiced.embeddings.reshape(len(sound), CELL, -1).sum(1), self._paths(points)

        share = members @ plain.T
        own = [
            *(np.sqrt(members @ weights.T) for weights in (plain, hidden, early)),
            np.sqrt(share * loudness),
            np.sqrt(claimed.T),
            self._voices @ _unit(voice).T,
            *(np.array([fits[group].max(0) for group in self._talkers]) for fits in (phases, balances)),
            members @ winner.T,
            members @ (plain * self._sizes).T,  # a small cluster may be an overlap
            members @ (plain.T * phases) / (share + 0.01),
            *(np.broadcast_to(trait[:, None], share.shape) for trait in self._traits),
        ]
        common = [
            np.sqrt(loudness),
            np.sqrt(onsets.mean(1)),
            np.arcsinh(fit),
            np.arcsinh(fit - fit_without),
            voiced.speech.reshape(-1, CELL).mean(1).clip(-6, 6) / 6,
            np.log1p(np.linalg.norm(voice, axis=1)) / 4,
            np.sqrt(plain[:, -1]),  # the background's share
            np.full(len(sound), points.spectra.shape[1] > 2),
        ]
        weights = (plain + hidden / 4).T * loudness
        return Heard(weights, np.stack(own, 1, dtype=np.float32), np.array(common, np.float32))

    def _paths(self, points: Points) -> tuple[Array, Array]:
        """`(clusters, cells)`: how well the onsets fit each direct path, in phase and in the balance of the mics."""
        z = points.directions[:, spread(np.arange(points.spectra.shape[1]), MAX_MICS)]
        weights, (i, j) = (points.onsets + 0.1 * points.sound)[:, None], np.triu_indices(z.shape[1], 1)
        cross, levels = (_cells(each * weights) for each in (z[:, i] * z[:, j].conj(), power(z)))
        steering = np.exp(2j * np.pi * self._bin_hz * np.arange(len(z))[:, None] * self._delays[:, None])
        phases = np.tensordot(steering.astype(np.complex64), cross, 2).real / (np.abs(cross).sum((0, 1)) + 1)
        departures = 10 * np.log10(levels.sum(0) + 0.01) - self._levels[..., None]
        return phases, -np.log(departures.std(1) + 0.2) / 2


def network_inputs(heard: Heard, talker: int) -> Array:
    """`(cells, inputs)`: a talker's own cues, the highest of the others', and those of the cell."""
    others = heard.own.max(0, initial=-1, where=(np.arange(len(heard.own)) != talker)[:, None, None])
    return np.vstack([heard.own[talker], others, heard.common]).T


def presence(heard: Heard, labelled: Array) -> Array:
    """`(2, talkers, cells)`: the probability that each is heard, and that they are alone.

    `labelled` `(talkers, cells)` says where the user's turns have each speak.
    """
    odds = [tdnn(network_inputs(heard, n), shipped_weights(__package__), DILATIONS) for n in range(len(labelled))]
    present, alone = np.transpose(odds, (2, 0, 1))
    given = leaning(labelled, present)
    for_others = given.clip(0).sum(0) - given.clip(0)
    return probability([present + given, alone + given - 2 * for_others]).astype(np.float32)


def _cells(values: Array) -> Array:
    return values.reshape(*values.shape[:-1], -1, CELL) @ np.ones(CELL, values.dtype)


def _unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)
