"""Puts the slips that were undone in some tracks back into their stems."""

from collections.abc import Mapping

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Render
from bss_cli.core.pipeline.align.timeline import Timeline


def moved_back(render: Render, rows: Mapping[tuple[int, int], int], timeline: Timeline) -> Render:
    """`rows` has the stems and outputs to move back, each with its channel of the timeline."""
    given = timeline.unmended or timeline.recording
    rate, maps = given.rate, {row: timeline.slips[channel] for row, channel in rows.items()}
    shifts = {
        row: [round(float(each.position(0, piece)) * rate) for piece in each.pieces] for row, each in maps.items()
    }
    margin = max(abs(shift) for some in shifts.values() for shift in some)

    def as_recorded(start: int, stop: int) -> Array:
        first, last = max(start - margin, 0), min(stop + margin, given.samples)
        wide, track = render(first, last), given.read(start, stop)
        block = wide[..., start - first : stop - first].copy()
        for row, channel in rows.items():
            block[row] = track[channel]  # for the samples that were taken out
            for piece, shift in zip(maps[row].pieces, shifts[row], strict=True):
                edges = np.ceil(np.multiply(piece[:2], rate)).clip(first, last) + shift
                low, high = edges.clip(start, stop).astype(int)
                block[row][low - start : high - start] = wide[row][low - shift - first : high - shift - first]
        return block

    return as_recorded
