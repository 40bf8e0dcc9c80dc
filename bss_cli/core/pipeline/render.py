"""From a fitted model to the stems that were asked for: which channel each stands for, and how it is rendered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import DryModel, MatrixModel, Model, Render, Stem
from bss_cli.core.pipeline.align.mishaps.own_clocks import moved_back
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.survey.channels import Channels
from bss_cli.core.pipeline.survey.known import source_levels
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.levels import BARELY_HEARD
from bss_cli.errors import InputError
from bss_cli.options.separate import SeparateOptions

FAINTEST = 1e-3  # a stem from a mic that hears less of its source than this, beside the best mic, does not stand for it


@dataclass(frozen=True)
class Output(Stem):
    """Its `channel` is the one of the recording that it stands for, or the first of its track."""

    # Its own channels, each with the factor that takes its power there to a share of its best mic's mean power.
    own: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Outputs:
    render: Render
    stems: list[Output]
    findings: dict[str, list[Any]]  # a value per source
    reference: int | None = None  # the reference mic, unless each stem has a mic of its own
    notes: list[str] = field(default_factory=list)


def plan_outputs(model: Model | DryModel, fitted: Fitted, survey: Survey) -> Outputs:
    found, options, timeline = survey.channels, survey.options, survey.timeline
    notes = [*timeline.repairs, *found.notes]
    reference = reference_channel(options.channel, found, notes, fitted.roles.channels("feed"))
    if isinstance(model, DryModel):
        assert survey.known
        levels = source_levels(survey.known, found)
        outputs = refiltered_outputs(model, survey.known.filters, levels, found, options, reference)
    else:
        outputs = blind_outputs(model, survey, options, reference)
        outputs = with_silent_stems(outputs, fitted.slots.silent, reference)
    if fitted.method.stems == "per track":
        return replace(on_own_clocks(outputs, timeline, options), notes=[*timeline.repairs, *found.notes])
    feeds = [track.channels for track in fitted.roles.tracks if track.role == "feed"]
    return replace(with_feeds(outputs, feeds, survey, options) if feeds else outputs, reference=reference, notes=notes)


def reference_channel(asked: int | None, found: Channels, notes: list[str], feeds: list[int]) -> int:
    if asked and asked > found.count:
        raise InputError(f"`channel` is {asked}, but the recording has {found.count} channels")
    wanted = asked - 1 if asked else next((k for k in found.chosen if k not in feeds), found.live[0])
    if wanted in found.live:
        return wanted
    notes.append(f"channel {found.live[0] + 1} is the reference mic, since channel {wanted + 1} is left out")
    return found.live[0]


def blind_outputs(model: Model, survey: Survey, options: SeparateOptions, reference: int) -> Outputs:
    found, restore = survey.channels, survey.channels.restore
    power = model.power @ (restore**2).T
    own = [[found.usable[k] for k in track.channels] for track in survey.problem.tracks]
    channels = own or [[heard] for heard in _heard_at(power, reference, options)]
    findings = {}
    if isinstance(model, MatrixModel):
        to_clean = np.eye(found.count)[found.usable] / found.levels[:, None]
        findings["unmixing"] = (model.matrix(restore[np.array(channels)])[:, 0] @ to_clean).tolist()
    best = model.power.max(1, keepdims=True)
    heard = power + FAINTEST * best * np.diag(found.covariance)
    shares = np.divide(best, heard, out=np.zeros_like(heard), where=heard > 0).tolist()
    stems = [
        Output(stem.role, each[0], {k: shares[n][k] for k in each})
        for n, (stem, each) in enumerate(zip(model.stems, channels, strict=True))
    ]
    return Outputs(model.renderer(_pickup(channels, found, options) @ restore), stems, findings)


def refiltered_outputs(
    model: DryModel, filters: Array, levels: Array, found: Channels, options: SeparateOptions, reference: int
) -> Outputs:
    """Dry estimates of unit power, at their `levels` and through the `filters` `(mics, sources, taps)`."""
    power = np.sum(filters**2, -1).T * np.isin(np.arange(len(filters)), found.live)
    channels = _heard_at(power, reference, options)
    pickup = _pickup([[channel] for channel in channels], found, options)
    paths = np.ones((1, 1, 1)) if options.stems == "dry" else pickup @ filters.swapaxes(0, 1)
    paths = paths * levels[:, None, None]

    def render(start: int, stop: int) -> Array:
        first = max(start - paths.shape[-1] + 1, 0)
        return filtered(model.dry(first, stop)[:, None], paths)[..., start - first :]

    return Outputs(render, [Output(channel=channel) for channel in channels], {})


def with_silent_stems(outputs: Outputs, silent: dict[int, int | None], reference: int) -> Outputs:
    """`silent` has the number of each stem to add, with its channel. The others keep their order."""
    if not silent:
        return outputs
    total = len(outputs.stems) + len(silent)
    filled = [k for k in range(total) if k not in silent]

    def padded(values: Array) -> Array:
        result = np.zeros((total, *values.shape[1:]), values.dtype)
        result[filled] = values
        return result

    stems = list(outputs.stems)
    for k, channel in sorted(silent.items()):
        stems.insert(k, Output(channel=reference if channel is None else channel))
    findings = {name: padded(np.array(values)).tolist() for name, values in outputs.findings.items()}
    return Outputs(lambda start, stop: padded(outputs.render(start, stop)), stems, findings)


def on_own_clocks(outputs: Outputs, timeline: Timeline, options: SeparateOptions) -> Outputs:
    """A close mic's stem stands in for its track in an edit, so it gets back that track's timing, slips and all."""
    rows = {
        (k, channel if options.stems == "images" else place): channel
        for k, stem in enumerate(outputs.stems)
        for place, channel in enumerate(stem.own)
        if channel in timeline.slips
    }
    return replace(outputs, render=moved_back(outputs.render, rows, timeline)) if rows else outputs


def with_feeds(outputs: Outputs, feeds: list[tuple[int, ...]], survey: Survey, options: SeparateOptions) -> Outputs:
    """Each feed as it is, after the sources of the room. The method's findings no longer cover the stems."""
    found, after = survey.channels, sum(stem.role == "source" for stem in outputs.stems)
    own = np.array([np.isin(range(found.count), feed) for feed in feeds])
    pickup, variance = _pickup(feeds, found, options) * own[:, None], np.diag(found.covariance)

    def render(start: int, stop: int) -> Array:
        room, passed = outputs.render(start, stop), pickup @ survey.recording.read(start, stop)
        room = np.pad(room, ((0, 0), (0, passed.shape[1] - room.shape[1]), (0, 0)))
        return np.concatenate([room[:after], passed, room[after:]], dtype=np.float32)

    added = [Output("source", feed[0], {k: 1 / variance[k] for k in feed}) for feed in feeds]
    return Outputs(render, [*outputs.stems[:after], *added, *outputs.stems[after:]], {})


def _heard_at(power: Array, reference: int, options: SeparateOptions) -> list[int]:
    """The reference mic, or the best mic of a stem that it barely hears."""
    barely = (options.channel is None) & (power[:, reference] < BARELY_HEARD * power.max(1))
    return [int(channel) for channel in np.where(barely, power.argmax(1), reference)]


def _pickup(channels: Sequence[Sequence[int]], found: Channels, options: SeparateOptions) -> Array:
    """`(stems, outputs, channels)`: every channel for images, or else the stem's own, and then silence."""
    every, width = np.eye(found.count), max(map(len, channels))
    if options.stems == "images":
        return np.tile(every, (len(channels), 1, 1))
    return np.array([np.pad(every[list(own)], ((0, width - len(own)), (0, 0))) for own in channels])
