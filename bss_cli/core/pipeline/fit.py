"""Fitting a method to a recording, and choosing among the candidates by how well each separates it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from bss_cli.core.models.interface import Fit, Model, Problem
from bss_cli.core.pipeline.judge.dependence import Dependence
from bss_cli.core.pipeline.roles.kinds import Candidate
from bss_cli.core.pipeline.roles.slots import Slots, stem_slots
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.runtime.progress import Progress, part_of
from bss_cli.options.declare import Options
from bss_cli.options.methods import METHODS, Method
from bss_cli.options.separate import Request

TRIED_SECONDS = 6
HANDICAP = 0.15  # masks leave stems less coherent than a matrix does, even where the matrix is right
NOISE_PER_STEM = 0.025  # a matrix spreads each mic's noise over all its stems, which makes them coherent too
CROWDED_FLOOR = 0.2  # no method leaves less coherence between more stems than there are channels


@dataclass(frozen=True)
class Fitted:
    candidate: Candidate
    tuning: Options
    slots: Slots
    fit: Fit

    @property
    def method(self) -> Method:
        return METHODS[self.candidate.method]


def best_fit(candidates: Sequence[Candidate], survey: Survey, request: Request, progress: Progress) -> Fitted:
    """The first candidate, unless the second leaves plainly less coherence between the stems of an excerpt."""
    if len(candidates) == 1:
        return _fitted(candidates[0], survey, request, progress)
    simple = _fitted(candidates[0], survey, request, part_of(progress, 0, 0.5))
    may_exceed_channels = simple.method.stems == "any"
    left = _coherence_left(simple.fit, survey.problem)
    handicap = HANDICAP if may_exceed_channels else HANDICAP + NOISE_PER_STEM * max(_sources(simple.fit) - 2, 0)
    if left <= handicap + (CROWDED_FLOOR if may_exceed_channels else 0):
        return simple
    flexible = _fitted(candidates[1], survey, request, part_of(progress, 0.5, 1))
    if not may_exceed_channels and _sources(flexible.fit) > survey.problem.centred.channels:
        handicap = 0  # more stems than a matrix can give are bound to be more coherent, which is handicap enough
    return flexible if _coherence_left(flexible.fit, survey.problem) < left - handicap else simple


def _sources(fit: Fit) -> int:
    assert isinstance(fit.model, Model)
    return fit.model.sources


def _fitted(candidate: Candidate, survey: Survey, request: Request, progress: Progress) -> Fitted:
    method = METHODS[candidate.method]
    slots, tuning = stem_slots(candidate.method, survey), method.options.pick(request.tuning)
    module = import_module(f"bss_cli.core.methods.{candidate.method.replace('-', '_')}")
    fit: Fit = module.fit(replace(survey.problem, sources=slots.sources, progress=progress), tuning)
    return Fitted(candidate, tuning, slots, fit)


def _coherence_left(fit: Fit, problem: Problem) -> float:
    model = fit.model
    assert isinstance(model, Model)
    render = model.renderer(np.eye(problem.centred.channels)[model.power.argmax(1), None])
    stems = np.concatenate([render(*span)[:, 0] for span in problem.passages.excerpt(TRIED_SECONDS).ranges], 1)
    return Dependence(stems[: model.sources], problem.centred.rate).coherence()
