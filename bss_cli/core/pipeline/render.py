"""From a fitted model to the stems that were asked for: which channel each stands for, and how it is rendered."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import DryModel, MatrixModel, Model, Render, Stem
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.survey.channels import Channels
from bss_cli.core.pipeline.survey.known import source_levels
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.levels import BARELY_HEARD
from bss_cli.errors import InputError
from bss_cli.options.separate import SeparateOptions


@dataclass(frozen=True)
class Outputs:
    render: Render
    stems: list[Stem]  # each with the channel of the recording that it stands for
    findings: dict[str, list[Any]]  # a value per source
    reference: int | None = None  # the reference mic, unless each stem has a mic of its own
    notes: list[str] = field(default_factory=list)


def plan_outputs(model: Model | DryModel, fitted: Fitted, survey: Survey, options: SeparateOptions) -> Outputs:
    found, notes = survey.channels, list(survey.channels.notes)
    reference = reference_channel(options.channel, found, notes)
    if isinstance(model, DryModel):
        assert survey.known
        levels = source_levels(survey.known, found)
        outputs = refiltered_outputs(model, survey.known.filters, levels, found, options, reference)
    else:
        outputs = with_silent_stems(blind_outputs(model, found, options, reference), fitted.slots.silent, reference)
    if fitted.method.stems == "per track":
        return replace(outputs, notes=list(found.notes))
    return replace(outputs, reference=reference, notes=notes)


def reference_channel(asked: int | None, found: Channels, notes: list[str]) -> int:
    if asked and asked > found.count:
        raise InputError(f"`channel` is {asked}, but the recording has {found.count} channels")
    wanted = asked - 1 if asked else found.chosen[0]
    if wanted in found.live:
        return wanted
    notes.append(f"channel {found.live[0] + 1} is the reference mic, since channel {wanted + 1} is left out")
    return found.live[0]


def blind_outputs(model: Model, found: Channels, options: SeparateOptions, reference: int) -> Outputs:
    restore = found.restore
    heard_at = _heard_at(model.power @ (restore**2).T, reference, options)
    channels = [
        heard if stem.channel is None else found.usable[stem.channel]
        for stem, heard in zip(model.stems, heard_at, strict=True)
    ]
    findings = {}
    if isinstance(model, MatrixModel):
        to_clean = np.eye(found.count)[found.usable] / found.levels[:, None]
        findings["unmixing"] = (model.matrix(restore[channels, None])[:, 0] @ to_clean).tolist()
    stems = [replace(stem, channel=channel) for stem, channel in zip(model.stems, channels, strict=True)]
    return Outputs(model.renderer(_pickup(channels, found, options) @ restore), stems, findings)


def refiltered_outputs(
    model: DryModel, filters: Array, levels: Array, found: Channels, options: SeparateOptions, reference: int
) -> Outputs:
    """Dry estimates of unit power, at their `levels` and through the `filters` `(mics, sources, taps)`."""
    power = np.sum(filters**2, -1).T * np.isin(np.arange(len(filters)), found.live)
    channels = _heard_at(power, reference, options)
    paths = np.ones((1, 1, 1)) if options.stems == "dry" else _pickup(channels, found, options) @ filters.swapaxes(0, 1)
    paths = paths * levels[:, None, None]

    def render(start: int, stop: int) -> Array:
        first = max(start - paths.shape[-1] + 1, 0)
        return filtered(model.dry(first, stop)[:, None], paths)[..., start - first :]

    return Outputs(render, [Stem(channel=channel) for channel in channels], {})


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
        stems.insert(k, Stem(channel=reference if channel is None else channel))
    findings = {name: padded(np.array(values)).tolist() for name, values in outputs.findings.items()}
    return Outputs(lambda start, stop: padded(outputs.render(start, stop)), stems, findings)


def _heard_at(power: Array, reference: int, options: SeparateOptions) -> list[int]:
    """The reference mic, or the best mic of a stem that it barely hears."""
    barely = (options.channel is None) & (power[:, reference] < BARELY_HEARD * power.max(1))
    return [int(channel) for channel in np.where(barely, power.argmax(1), reference)]


def _pickup(channels: list[int], found: Channels, options: SeparateOptions) -> Array:
    """`(stems, outputs, channels)`: every channel for images, or else the stem's own."""
    every = np.eye(found.count)
    return np.tile(every, (len(channels), 1, 1)) if options.stems == "images" else every[channels, None]
