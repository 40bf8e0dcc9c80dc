"""The stage itself: the roles are inferred, corrected by what the user gave, and decide the method."""

from collections.abc import Sequence
from dataclasses import replace

from bss_cli.core.models.instantaneous.counting import sources_under_gains
from bss_cli.core.pipeline.roles.given import as_asked, with_roles
from bss_cli.core.pipeline.roles.inference import Inference
from bss_cli.core.pipeline.roles.tracks import Assigned, Roles, channels_of, has_stem_per_track
from bss_cli.core.pipeline.slots import require_enough_channels
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.options.methods import SOS
from bss_cli.options.separate import Request, SeparateOptions

SHORT_FILTERS_MS = 8  # an eighth of narrowband's frame
REASONS = {
    "bleed": "each source has a track of its own",
    "full-rank": "the channels differ by delays and echoes, as in a room",
    "spectral": "the channels differ only by gains, so one matrix unmixes them",
    "panned": "the channels differ only by gains, and there are more sources than channels",
}
CROWDED = "there are more sources than channels, and too many channels for panned"


def assign_roles(survey: Survey, request: Request) -> Roles:
    options, found, files = request.options, survey.channels, survey.timeline.groups
    left_out = [Assigned((k,), "unused") for k in found.chosen if k not in found.usable]
    if (filters := survey.problem.filters) is not None:
        method, reason = _for_filters(1000 * filters.shape[-1] / survey.recording.rate)
        roles = Roles(_in_order([Assigned(tuple(found.usable), "room"), *left_out]), method, reason, options.sources)
        return roles if options.method == "auto" else replace(roles, method=options.method, reason=None)
    if request.command == SOS and options.sources and options.method != "bleed":
        require_enough_channels(options.sources, found)

    inference = Inference(survey)
    inferred = _in_order([*inference.tracks(options.groups), *left_out])

    def decided(options: SeparateOptions) -> Roles:
        given = with_roles(inferred, files, options) if options.roles else as_asked(inferred, options)
        return _with_method(_in_order(given), survey, inference, replace(request, options=options))

    auto = decided(replace(options, method="auto"))
    return (
        auto
        if options.method == "auto"
        else replace(decided(options), method=options.method, reason=None, odds=auto.odds)
    )


def _with_method(tracks: list[Assigned], survey: Survey, inference: Inference, request: Request) -> Roles:
    asked, room = request.options.sources, channels_of(tracks, "room")
    if has_stem_per_track(tracks):
        return Roles(tracks, "bleed", REASONS["bleed"], asked, {"bleed": 1})
    if asked:
        asked = max(asked - sum(track.role == "feed" for track in tracks), 1)
    elif request.command == SOS and len(room) == 2:
        asked = 2
    gains, reverb, _ = inference.mixing(room)
    by_gains = "spectral"
    if gains + reverb > 0.1 and (asked or sources_under_gains(survey.of(room).problem)) > len(room):
        if len(room) > 2:
            return Roles(tracks, "full-rank", CROWDED, asked, {"full-rank": 1})
        by_gains, gains = "panned", gains + reverb  # its masks bear a little reverb, and a matrix does not
    odds = {"full-rank": 1 - gains, by_gains: gains}
    method = max(odds, key=odds.__getitem__)
    return Roles(tracks, method, REASONS[method], asked, odds)


def _for_filters(milliseconds: float) -> tuple[str, str]:
    if milliseconds <= SHORT_FILTERS_MS:
        return "narrowband", f"the known filters last {milliseconds:.2g} ms, far less than a frame"
    return "wideband", f"the known filters last {milliseconds:.0f} ms, too long for one gain per bin"


def _in_order(tracks: Sequence[Assigned]) -> list[Assigned]:
    return sorted(tracks, key=lambda track: track.channels)
