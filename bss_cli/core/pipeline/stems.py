"""From a fitted model to the stems that were asked for: which channel each stands for, and how it is rendered."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import DryModel, MatrixModel, Model, Render, Stem
from bss_cli.core.pipeline.prepare.survey import Survey
from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.levels import BARELY_HEARD
from bss_cli.errors import InputError
from bss_cli.options.separate import SeparateOptions


@dataclass(frozen=True)
class Outputs:
    render: Render
    stems: list[Stem]  # each with the channel of the recording that it stands for
    findings: dict[str, list[Any]]  # a value per source


def reference_channel(asked: int | None, survey: Survey, notes: list[str]) -> int:
    if asked and asked > survey.channels:
        raise InputError(f"--channel is {asked}, but the recording has {survey.channels} channels")
    wanted = asked - 1 if asked else survey.chosen[0]
    if wanted in survey.live:
        return wanted
    notes.append(f"channel {survey.live[0] + 1} is the reference mic, since channel {wanted + 1} is left out")
    return survey.live[0]


def blind_outputs(model: Model, survey: Survey, options: SeparateOptions, reference: int) -> Outputs:
    restore = survey.restore
    heard_at = _heard_at(model.power @ (restore**2).T, reference, options)
    channels = [
        heard if stem.channel is None else survey.usable[stem.channel]
        for stem, heard in zip(model.stems, heard_at, strict=True)
    ]
    findings = {}
    if isinstance(model, MatrixModel):
        to_clean = np.eye(survey.channels)[survey.usable] / survey.levels[:, None]
        findings["unmixing"] = (model.matrix(restore[channels, None])[:, 0] @ to_clean).tolist()
    stems = [replace(stem, channel=channel) for stem, channel in zip(model.stems, channels, strict=True)]
    return Outputs(model.renderer(_pickup(channels, survey, options) @ restore), stems, findings)


def refiltered_outputs(
    model: DryModel, filters: Array, levels: Array, survey: Survey, options: SeparateOptions, reference: int
) -> Outputs:
    """Dry estimates of unit power, at their `levels` and through the `filters` `(mics, sources, taps)`."""
    power = np.sum(filters**2, -1).T * np.isin(np.arange(len(filters)), survey.live)
    channels = _heard_at(power, reference, options)
    paths = (
        np.ones((1, 1, 1)) if options.stems == "dry" else _pickup(channels, survey, options) @ filters.swapaxes(0, 1)
    )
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


def _pickup(channels: list[int], survey: Survey, options: SeparateOptions) -> Array:
    """`(stems, outputs, channels)`: every channel for images, or else the stem's own."""
    every = np.eye(survey.channels)
    return np.tile(every, (len(channels), 1, 1)) if options.stems == "images" else every[channels, None]
