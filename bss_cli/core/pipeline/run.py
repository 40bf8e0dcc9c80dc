"""One separation from start to end. Each stage takes plain values and gives a plain value."""

from collections.abc import Sequence

from bss_cli.core.pipeline.align.inputs import Input, bring_together
from bss_cli.core.pipeline.align.mishaps.mending import mended
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.diarise import diarise
from bss_cli.core.pipeline.fit import fit_method
from bss_cli.core.pipeline.prepare.stage import prepare
from bss_cli.core.pipeline.refine import refine
from bss_cli.core.pipeline.render import plan_outputs
from bss_cli.core.pipeline.roles.assign import assign_roles
from bss_cli.core.pipeline.separation import FITTED, Separation
from bss_cli.core.pipeline.survey.known import Known
from bss_cli.core.pipeline.survey.problem import take_survey
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.signal.turns import GivenTurns
from bss_cli.options.separate import Request
from bss_cli.options.separate_files import FileOptions

SURVEYED = 0.1  # a share of the progress bar


def align_inputs(inputs: Sequence[Input], options: FileOptions, progress: Progress = no_progress) -> Timeline:
    """The first stage. It stands apart, since its value tells a caller whether an earlier result will do."""
    return bring_together(inputs, sync=options.sync, progress=progress).cut(options.start, options.duration)


def fit_separation(
    timeline: Timeline,
    request: Request,
    known: Known | None = None,
    progress: Progress = no_progress,
    turns: GivenTurns | None = None,
) -> Separation:
    """The other stages up to rendering. `Separation.blocks` renders, and `Separation.summary` judges."""
    request = request.for_speakers(len(turns.names)) if turns else request
    timeline = timeline if known else mended(timeline, request.options)
    survey = take_survey(timeline, request.options, known, part_of(progress, 0, SURVEYED))
    roles = assign_roles(survey, request)
    survey = prepare(survey, roles)
    activity = diarise(survey, roles, turns)
    fitted = fit_method(survey, roles, activity, request, part_of(progress, SURVEYED, FITTED))
    model = refine(fitted, survey)
    outputs = plan_outputs(model, fitted, survey)
    return Separation(survey, request, fitted, outputs, turns)
