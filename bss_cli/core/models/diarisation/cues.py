"""The cues that tell whether two groups of clusters are one source, and whether a group is a source at all.

A sway of 2 cm changes a talker's echoes enough to make a new cluster. It hardly changes their direct path or their
lowest bins, and even a walk does not change their voice. A cluster of echoes owns few onsets, and one of noise fills
the pauses and has no direct path.
"""

from collections.abc import Sequence
from functools import cached_property
from math import isqrt

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines, percentile
from bss_cli.core.kernels.hermitian import adjoint, loaded, pack, trace, unpack
from bss_cli.core.models.diarisation.evidence import CELL_SECONDS, Evidence
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.direct_path import pair_coherence, scatter_path
from bss_cli.core.signal.smoothing import across_bins, moving_mean

Groups = Sequence[Sequence[int]]  # of clusters
BANDS_HZ = {"low": (150, 900), "middle": (900, 2500), "high": (2500, 6000)}
SPANS = {"together": 0, "within a second": 8, "within ten seconds": 80}  # cells to each side


class Cues:
    """`at_once` says how the clusters were found. If they take turns, the last one is the background."""

    def __init__(self, evidence: Evidence, bin_hz: float, *, at_once: bool) -> None:
        self.evidence, self.at_once, self.clusters = evidence, at_once, len(evidence.sound)
        self.background = None if at_once else self.clusters - 1
        paths = [scatter_path(unpack(scatter), bin_hz) for scatter in evidence.onset_scatter]
        peaks, self.levels, self._strength = map(np.array, zip(*paths, strict=True))
        self.delays = np.array([path.delays for path in paths])
        self._one_peak = peaks.max(2).mean(1)
        self._coherence = np.array([np.abs(pair_coherence(unpack(each))[0]).mean() for each in evidence.scatter])
        shapes = _whitened(evidence.scatter)
        ripples = shapes - across_bins(shapes.swapaxes(0, 1), 60 / bin_hz).swapaxes(0, 1)
        self._focus = np.log(np.mean(shapes**2, (1, 2)) + 1e-6)
        # Each is higher for two clusters of one source.
        self.likeness = {
            "path": cosines(peaks),
            "delays": -np.log(np.abs(self.delays[:, None] - self.delays).mean(2) + 1e-5),
            "levels": -np.log(np.std(self.levels[:, None] - self.levels, 2) + 0.05),
            "echoes": cosines(ripples),
            "onset directions": cosines(_whitened(evidence.onset_scatter)),
        } | {
            f"{name} directions": cosines(shapes[:, int(low / bin_hz) : int(high / bin_hz)])
            for name, (low, high) in BANDS_HZ.items()
        }
        self._timing = {name: _gram(moving_mean(evidence.activity, half)) for name, half in SPANS.items()}
        self._timing |= {"envelopes": evidence.envelopes, "confusion": evidence.confusion}
        self._earlier = evidence.activity.cumsum(1, float) @ evidence.activity.T
        self._spread = -np.average(self.likeness["delays"], weights=np.outer(*[evidence.sound + TINY] * 2))

    def of_recording(self) -> dict[str, float]:
        evidence = self.evidence
        return {
            "mics": isqrt(evidence.scatter.shape[2]),
            "seconds": np.log(evidence.activity.shape[1] * CELL_SECONDS),
            "sound": evidence.activity.sum(0).mean(),
            "spread of delays": self._spread,
            "strongest path": np.sqrt(self._strength.max()),
        } | self._variety

    @cached_property
    def _variety(self) -> dict[str, float]:
        """How many different directions there are, in all and at a time. A walker has many, but one at a time.

        This is the effective number of similar kinds of Leinster and Cobbold (2012).
        """
        direct, variety = self.evidence.activity * self._strength.clip(0)[:, None] ** 2, {}
        paths = self.likeness["path"] * np.exp(-np.exp(-2 * self.likeness["levels"]) / 9)
        for kind, alike in ("paths", paths), ("directions", self.likeness["onset directions"].clip(0)):
            for when, rows in ("in all", direct.sum(1, keepdims=True)), ("at a time", moving_mean(direct, 1)):
                variety[f"{kind} {when}"] = np.log(
                    np.sum(rows.sum(0) ** 2) / (np.sum(rows * (alike @ rows)) + TINY) + TINY
                )
        heard = self.evidence.activity.sum(0)
        return variety | {
            "steadiness": percentile(heard, 20) / (heard.mean() + TINY),
            "onset share": self.evidence.onsets.sum() / (self.evidence.sound.sum() + TINY),
        }

    def of_groups(self, groups: Groups) -> dict[str, Array]:
        """Each is `(groups,)`."""
        evidence, members = self.evidence, self.members(groups)
        sound, lead = members @ evidence.sound + 1e-4, members @ evidence.lead + 1e-3
        weights, share = members * evidence.sound / sound[:, None], sound / sound.sum()
        return {
            "size": np.log(sound),
            "share": np.log(share),
            "lead": np.log(lead),
            "onsets": np.log(members @ evidence.onsets / (evidence.onsets.sum() + TINY) / share + 0.1),
            "pauses": np.log(members @ evidence.pauses / (evidence.pauses.sum() + TINY) / share + 0.1),
            "loudness": np.log(members @ evidence.energy / (evidence.energy.sum() + TINY) / share + 1e-3),
            "path": np.sqrt(weights @ self._strength.clip(0)),
            "one peak": weights @ self._one_peak,
            "coherence": weights @ self._coherence,
            "focus": weights @ self._focus,
            "certainty": np.diag(members @ evidence.confusion @ members.T) / sound,
            "one voice": np.linalg.norm(members @ evidence.voice, axis=1) / (members @ evidence.voice_lengths + TINY),
            "speech": members @ evidence.speech / lead,
            "background": np.array([self.background in group for group in groups], float),
        }

    def of_pairs(self, groups: Groups) -> dict[str, Array | float]:
        """Each is `(groups, groups)`, or holds for all."""
        members, order = self.members(groups), np.concatenate(groups)
        weights = members * (self.evidence.sound + TINY)
        weights /= weights.sum(1, keepdims=True)
        starts = np.cumsum([0, *map(len, groups[:-1])])
        # A voice says more the longer both groups speak, and the cosine of one voice seldom passes 0.9.
        voice, lead = np.arctanh(0.98 * cosines(members @ self.evidence.voice)), members @ self.evidence.lead
        heard = np.sqrt(np.outer(*[lead / (lead + 1)] * 2))
        cues: dict[str, Array | float] = {"voice": voice, "heard": heard, "voice heard": voice * heard}
        cues["voice for its length"] = voice / (heard + 0.3) * np.sqrt(heard)
        for name, likeness in self.likeness.items():
            nearest = np.maximum.reduceat(np.maximum.reduceat(likeness[np.ix_(order, order)], starts), starts, 1)
            cues |= {f"nearest {name}": nearest, f"mean {name}": weights @ likeness @ weights.T}
        for name, products in self._timing.items():
            lengths = np.sqrt(np.diag(summed := members @ products @ members.T).clip(TINY))
            cues[name] = summed / np.outer(lengths, lengths)
        # Someone who has changed seat, or whose recorder was moved, never speaks from the old place again.
        earlier = members @ self._earlier @ members.T + TINY
        cues["one after the other"] = (np.abs(earlier - earlier.T) / (earlier + earlier.T)) ** 4 * heard
        cues["voice, one after the other"] = voice * cues["one after the other"]
        # A likeness counts for more if neither group is nearly as like a third.
        for name in "voice heard", "nearest echoes":
            cues[f"{name} over a third's"] = _over_rivals(np.asarray(cues[name]))
        for name, values in self.of_groups(groups).items():
            cues |= {f"less {name}": np.minimum.outer(values, values), f"more {name}": np.maximum.outer(values, values)}
        return cues | self.of_recording()

    def shares(self, groups: Groups, half: int = 4) -> Array:
        """`(groups, cells)`: each one's share of the sound within `half` cells. It falls to 0 in pauses."""
        own, total = self.members(groups) @ self.evidence.activity, self.evidence.activity.sum(0, keepdims=True)
        return moving_mean(own, half) / (moving_mean(total, half) + 0.2 * percentile(total, 75) + TINY)

    def members(self, groups: Groups) -> Array:
        members = np.zeros((len(groups), self.clusters))
        for row, group in zip(members, groups, strict=True):
            row[list(group)] = 1
        return members


def _whitened(scatter: Array) -> Array:
    """How each cluster's mean direction departs from an even spread, once that of all the sound is made even."""
    dimensions = isqrt(scatter.shape[2])
    whiten = Basis.of_covariance(unpack(loaded(scatter.sum(0), 1e-5)), dimensions).whiten
    shapes = pack(whiten @ unpack(scatter) @ adjoint(whiten))
    counts = trace(scatter)
    shapes *= counts / (counts + 3) / (trace(shapes) + TINY)  # A bin with few points says little.
    shapes[..., :dimensions] -= trace(shapes) / dimensions
    return shapes.astype(np.float32)


def _over_rivals(likeness: Array) -> Array:
    others = np.where(np.eye(len(likeness), dtype=bool), 0, likeness.clip(0))
    second, first = np.sort(np.pad(others, ((0, 0), (0, 1))))[:, -2:].T
    rivals = np.where(others == first[:, None], second[:, None], first[:, None])
    return likeness - np.maximum(rivals, rivals.T)


def _gram(rows: Array) -> Array:
    return rows.astype(float) @ rows.T
