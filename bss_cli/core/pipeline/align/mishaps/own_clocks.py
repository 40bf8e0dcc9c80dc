"""A close mic's stem stands in for its track in an edit, so it gets back that track's timing, slips and all."""

from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Render
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.render import Outputs
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.warping import TimeMap
from bss_cli.options.separate import SeparateOptions


def as_recorded(outputs: Outputs, timeline: Timeline, given: Recording, options: SeparateOptions) -> Outputs:
    """Adds the notes on what was mended, and moves back the stems that each have a mic of their own."""
    rows = {}
    for k, stem in enumerate(outputs.stems if outputs.reference is None else ()):
        for place, channel in enumerate(stem.own):
            if channel in timeline.slips:
                rows[k, channel if options.stems == "images" else place] = channel, timeline.slips[channel]
    render = _moved_back(outputs.render, rows, given) if rows else outputs.render
    return replace(outputs, render=render, notes=[*timeline.repairs, *outputs.notes])


def _moved_back(render: Render, rows: dict[tuple[int, int], tuple[int, TimeMap]], given: Recording) -> Render:
    """`rows` has the stems and outputs to move back, each with its channel of the `given` recording and its slips."""
    rate = given.rate
    shifts = {
        row: [round(float(each.position(0, piece)) * rate) for piece in each.pieces] for row, (_, each) in rows.items()
    }
    margin = max(abs(shift) for some in shifts.values() for shift in some)

    def moved_back(start: int, stop: int) -> Array:
        first, last = max(start - margin, 0), min(stop + margin, given.samples)
        wide, track = render(first, last), given.read(start, stop)
        block = wide[..., start - first : stop - first].copy()
        for row, (channel, time_map) in rows.items():
            block[row] = track[channel]  # for the samples that were taken out
            for piece, shift in zip(time_map.pieces, shifts[row], strict=True):
                edges = np.ceil(np.multiply(piece[:2], rate)).clip(first, last) + shift
                low, high = edges.clip(start, stop).astype(int)
                block[row][low - start : high - start] = wide[row][low - shift - first : high - shift - first]
        return block

    return moved_back
