"""A fitted separation, which renders its stems block by block and then says what it did."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.judge.count import on_count
from bss_cli.core.pipeline.judge.leftover import Accounts, Leftover
from bss_cli.core.pipeline.judge.roles import on_leftover
from bss_cli.core.pipeline.judge.verdict import judged_excerpt, verdict
from bss_cli.core.pipeline.render import Outputs
from bss_cli.core.pipeline.roles.tracks import Assigned
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.pipeline.turns import StemLevels
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.turns import GivenTurns, Turn
from bss_cli.errors import InputError
from bss_cli.options.separate import Request
from bss_cli.wording import counted

FITTED = 0.3  # the share of the progress bar before rendering


@dataclass(frozen=True)
class Summary:
    """What a separation did. Lists with a value per source are in the order of the stems."""

    method: str
    reason: str | None  # why `auto` chose the method
    options: dict[str, Any]
    iterations: int
    converged: bool
    cost: list[float]
    channels: list[int | None]  # the input channel that each source stands for, from 1; None for images and dry stems
    names: list[str]  # `source_N`, or the speakers in the user's turns
    count_probability: float | None  # that a room holds just so many sources
    findings: dict[str, list[Any]]  # rows of `unmixing`, or pan `angles`
    notes: list[str]
    warnings: list[str]
    turns: list[Turn] | None
    roles: list[dict[str, Any]]  # per track, as in the report
    leftover: Leftover | None  # any sound that is in no stem


class Separation:
    """A fitted separation. Read all of `blocks`, and then `order` and `summary`."""

    def __init__(
        self, survey: Survey, request: Request, fitted: Fitted, outputs: Outputs, given: GivenTurns | None
    ) -> None:
        self._survey, self._request, self._outputs, self._given = survey, request, outputs, given
        self.fitted, self.render, self._reference = fitted, outputs.render, outputs.reference
        self.stems = len(outputs.stems)
        self.sources = sum(stem.role == "source" for stem in outputs.stems)
        self._judged = judged_excerpt(survey)
        self._sample = np.zeros((self.stems, self._judged.samples), np.float32)
        self._energy = np.zeros(self.stems)
        images = request.options.stems == "images"
        self.widths = [survey.recording.channels if images else len(stem.own) or 1 for stem in outputs.stems]
        self._accounts = Accounts(outputs.stems, survey.recording, images=images)
        self._levels = StemLevels(self.sources, survey.recording.samples, survey.recording.rate)

    @property
    def resolved(self) -> dict[str, Any]:
        """The options as they were used."""
        channel = None if self._reference is None else self._reference + 1
        chosen = {"method": self.fitted.roles.method, "sources": self.sources, "channel": channel}
        return asdict(self._request.options) | chosen | asdict(self.fitted.tuning) | dict(self.fitted.fit.resolved)

    def blocks(self, progress: Progress = no_progress) -> Iterator[Array]:
        """Consecutive float32 blocks `(stems, channels, samples)`, in the model's own order of stems."""
        ranges = list(spans(self._survey.recording.samples, self.fitted.fit.model.block))
        rendered = map(self._block, ranges) if self.fitted.fit.model.large_blocks else in_order(self._block, ranges)
        for number, ((start, _), (block, energy, mono, levels)) in enumerate(zip(ranges, rendered, strict=True)):
            self._energy += energy
            self._judged.gather(self._sample, mono, start)
            if levels is not None:
                self._levels.add(start, levels)
            yield block
            progress(FITTED + (1 - FITTED) * (number + 1) / len(ranges))

    def _block(self, span: tuple[int, int]) -> tuple[Array, Array, Array, Array | None]:
        """The stems, their energy, each on one channel, and the levels that turns are read from."""
        block = self.render(*span).astype(np.float32, copy=False)
        energy = np.einsum("nct,nct->n", block, block, dtype=float)
        if not np.isfinite(energy).all():
            raise InputError(f"{self.fitted.roles.method} broke down on this recording; try another method")
        self._accounts.add(span[0], block)
        own = [stem.channel or 0 for stem in self._outputs.stems]
        mono = block[np.arange(self.stems), own] if self._request.options.stems == "images" else block[:, 0]
        scaled = mono[: self.sources] * np.float32(1 / self._survey.channels.levels.max())
        return (
            block,
            energy,
            mono,
            self._levels.measure(span[0], scaled) if self.fitted.method.turns or self._given else None,
        )

    def order(self) -> list[int]:
        """For each stem, its index in the blocks. Any noise is last.

        Sources go by their filters if those are known, by their channels if each has its own, by the speakers in any
        given turns, or else loudest first.
        """
        channels = [stem.channel or 0 for stem in self._outputs.stems[: self.sources]]
        if self._survey.problem.filters is not None:
            return list(range(self.stems))
        others = self._speakers if self._given else -self._energy[: self.sources]
        keys = channels if len(set(channels)) == len(channels) else others
        return [*np.argsort(keys, kind="stable").tolist(), *range(self.sources, self.stems)]

    @cached_property
    def _speakers(self) -> Array:
        """The speaker in the given turns that each source is."""
        assert self._given
        return np.argsort(self._levels.stems_of(self._given))

    def _names(self, order: list[int]) -> list[str]:
        """Of the sources, in the model's own order."""
        if self._given:
            return [self._given.names[k] for k in self._speakers]
        return [f"source_{order.index(n) + 1}" for n in range(self.sources)]

    def summary(self) -> Summary:
        order, fitted, fit = self.order()[: self.sources], self.fitted, self.fitted.fit
        channels = [(self._outputs.stems[n].channel or 0) + 1 for n in order]
        findings = {} if fitted.roles.channels("feed") else {**fit.findings, **self._outputs.findings}
        findings = {name: [values[n] for n in order] for name, values in findings.items()}
        sample = self._sample[[n for n in order if n not in fitted.slots.silent]]
        mono = self._request.options.stems == "mic"
        names, count = self._names(order), fitted.activity.count if fitted.activity else None
        warnings = verdict(sample, self._survey, fitted)
        if count:
            warnings += on_count(
                count, names, "turns" if self._given else "sources" if self._survey.problem.asked else None
            )
        if leftover := self._accounts.leftover(self._survey.timeline, self._survey.channels.meter, fitted.roles):
            warnings.append(on_leftover(leftover, fitted.roles))
        mics = {channel for channel in channels if channel - 1 not in fitted.roles.channels("feed")}
        return Summary(
            method=fitted.roles.method,
            reason=fitted.roles.reason,
            options=self.resolved,
            iterations=fit.iterations,
            converged=fit.converged,
            cost=[float(cost) for cost in fit.cost],
            channels=[channel if mono else None for channel in channels],
            names=[names[n] for n in order],
            count_probability=round(count.probability, 3) if count else None,
            findings=findings,
            notes=self._outputs.notes + list(self._remarks(channels if mono else [], findings)),
            warnings=[*(self._given.warnings if self._given else []), *warnings],
            turns=self._levels.turns(order, one_mic=len(mics) == 1) if fitted.method.turns else None,
            roles=[self._described(track) for track in fitted.roles.tracks],
            leftover=leftover,
        )

    def _described(self, track: Assigned) -> dict[str, Any]:
        absent = dict.fromkeys(
            (round(each.start, 2), round(each.stop, 2)) for each in self._survey.timeline.absent(track.channels)
        )
        described = {"channels": [k + 1 for k in track.channels], "role": track.role}
        return described | {"probability": round(track.probability, 3), "absent": list(map(list, absent))}

    def _remarks(self, channels: list[int], findings: dict[str, list[Any]]) -> Iterator[str]:
        fitted, problem = self.fitted, self._survey.problem
        for key in self._request.tuning:
            if key not in fitted.tuning.declared():
                yield f"{fitted.roles.method} has no use for {key}"
        yield from fitted.slots.notes
        if problem.asked is None and problem.filters is None and self._reference is not None:
            yield f"counted {counted(self.sources, 'source')}"
        options = self._request.options
        if options.stems == "images" and 0 < len(options.channel_numbers) < self._survey.recording.channels:
            yield "the images are silent on the channels that `channels` leaves out, and scores count those too"
        if not fitted.fit.converged:
            yield f"the fit had not converged by iteration {fitted.fit.iterations}"
        feeds = fitted.roles.channels("feed")
        for k, channel in enumerate(channels, 1):
            if self._reference is not None and channel != (usual := self._reference + 1) and channel - 1 not in feeds:
                yield f"source {k} is written from channel {channel}, since channel {usual} barely hears it"
        if "angles" in findings:
            yield "pan angles: " + ", ".join(f"{angle:.1f}" for angle in findings["angles"]) + " degrees"
