"""One separation from start to end: survey the recording, choose a method, fit it, and give stems block by block."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from bss_cli.core.known import Known, known_problem, refiltered
from bss_cli.core.model import DryModel, Fit, MatrixModel, Model, Problem, Progress, no_progress
from bss_cli.core.recording import Array, Recording, spans
from bss_cli.core.selection import choose
from bss_cli.core.survey import CleanView, Survey, survey
from bss_cli.core.threads import in_order
from bss_cli.errors import InputError
from bss_cli.options.methods import METHODS
from bss_cli.options.separate import Request

BARELY_HEARD = 0.01  # power at the reference mic, under that at the source's best mic
SURVEYED, FITTED = 0.05, 0.3  # shares of the progress bar


@dataclass(frozen=True)
class Summary:
    """What a separation did. Whatever is given a source is in the order of the stems."""

    method: str
    reason: str | None  # why `auto` chose the method
    options: dict[str, Any]
    iterations: int
    converged: bool
    cost: list[float]
    channels: list[int | None]  # the input channel that each stem stands for, from 1; None for images and dry stems
    findings: dict[str, list[Any]]  # a value a source: rows of `unmixing`, pan `angles`
    notes: list[str]


class Separation:
    """A fitted separation. Read all of `blocks`, then `order` and `summary`."""

    def __init__(
        self, samples: int, block: int, render: Callable[[int, int], Array], summary: Summary, *, by_loudness: bool
    ) -> None:
        self._spans, self._render, self._summary = list(spans(samples, block)), render, summary
        self._by_loudness = by_loudness
        self.sources = len(summary.channels)
        self._energy = np.zeros(self.sources)

    def blocks(self, progress: Progress = no_progress) -> Iterator[Array]:
        """Consecutive float32 blocks `(sources, channels, samples)`, in the model's own order of sources."""
        self._energy[:] = 0
        for number, (block, energy) in enumerate(in_order(self._measured, self._spans), 1):
            self._energy += energy
            yield block
            progress(FITTED + (1 - FITTED) * number / len(self._spans))

    def _measured(self, span: tuple[int, int]) -> tuple[Array, Array]:
        block = self._render(*span).astype(np.float32, copy=False)
        energy = np.einsum("nct,nct->n", block, block, dtype=float)
        if not np.isfinite(energy).all():
            raise InputError(f"{self._summary.method} broke down on this recording; try another method")
        return block, energy

    def order(self) -> list[int]:
        """For each stem, its index in the blocks."""
        return np.argsort(-self._energy, kind="stable").tolist() if self._by_loudness else list(range(self.sources))

    def summary(self) -> Summary:
        order, fitted = self.order(), self._summary
        channels = [fitted.channels[n] for n in order]
        findings = {name: [values[n] for n in order] for name, values in fitted.findings.items()}
        notes = fitted.notes + [
            f"source {k} is written from channel {channel}, since channel {usual} barely hears it"
            for k, channel in enumerate(channels, 1)
            if fitted.method != "bleed" and channel and channel != (usual := fitted.options["channel"])
        ]
        if "angles" in findings:
            notes.append("pan angles: " + ", ".join(f"{angle:.1f}" for angle in findings["angles"]) + " degrees")
        return replace(fitted, channels=channels, findings=findings, notes=notes)


def fit_separation(
    recording: Recording, request: Request, known: Known | None = None, progress: Progress = no_progress
) -> Separation:
    """`progress` goes on from here in `Separation.blocks`."""
    found = survey(recording, lambda done: progress(SURVEYED * done))
    options, notes = request.options, list(found.notes)
    problem = Problem(
        CleanView(recording, found),
        CleanView(recording, found, centred=True),
        options.sources or found.rank,
        found.levels,
        options.seed,
        progress=lambda done: progress(SURVEYED + (FITTED - SURVEYED) * done),
    )
    if known:
        problem, source_levels = known_problem(problem, known, found, options.sources)
    choice = choose(problem, request, found)
    reference = _reference_channel(options.channel, found, notes)
    tuning = METHODS[choice.method].options.pick(request.tuning)
    notes += [f"{choice.method} has no use for {key}" for key in request.tuning if key not in tuning.declared()]
    method = import_module(f"bss_cli.core.methods.{choice.method.replace('-', '_')}")
    fit: Fit = method.fit(replace(problem, sources=choice.sources), tuning)
    notes += [*choice.notes, *fit.notes]
    if not fit.converged:
        notes.append(f"the fit had not converged after {fit.iterations} iterations")

    model, findings = fit.model, dict(fit.findings)
    if isinstance(model, DryModel):
        assert known
        power = np.sum(known.filters**2, -1).T * np.isin(np.arange(recording.channels), found.live)
    else:
        power = model.power @ (found.restore**2).T
    own = found.usable if choice.method == "bleed" else _heard_from(power, reference, options.channel is None)
    outputs = np.eye(recording.channels)[own, None]
    if options.stems == "images":
        outputs = np.tile(np.eye(recording.channels), (len(own), 1, 1))
    if isinstance(model, DryModel):
        assert known
        filters = np.einsum("nom,mnl->nol", outputs, known.filters)
        filters = np.ones((len(own), 1, 1)) if options.stems == "dry" else filters
        render = refiltered(model, filters * source_levels[:, None, None])
    else:
        render = _blind_render(model, outputs @ found.restore)
    if isinstance(model, MatrixModel):
        to_clean = np.eye(recording.channels)[found.usable] / found.levels[:, None]
        findings["unmixing"] = (model.matrix(found.restore[own, None])[:, 0] @ to_clean).tolist()

    resolved = asdict(options) | {"method": choice.method, "sources": choice.sources, "channel": reference + 1}
    summary = Summary(
        choice.method,
        choice.reason,
        resolved | asdict(tuning) | dict(fit.resolved),
        fit.iterations,
        fit.converged,
        [float(cost) for cost in fit.cost],
        [channel + 1 if options.stems == "mic" else None for channel in own],
        findings,
        notes,
    )
    return Separation(
        recording.samples, model.block, render, summary, by_loudness=not known and choice.method != "bleed"
    )


def _blind_render(model: Model, pickup: Array) -> Callable[[int, int], Array]:
    return lambda start, stop: model.stems(start, stop, pickup)


def _reference_channel(asked: int | None, found: Survey, notes: list[str]) -> int:
    if asked and asked > len(found.offset):
        raise InputError(f"--channel is {asked}, but the recording has {len(found.offset)} channels")
    wanted = (asked or 1) - 1
    if wanted in found.live:
        return wanted
    notes.append(f"channel {found.live[0] + 1} is the reference mic, in place of dead channel {wanted + 1}")
    return found.live[0]


def _heard_from(power: Array, reference: int, may_move: bool) -> list[int]:
    barely = may_move & (power[:, reference] < BARELY_HEARD * power.max(1))
    return [int(channel) for channel in np.where(barely, power.argmax(1), reference)]
