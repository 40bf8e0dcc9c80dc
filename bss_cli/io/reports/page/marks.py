"""The moments to check, for the page's timeline: those that warnings name, and where a track failed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bss_cli.io.reports.page.timeline import Report, on_stems_clock
from bss_cli.options.declare import seconds
from bss_cli.wording import clock

# A time as `wording.clock` writes it, standing alone in a sentence and so not in a file's name.
TIME = re.compile(r"(?<= )(\d{1,3}(?::[0-5]\d){1,2})(?=[,;)]|\.?$|\.? )")


class Mark(NamedTuple):
    start: float
    stop: float
    text: str


@dataclass(frozen=True)
class Marks:
    """A row of the timeline."""

    kind: str  # warning or track
    label: str
    caption: str
    marks: Sequence[Mark]

    def during(self, start: float, stop: float) -> list[Mark]:
        return [mark for mark in self.marks if start <= mark.stop and mark.start <= stop]


def timed_pieces(warning: str) -> list[tuple[str, float | None]]:
    """A warning's text in pieces, of which those that are times come with their seconds."""
    return [(piece, seconds(piece) if k % 2 else None) for k, piece in enumerate(TIME.split(warning))]


def marks_of(report: Report) -> list[Marks]:
    warned = [mark for warning in report.get("warnings") or [] for mark in _marks_in(warning)]
    rows = [Marks("warning", "Check", "what the warnings name", warned)]
    for name, found in on_stems_clock(report):
        gaps = [
            Mark(gap.at_seconds, gap.at_seconds + max(gap.seconds, 0), f"a dropout at {clock(round(gap.at_seconds))}")
            for gap in found.gaps
        ]
        rows.append(Marks("track", name, "dropouts", gaps))
    for track in report.get("roles") or []:
        times = [Mark(start, stop, f"absent from {clock(start)} to {clock(stop)}") for start, stop in track["absent"]]
        rows.append(Marks("track", f"channel {'+'.join(map(str, track['channels']))}", "absent", times))
    return [row for row in rows if row.marks]


def _marks_in(warning: str) -> Iterator[Mark]:
    """Two times with "to" between them are one range."""
    for found in re.finditer(f"{TIME.pattern}(?: to {TIME.pattern})?", warning):
        start = seconds(found[1])
        yield Mark(start, max(start, seconds(found[2] or found[1])), warning)
