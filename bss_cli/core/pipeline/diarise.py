"""Who sounds when. Only the method for rooms needs to know that before it is fitted."""

from bss_cli.core.models.diarisation.activity import Activity
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.turns import GivenTurns


def diarise(survey: Survey, roles: Roles, turns: GivenTurns | None) -> Activity | None:
    if roles.method != "full-rank":
        return None
    from bss_cli.core.models.diarisation.diariser import find_activity

    return find_activity(survey.problem, turns.turns if turns else ())
