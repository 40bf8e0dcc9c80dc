"""Who speaks when, and how the tracks lie in time, for the page of a separation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bss_cli.core.pipeline.align.alignment import Alignment, Gap
from bss_cli.io.audio import stream_label
from bss_cli.io.reports.tables import Table
from bss_cli.io.turns import read_turns

Report = Mapping[str, Any]


@dataclass(frozen=True)
class Speaker:
    name: str
    seconds: float  # of speech
    share: float  # of the recording
    starts: list[float]  # of their turns
    outline: str  # an SVG path of height 1, with a bar for each turn and seconds along it


def speakers(report: Report, folder: Path) -> list[Speaker]:
    """One for each stem, if the report names an RTTM file."""
    if not report.get("turns"):
        return []
    names = [Path(output["file"]).stem for output in report["outputs"]]
    turns, length = read_turns(folder / report["turns"], names), report["samples"] / report["sample_rate"]

    def speaker(source: int, name: str) -> Speaker:
        own = [turn for turn in turns if turn.source == source]
        seconds = sum(turn.stop - turn.start for turn in own)
        bars = (f"M{turn.start:.2f} 0H{turn.stop:.2f}v1H{turn.start:.2f}z" for turn in own)
        return Speaker(name, seconds, seconds / length, [turn.start for turn in own], "".join(bars))

    return [speaker(*pair) for pair in enumerate(names)]


def alignments(report: Report) -> list[tuple[str, Alignment]]:
    """Each track's name and alignment, as the run found it."""
    return [
        (
            stream_label(Path(track["file"]), track.get("stream")),
            Alignment(
                track["offset_seconds"],
                track["ppm"],
                tuple(Gap(gap["at_seconds"], gap["seconds"]) for gap in track["gaps"]),
                track.get("matched", True),
                track.get("inverted", False),
                track.get("continues"),
            ),
        )
        for track in report.get("alignment") or []
    ]


def on_stems_clock(report: Report) -> list[tuple[str, Alignment]]:
    """The same, with only the dropouts that lie in the stems, and with their times counted from the stems' start."""
    tracks, length = alignments(report), report["samples"] / report["sample_rate"]
    origin = min((found.offset_seconds for _, found in tracks), default=0) + (report.get("start") or 0)

    def shifted(gaps: Sequence[Gap]) -> tuple[Gap, ...]:
        return tuple(Gap(at, gap.seconds) for gap in gaps if 0 <= (at := gap.at_seconds - origin) <= length)

    return [(name, replace(found, gaps=shifted(found.gaps))) for name, found in tracks]


def other_notes(report: Report) -> list[str]:
    """Without the lines that the alignment's table repeats, since their times are on the first track's clock."""
    repeated = {found.describe(name) for name, found in alignments(report)}
    return [note for note in report["notes"] if note not in repeated]


def alignment_table(report: Report) -> Table:
    """A row for each track, and a remark on each that has dropouts, is inverted or could not be placed."""
    rows, remarks = [], []
    for name, found in on_stems_clock(report):
        measured = [f"{found.offset_seconds:+z.3f} s", f"{found.ppm:+z.2f} ppm", str(len(found.gaps))]
        rows.append([name, *(measured if found.matched else ["-", "-", "-"])])
        if found.gaps or found.inverted or not found.matched:
            remarks.append(found.describe(name))
    return Table(["track", "offset", "drift", "dropouts"], rows, [], 1, remarks)
