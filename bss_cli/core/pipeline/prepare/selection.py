"""From the roles to the problem that the method is given: only the tracks that it suits."""

from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import spans
from bss_cli.core.models.interface import Model, Track
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.moments import moments
from bss_cli.core.signal.spooled import Spooled
from bss_cli.options.methods import METHODS, BleedOptions


def select_tracks(survey: Survey, roles: Roles) -> Survey:
    notes = [f"channel {k + 1} {t.cause}, so it is left out" for t in roles.tracks if t.cause for k in t.channels]
    survey = replace(survey, channels=replace(survey.channels, notes=survey.channels.notes + notes))
    survey = survey.of(used := roles.channels("close", "feed", "room"))
    tracks = [Track(tuple(map(used.index, t.channels)), t.role) for t in roles.tracks if t.role != "unused"]
    if METHODS[roles.method].stems == "per track":
        return replace(survey, problem=replace(survey.problem, tracks=tracks, asked=roles.sources))
    if roles.channels("feed"):
        survey = _cleaned_of_feeds(survey, tracks).of(roles.channels("room"))
    problem = survey.problem
    return replace(survey, problem=replace(problem, asked=roles.sources, sources=roles.sources or problem.sources))


def _cleaned_of_feeds(survey: Survey, tracks: list[Track]) -> Survey:
    """A loudspeaker that plays a feed would otherwise be one more source in the room."""
    from bss_cli.core.methods import bleed

    room = Track(tuple(sorted(k for track in tracks if track.role == "room" for k in track.channels)), "room")
    tracks = [room, *(track for track in tracks if track.role == "feed")]
    model = bleed.fit(replace(survey.problem, tracks=tracks), BleedOptions()).model
    assert isinstance(model, Model)
    render = model.renderer(np.tile(survey.channels.restore, (len(tracks), 1, 1)))
    cleaned = Spooled((render(*span).sum(0) for span in spans(survey.recording.samples, model.block)), survey.recording)
    offset, covariance = moments(cleaned)
    return replace(survey, recording=cleaned, channels=replace(survey.channels, offset=offset, covariance=covariance))
