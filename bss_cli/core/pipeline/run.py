"""One separation from start to end: survey the recording, choose a method, fit it, and give stems block by block."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.models.interface import DryModel, Fit, Problem, Render
from bss_cli.core.pipeline.diagnose.selection import choose
from bss_cli.core.pipeline.prepare.known import Known, known_problem
from bss_cli.core.pipeline.prepare.survey import CleanView, Survey, survey
from bss_cli.core.pipeline.stems import blind_outputs, reference_channel, refiltered_outputs, with_silent_stems
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.recording import ArrayRecording, Recording
from bss_cli.errors import InputError
from bss_cli.options.methods import METHODS
from bss_cli.options.separate import Request, SeparateOptions

HELD = 6_000_000  # samples over all channels; a fit reads a recording several times, so a short one stays in memory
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
    warnings: list[str] = field(default_factory=list)


class Separation:
    """A fitted separation. Read all of `blocks`, then `order` and `summary`."""

    def __init__(self, samples: int, block: int, render: Render, summary: Summary, *, by_loudness: bool) -> None:
        self._spans, self.render, self._summary = list(spans(samples, block)), render, summary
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
        block = self.render(*span).astype(np.float32, copy=False)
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
            if channel and (usual := fitted.options["channel"]) not in (None, channel)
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
    problem = _problem(recording, found, options, lambda done: progress(SURVEYED + (FITTED - SURVEYED) * done))
    if known:
        problem, source_levels = known_problem(problem, known, found, options.sources)
    choice = choose(problem, request, found)
    close_mics = choice.method == "bleed"
    reference = None if close_mics else reference_channel(options.channel, found, notes)
    tuning = METHODS[choice.method].options.pick(request.tuning)
    notes += [f"{choice.method} has no use for {key}" for key in request.tuning if key not in tuning.declared()]

    method = import_module(f"bss_cli.core.methods.{choice.method.replace('-', '_')}")
    fit: Fit = method.fit(replace(problem, sources=choice.sources), tuning)
    notes += [*choice.notes, *fit.notes]
    if not fit.converged:
        notes.append(f"the fit had not converged by iteration {fit.iterations}")

    if isinstance(fit.model, DryModel):
        assert known and reference is not None
        outputs = refiltered_outputs(fit.model, known.filters, source_levels, found, options, reference)
    else:
        outputs = with_silent_stems(blind_outputs(fit.model, found, options, reference), choice.slots, reference)
    chosen = {
        "method": choice.method,
        "sources": len(choice.slots),
        "channel": None if reference is None else reference + 1,
    }
    summary = Summary(
        choice.method,
        choice.reason,
        asdict(options) | chosen | asdict(tuning) | dict(fit.resolved),
        fit.iterations,
        fit.converged,
        [float(cost) for cost in fit.cost],
        [channel + 1 if options.stems == "mic" else None for channel in outputs.channels],
        {**fit.findings, **outputs.findings},
        notes,
    )
    return Separation(
        recording.samples, fit.model.block, outputs.render, summary, by_loudness=not (known or close_mics)
    )


def _problem(recording: Recording, found: Survey, options: SeparateOptions, progress: Progress) -> Problem:
    centred: Recording = CleanView(recording, found, centred=True)
    offset = found.offset[found.usable] / found.levels
    if centred.channels * centred.samples <= HELD:
        centred = ArrayRecording(centred.read(0, centred.samples), centred.rate)
    sources = options.sources or found.rank
    return Problem(
        CleanView(recording, found),
        centred,
        Passages(centred),
        sources,
        found.rank,
        found.levels,
        offset,
        options.seed,
        progress=progress,
    )
