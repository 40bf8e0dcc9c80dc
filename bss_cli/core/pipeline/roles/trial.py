"""Choosing among the candidates by how well each separates an excerpt."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.models.interface import Fit, Model, Problem
from bss_cli.core.pipeline.diarise import diarise
from bss_cli.core.pipeline.fit import fit_method
from bss_cli.core.pipeline.judge.dependence import Dependence
from bss_cli.core.pipeline.roles.kinds import Candidate
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.runtime.progress import no_progress
from bss_cli.options.separate import Request

TRIED_SECONDS = 6
HANDICAP = 0.15  # masks leave stems less coherent than a matrix does, even where the matrix is right
NOISE_PER_STEM = 0.025  # a matrix spreads each mic's noise over all its stems, which makes them coherent too
CROWDED_FLOOR = 0.2  # no method leaves less coherence between more stems than there are channels


def best_of(candidates: Sequence[Candidate], survey: Survey, request: Request) -> Candidate:
    """The first candidate, unless the second leaves plainly less coherence between the stems of an excerpt."""
    if len(candidates) == 1:
        return candidates[0]
    simple = fit_method(survey, Roles([], *candidates[0]), None, request, no_progress)
    may_exceed_channels = simple.method.stems == "any"
    left = _coherence_left(simple.fit, survey.problem)
    handicap = HANDICAP if may_exceed_channels else HANDICAP + NOISE_PER_STEM * max(_sources(simple.fit) - 2, 0)
    if left <= handicap + (CROWDED_FLOOR if may_exceed_channels else 0):
        return candidates[0]
    flexible = fit_method(survey, Roles([], *candidates[1]), diarise(survey.problem), request, no_progress)
    if not may_exceed_channels and _sources(flexible.fit) > survey.problem.centred.channels:
        handicap = 0  # more stems than a matrix can give are bound to be more coherent, which is handicap enough
    return candidates[1] if _coherence_left(flexible.fit, survey.problem) < left - handicap else candidates[0]


def _sources(fit: Fit) -> int:
    assert isinstance(fit.model, Model)
    return fit.model.sources


def _coherence_left(fit: Fit, problem: Problem) -> float:
    model = fit.model
    assert isinstance(model, Model)
    render = model.renderer(np.eye(problem.centred.channels)[model.power.argmax(1), None])
    stems = np.concatenate([render(*span)[:, 0] for span in problem.passages.excerpt(TRIED_SECONDS).ranges], 1)
    return Dependence(stems[: model.sources], problem.centred.rate).coherence()
