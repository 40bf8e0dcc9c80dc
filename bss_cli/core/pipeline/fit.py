"""Fitting the chosen method to the tracks that it suits."""

from dataclasses import dataclass, replace
from importlib import import_module

from bss_cli.core.models.diarisation.activity import Activity
from bss_cli.core.models.interface import Fit
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.slots import Slots, stem_slots
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.runtime.progress import Progress
from bss_cli.options.declare import Options
from bss_cli.options.methods import METHODS, Method
from bss_cli.options.separate import Request


@dataclass(frozen=True)
class Fitted:
    roles: Roles
    activity: Activity | None
    tuning: Options
    slots: Slots
    fit: Fit

    @property
    def method(self) -> Method:
        return METHODS[self.roles.method]


def fit_method(survey: Survey, roles: Roles, activity: Activity | None, request: Request, progress: Progress) -> Fitted:
    slots, tuning = stem_slots(roles, survey), METHODS[roles.method].options.pick(request.tuning)
    module = import_module(f"bss_cli.core.methods.{roles.method.replace('-', '_')}")
    fit: Fit = module.fit(replace(survey.problem, sources=slots.sources, activity=activity, progress=progress), tuning)
    return Fitted(roles, activity, tuning, slots, fit)
