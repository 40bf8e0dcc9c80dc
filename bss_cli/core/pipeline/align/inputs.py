"""From the files, streams or arrays that the user gave to one timeline, with a note on each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from bss_cli.core.kernels.arrays import ceil_div
from bss_cli.core.pipeline.align.alignment import Alignment
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.survey.dual_mono import without_copies
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.signal.recording import Joined, Recording
from bss_cli.errors import InputError
from bss_cli.wording import clock, counted

Chain = list[int]  # the inputs that make up one track, in order of time


class Input(NamedTuple):
    recording: Recording
    name: str
    part: int = 0  # inputs with the same number ran at once, and the parts follow each other


def bring_together(inputs: Sequence[Input], *, sync: bool = True, progress: Progress = no_progress) -> Timeline:
    chains = _given_chains(inputs)
    tracks = [_joined([inputs[k].recording for k in chain]) for chain in chains]
    if len(tracks) == 1:
        return replace(Timeline.of(tracks[0]), notes=list(_joining_notes(inputs, chains)), movable=sync)
    from bss_cli.core.pipeline.align.assembly import align, as_aligned
    from bss_cli.core.pipeline.align.consecutive import consecutive

    tracks = [without_copies(track) for track in tracks]
    timeline = align(tracks, progress) if sync else as_aligned(tracks)
    if sync and len(found := consecutive(tracks, timeline)) < len(tracks):
        chains = [[k for member in members for k in chains[member]] for members in found]
        tracks = [_joined([tracks[member] for member in members]) for members in found]
        timeline = align(tracks)
    notes = [*_joining_notes(inputs, chains), *_notes(timeline, tracks, [inputs[chain[0]] for chain in chains])]
    alignments = _per_input(inputs, chains, timeline.alignments) if sync else ()
    return replace(timeline, inputs=[chain[0] for chain in chains], alignments=alignments, notes=notes, movable=sync)


def _joined(parts: Sequence[Recording]) -> Recording:
    return Joined(parts) if len(parts) > 1 else parts[0]


def _given_chains(inputs: Sequence[Input]) -> list[Chain]:
    """The first input of every part, then the second of every part, and so on."""
    parts: dict[int, list[int]] = {}
    for k, each in enumerate(inputs):
        parts.setdefault(each.part, []).append(k)
    for before, after in pairwise([inputs[k] for k in part] for part in parts.values()):
        if _form(before) != _form(after):
            raise InputError(
                f"the part with {after[0].name} has {_form(after)}, but that with {before[0].name} has "
                f"{_form(before)}, so they cannot be joined; for files that ran at once, use `tracks` without `join`"
            )
    return [list(chain) for chain in zip(*parts.values(), strict=True)]


def _form(part: Sequence[Input]) -> str:
    return " and ".join(f"{counted(each.recording.channels, 'channel')} at {each.recording.rate} Hz" for each in part)


def _per_input(inputs: Sequence[Input], chains: Sequence[Chain], of_tracks: Sequence[Alignment]) -> list[Alignment]:
    """The first part of a track has the track's alignment, and the others say where they go on."""
    found = {}
    for chain, whole in zip(chains, of_tracks, strict=True):
        found[chain[0]], start = whole, whole.offset_seconds
        for before, after in pairwise(chain):
            start += inputs[before].recording.seconds / (1 + 1e-6 * whole.ppm)
            found[after] = replace(whole, offset_seconds=whole.after_gaps(start), gaps=(), continues=before + 1)
    return [found[k] for k in range(len(inputs))]


def _joining_notes(inputs: Sequence[Input], chains: Sequence[Chain]) -> Iterator[str]:
    for chain in chains:
        ends = accumulate(inputs[k].recording.seconds for k in chain)
        for (before, after), end in zip(pairwise(chain), ends, strict=False):
            yield f"{inputs[after].name} follows {inputs[before].name}, so it is joined on after {clock(end)}"


def _notes(timeline: Timeline, tracks: Sequence[Recording], firsts: Sequence[Input]) -> Iterator[str]:
    """`firsts` has the input that each track starts with."""
    for first, track in zip(firsts, tracks, strict=True):
        if track.channels < first.recording.channels:
            yield f"the channels of {first.name} hold one signal, so it counts as one track"
    if timeline.alignments:
        yield f"{firsts[0].name} sets the clock"
        lines = [each.describe(first.name) for first, each in zip(firsts, timeline.alignments, strict=True)]
        yield from lines if timeline.alignments[0].gaps else lines[1:]
    if not timeline.moved:
        whole = timeline.recording
        for first, track in zip(firsts, tracks, strict=True):
            if (missing := whole.samples - ceil_div(track.samples * whole.rate, track.rate)) > 0:
                yield f"{first.name} lasts {track.seconds:.2f} s, so it is padded at the end by {missing} samples"
