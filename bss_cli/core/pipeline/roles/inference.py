"""Infers the tracks, their roles and the kind of mixing, by classifiers that `scripts/fit_roles.py` fits."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.classifier import Cues, shipped
from bss_cli.core.models.interface import Role
from bss_cli.core.pipeline.roles import cues
from bss_cli.core.pipeline.roles.hearing import Hearing
from bss_cli.core.pipeline.roles.tracks import MIX, NOISE, SURE, Assigned
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.pipeline.survey.sample import telling_points

PICKUPS = "mic", "feed", "noise"
MIXINGS = "gains", "gains with reverb", "room"


class Inference:
    """Its callers number the channels as the recording does. Within, they are places among the usable ones."""

    def __init__(self, survey: Survey) -> None:
        self._numbers, self._hearing = survey.channels.usable, Hearing(telling_points(survey))
        file_of = {channel: k for k, file in enumerate(survey.timeline.groups) for channel in file}
        self._pairs = cues.pair_cues(self._hearing, np.array([file_of[k] for k in self._numbers]))
        self._together = _judged("pair", self._pairs)[..., 1]  # the probability that two channels are one track

    def tracks(self, given: Sequence[Sequence[int]]) -> list[Assigned]:
        """Each track with its likeliest role. The groups of channels are inferred too, unless they are `given`."""
        mixes = self._mixes()
        groups = [places for group in given if (places := self._places(group))] or self._groups(mixes)
        own = [group for group in groups if not mixes.keys() >= set(group)]
        found = [Assigned(self._named(g), "unused", {"unused": mixes[g[0]]}, MIX) for g in groups if g not in own]
        by_group = self._odds(own)
        has_close = not given and any(odds["close"] > 0.5 for odds in by_group)
        mics = [group for group, odds in zip(own, by_group, strict=True) if odds["close"] + odds["room"] > 0.5]
        for group in (group for group in mics if has_close and group[1:]):
            # Neighbours' mics may be as near as a stereo pair's, but then each has a source of its own.
            parted = [*([k] for k in group), *(other for other in own if other != group)]
            each = self._odds(parted)
            if min(odds["close"] for odds in each[: len(group)]) > max(self._together[group[0], group[1:]].max(), SURE):
                own, by_group = parted, each
        has_close = any(odds["close"] >= SURE for odds in by_group)
        for group, odds in zip(own, by_group, strict=True):
            is_mic = odds["close"] + odds["room"] >= max(odds["feed"], odds["unused"])
            role = max((role for role in odds if (role in ("close", "room")) == is_mic), key=odds.__getitem__)
            if has_close and odds[role] < SURE:  # to be cleaned as one more close mic does a track the least harm
                role = "close"
            found.append(Assigned(self._named(group), role, odds, NOISE if role == "unused" else ""))
        return found

    def mixing(self, channels: Sequence[int]) -> list[float]:
        """The probability of each of the `MIXINGS` among some channels."""
        return _judged("mixing", cues.mixing_cues(self._hearing, self._pairs, self._places(channels))).tolist()

    def _mixes(self) -> dict[int, float]:
        """The channels that are mixes of the others, each with the probability of that."""
        mixes: dict[int, float] = {}
        while len(rest := [k for k in range(len(self._numbers)) if k not in mixes]) > 2:
            channel, shown = cues.mix_cues(self._hearing, rest)
            if (is_mix := float(_judged("mix", shown)[1])) < 0.5:
                break
            mixes[channel] = is_mix
        return mixes

    def _groups(self, mixes: dict[int, float]) -> list[list[int]]:
        """A recorder writes a track's channels one after another, so each joins the track before it or starts one.

        In doubt they stay apart, since two sources would otherwise share a stem.
        """
        groups: list[list[int]] = []
        for k in (k for k in range(len(self._together)) if k not in mixes):
            if groups and self._together[k, groups[-1]].max() > SURE:
                groups[-1].append(k)
            else:
                groups.append([k])
        return [*groups, sorted(mixes)] if mixes else groups

    def _odds(self, groups: list[list[int]]) -> list[dict[Role, float]]:
        """First whether each track is a mic at all, and then whether it is close, among the mics alone."""
        pickup, close = np.array([[1.0, 0, 0]]), np.ones(len(groups))
        if len(groups) > 1:
            pickup = _judged("pickup", cues.pickup_cues(self._hearing, self._pairs, groups))
        if np.sum(sounding := pickup.argmax(1) != PICKUPS.index("noise")) == 1:  # it has nothing to be told from
            pickup[sounding], close[sounding] = (1, 0, 0), 0
        else:
            likely, sure = np.flatnonzero(pickup.argmax(1) == 0), np.flatnonzero(pickup[:, 0] >= SURE)
            # A feed that is taken for a mic would make the mics that hear it seem far, so the sure ones stand alone.
            for mics in [likely, sure][: bool(len(likely)) + (1 < len(sure) < len(likely))]:
                rest = [k for n in np.setdiff1d(np.flatnonzero(sounding), mics) for k in groups[n]]
                shown = cues.closeness_cues(self._hearing, self._pairs, [groups[n] for n in mics], rest)
                close[mics] = _judged("closeness", shown)[:, 1]
        return [
            {"close": mic * near, "room": mic * (1 - near), "feed": feed, "unused": noise}
            for (mic, feed, noise), near in zip(pickup.tolist(), close.tolist(), strict=True)
        ]

    def _named(self, places: Sequence[int]) -> tuple[int, ...]:
        return tuple(self._numbers[k] for k in places)

    def _places(self, channels: Sequence[int]) -> list[int]:
        return [place for place, number in enumerate(self._numbers) if number in channels]


def _judged(classifier: str, shown: Cues) -> Array:
    return np.exp(shipped("bss_cli.core.pipeline.roles", classifier).log_probabilities(shown))
