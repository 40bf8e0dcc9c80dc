"""The stage itself: the tracks that suit the method, with their absences filled, and in a room without any hum."""

from bss_cli.core.pipeline.prepare.filling import fill_absences
from bss_cli.core.pipeline.prepare.selection import select_tracks
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.problem import Survey


def prepare(survey: Survey, roles: Roles) -> Survey:
    survey = fill_absences(select_tracks(survey, roles), roles)
    if roles.method != "full-rank" or not survey.problem.noise:
        return survey
    from bss_cli.core.pipeline.prepare.hum import without_hum

    return without_hum(survey)
