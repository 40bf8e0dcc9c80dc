"""What kind of recording it may be, and so which methods `auto` should try."""

from typing import NamedTuple

from bss_cli.core.models.instantaneous.counting import independent_sources
from bss_cli.core.models.instantaneous.panning import pan_peaks
from bss_cli.core.models.interface import Problem
from bss_cli.core.pipeline.roles.close_mics import are_close_mics
from bss_cli.core.signal.delays import mic_spacing, phase_lean

SHORT_FILTERS_MS = 8  # an eighth of narrowband's frame
IN_PHASE = 0.35
DRY = 0.2  # the share of the power at points with one panned source; coincident mics in a room stay under 0.1
PLAIN_DELAYS, FAINT_DELAYS = 4e-3, 2e-4  # phase leans that rule out gains alone: of mics in phase, and of others


class Candidate(NamedTuple):
    method: str
    reason: str | None  # why `auto` would choose it


CLOSE_MICS = Candidate("bleed", "each channel is a close mic on a source of its own")
ROOM = Candidate("full-rank", "the channels differ by delays and echoes, as in a room")
MATRIX = Candidate("spectral", "the channels differ only by gains, so one matrix unmixes them")
PANNED = Candidate("panned", "the channels differ only by gains, and there are more sources than channels")
NOT_GAINS = Candidate("full-rank", "gains alone left the sources mixed in a trial, and this did better")
CROWDED = Candidate("full-rank", "there are more sources than channels, and too many channels for panned")


def candidates(problem: Problem, *, tracks_allowed: bool) -> list[Candidate]:
    """One method if the kind is clear. If it is in doubt, a method of gains alone and then that for a room."""
    if problem.filters is not None:
        return [_for_filters(1000 * problem.filters.shape[-1] / problem.recording.rate)]
    spacing = mic_spacing(problem.passages.excerpt(24))
    if tracks_allowed and are_close_mics(problem, spacing.compactness):
        return [CLOSE_MICS]
    if has_delays(problem, PLAIN_DELAYS if spacing.in_phase > IN_PHASE else FAINT_DELAYS):
        return [ROOM]
    channels = problem.centred.channels
    if (problem.asked or sources_under_gains(problem)) <= channels:
        return [MATRIX, NOT_GAINS]
    if channels > 2:
        return [CROWDED]
    is_dry = spacing.in_phase > IN_PHASE and pan_peaks(problem.passages.excerpt(24)).alone > DRY
    return [PANNED] if is_dry else [PANNED, NOT_GAINS]


def has_delays(problem: Problem, lean: float = FAINT_DELAYS) -> bool:
    return phase_lean(problem.passages.excerpt(24)) > lean


def sources_under_gains(problem: Problem) -> int:
    """The count, if the channels differ only by gains. Only in stereo can it be over the number of channels."""
    independent = independent_sources(problem)
    if independent == problem.centred.channels == 2:
        return max(pan_peaks(problem.passages.excerpt(24)).sources, 2)
    return independent


def _for_filters(milliseconds: float) -> Candidate:
    if milliseconds <= SHORT_FILTERS_MS:
        return Candidate("narrowband", f"the known filters last {milliseconds:.2g} ms, far less than a frame")
    return Candidate("wideband", f"the known filters last {milliseconds:.0f} ms, too long for one gain per bin")
