"""Who speaks when, and how the tracks lie in time, for the page of a separation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_cli.core.pipeline.align.alignment import Alignment, Gap
from bss_cli.errors import InputError
from bss_cli.io.audio import stream_label
from bss_cli.io.reports.tables import Table
from bss_cli.io.turns import rttm_speakers


@dataclass(frozen=True)
class Speaker:
    name: str
    file: str  # of their stem
    seconds: float  # of speech
    share: float  # of the recording
    outline: str  # an SVG path of height 1, with a bar for each turn and seconds along it


def speakers(report: Mapping[str, Any], folder: Path, origin: float) -> list[Speaker]:
    """One for each stem, if the report names an RTTM file. Times are shown from `origin`."""
    if not report.get("turns"):
        return []
    turns, length = _read_turns(folder / report["turns"]), report["samples"] / report["sample_rate"]

    def speaker(file: str, field: str) -> Speaker:
        own = turns.get(field, [])
        seconds = sum(duration for _, duration in own)
        bars = (f"M{origin + start:.2f} 0h{duration:.2f}v1h{-duration:.2f}z" for start, duration in own)
        return Speaker(Path(file).stem, file, seconds, seconds / length, "".join(bars))

    files = [output["file"] for output in report["outputs"]]
    return list(map(speaker, files, rttm_speakers([Path(file).stem for file in files])))


def _read_turns(path: Path) -> dict[str, list[tuple[float, float]]]:
    """The start and the duration of each speaker's turns."""
    turns: dict[str, list[tuple[float, float]]] = {}
    try:
        for line in path.read_text("utf-8-sig", "replace").splitlines():
            match line.split():
                case ["SPEAKER", _, _, start, duration, _, _, name, *_]:
                    turns.setdefault(name, []).append((float(start), float(duration)))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read for the page ({error}); --overwrite writes it again") from error
    return turns


def alignment_table(tracks: Sequence[Mapping[str, Any]]) -> Table:
    """A row for each track, and a remark on each that has dropouts, is inverted or could not be placed."""
    rows, remarks = [], []
    for track in tracks:
        name = stream_label(Path(track["file"]), track.get("stream"))
        gaps = tuple(Gap(gap["at_seconds"], gap["seconds"]) for gap in track["gaps"])
        found = Alignment(
            track["offset_seconds"], track["ppm"], gaps, track.get("matched", True), track.get("inverted", False)
        )
        measured = [f"{found.offset_seconds:+z.3f} s", f"{found.ppm:+z.2f} ppm", str(len(gaps))]
        rows.append([name, *(measured if found.matched else ["-", "-", "-"])])
        if gaps or found.inverted or not found.matched:
            remarks.append(found.describe(name))
    return Table(["track", "offset", "drift", "dropouts"], rows, [], 1, remarks)
