"""From a fitted model to the stems that were asked for: which channel each stands for, and how it is rendered."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import DryModel, MatrixModel, Model, Render
from bss_cli.core.pipeline.prepare.survey import Survey
from bss_cli.core.signal.convolution import filtered
from bss_cli.core.signal.levels import BARELY_HEARD
from bss_cli.errors import InputError
from bss_cli.options.separate import SeparateOptions


@dataclass(frozen=True)
class Outputs:
    render: Render
    channels: list[int]  # the input channel that each source stands for, from 0
    findings: dict[str, Any]


def reference_channel(asked: int | None, found: Survey, notes: list[str]) -> int:
    if asked and asked > len(found.offset):
        raise InputError(f"--channel is {asked}, but the recording has {len(found.offset)} channels")
    wanted = (asked or 1) - 1
    if wanted in found.live:
        return wanted
    notes.append(f"channel {found.live[0] + 1} is the reference mic, in place of dead channel {wanted + 1}")
    return found.live[0]


def blind_outputs(model: Model, found: Survey, options: SeparateOptions, reference: int | None) -> Outputs:
    """With no `reference`, source k stands for the kth usable channel."""
    power = model.power @ (found.restore**2).T
    own = found.usable if reference is None else _heard_from(power, reference, options)
    pickup, findings = _picked(own, found, options) @ found.restore, {}
    if isinstance(model, MatrixModel):
        to_clean = np.eye(len(found.offset))[found.usable] / found.levels[:, None]
        findings["unmixing"] = (model.matrix(found.restore[own, None])[:, 0] @ to_clean).tolist()
    return Outputs(model.renderer(pickup), own, findings)


def refiltered_outputs(
    model: DryModel, filters: Array, levels: Array, found: Survey, options: SeparateOptions, reference: int
) -> Outputs:
    """Dry estimates of unit power, at their `levels` and through the `filters` `(mics, sources, taps)`."""
    power = np.sum(filters**2, -1).T * np.isin(np.arange(len(filters)), found.live)
    own = _heard_from(power, reference, options)
    heard = np.ones((1, 1, 1)) if options.stems == "dry" else _picked(own, found, options) @ filters.swapaxes(0, 1)
    heard = heard * levels[:, None, None]

    def render(start: int, stop: int) -> Array:
        first = max(start - heard.shape[-1] + 1, 0)
        return filtered(model.dry(first, stop)[:, None], heard)[..., start - first :]

    return Outputs(render, own, {})


def with_silent_stems(outputs: Outputs, slots: list[int | None], reference: int | None) -> Outputs:
    """A stem for each slot. The sources fill those that are not None, in order."""
    if None not in slots:
        return outputs
    filled = [k for k, slot in enumerate(slots) if slot is not None]

    def spread(values: Array) -> Array:
        padded = np.zeros((len(slots), *values.shape[1:]), values.dtype)
        padded[filled] = values
        return padded

    channels = [
        outputs.channels[slot] if slot is not None else k if reference is None else reference
        for k, slot in enumerate(slots)
    ]
    findings = {name: spread(np.array(values)).tolist() for name, values in outputs.findings.items()}
    return Outputs(lambda start, stop: spread(outputs.render(start, stop)), channels, findings)


def _heard_from(power: Array, reference: int, options: SeparateOptions) -> list[int]:
    barely = (options.channel is None) & (power[:, reference] < BARELY_HEARD * power.max(1))
    return [int(channel) for channel in np.where(barely, power.argmax(1), reference)]


def _picked(own: list[int], found: Survey, options: SeparateOptions) -> Array:
    """`(sources, outputs, channels)`: every channel for images, or else the source's own."""
    every = np.eye(len(found.offset))
    return np.tile(every, (len(own), 1, 1)) if options.stems == "images" else every[own, None]
