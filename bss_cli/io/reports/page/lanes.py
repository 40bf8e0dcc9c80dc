"""What there is to listen to for an evaluation's item, and for a separation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bss_cli.core.scoring.results import Item, Source
from bss_cli.io.audio import AudioFile
from bss_cli.io.matching import ItemFiles, SourceFile
from bss_cli.io.reports.page.listening import Lane, Part
from bss_cli.options.separate import SeparateOptions

Report = Mapping[str, Any]


def evaluation_lanes(item: Item, files: ItemFiles) -> list[Lane]:
    """The mixture, then each estimate above its reference."""
    lanes = []
    for source in item.sources:
        estimate = _lane("estimate", [source.estimate], files.estimates, source.channel)
        reference = _lane("reference", source.parts or [source.reference], files.references, source.channel)
        lanes += [replace(estimate, caption=_scores(source)), replace(reference, label=source.reference)]
    channel = _shared([source.channel for source in item.sources])
    index = channel - 1 if channel else None
    if files.mixture:
        return [Lane("mixture", files.mixture.name, _on(channel), [Part(files.mixture, index)], files.mixture), *lanes]
    parts = list(dict.fromkeys(part for lane in lanes if lane.kind == "reference" for part in lane.parts))
    parts += [Part(file.path) for file in files.references if file.name in item.missing]
    if item.sources[0].channel:
        parts = [part._replace(channel=index) for part in parts]
    return [Lane("mixture", "sum of references", _on(channel), parts, None), *lanes]


def separation_lanes(report: Report, item: Item | None, mixture: Sequence[Path], folder: Path) -> list[Lane]:
    """The mixture, the stems and the noise. Where each stem has a mic to itself, that mic comes before it.

    The channels of the files in `mixture`, side by side, are the recording as it was separated.
    """
    channels = [output["channel"] for output in report["outputs"]]
    tracks, copy = [Part(path) for path in mixture], folder / "page-mixture.mp3"
    mics = _mics(report, tracks, folder)
    chosen = sorted(SeparateOptions(channels=report["options"].get("channels")).channel_numbers)
    if channel := _shared(channels):
        lanes = [replace(mics[channel - 1], kind="mixture", link=copy)]
    elif chosen:
        label = f"sum of channels {', '.join(map(str, chosen))}"
        lanes = [Lane("mixture", label, "", [mics[k - 1].parts[0] for k in chosen], copy)]
    elif len(tracks) > 1:
        lanes = [Lane("mixture", "sum of tracks", "", tracks, copy)]
    else:
        lanes = [Lane("mixture", Path(report["input"]).name, "", tracks, copy)]
        if report.get("tracks"):
            lanes = [replace(lanes[0], label="all tracks")]
    own_mics = all(channels) and len(set(channels)) == len(channels) > 1
    scores = {source.estimate: _scores(source) for source in item.sources} if item else {}
    rows: Sequence[int | None] = [None]
    if chosen and report["options"]["stems"] == "images":  # summed as the mixture is, so that their levels compare
        rows = [k - 1 for k in chosen]
    for output in report["outputs"]:
        stem = folder / output["file"]
        if own_mics:
            lanes.append(mics[output["channel"] - 1])
        caption = scores.get(output["file"]) or _on(output["channel"])
        lanes.append(Lane("stem", output["file"], caption, [Part(stem, row) for row in rows], stem))
    if noise := report.get("noise"):
        lanes.append(Lane("noise", noise, "in no source", [Part(folder / noise, row) for row in rows], folder / noise))
    if leftover := report.get("leftover"):
        path = folder / leftover["file"]
        lanes.append(Lane("leftover", path.name, "in no stem", [Part(path)], path))
    return lanes


def _mics(report: Report, tracks: Sequence[Part], folder: Path) -> list[Lane]:
    """A lane for each channel of the recording."""
    lanes: list[Lane] = []
    for track in tracks:
        with AudioFile(track.path) as file:
            label = track.path.name if len(tracks) > 1 else Path(report["input"]).name
            for index in range(file.channels):
                copy = folder / f"page-channel-{len(lanes) + 1}.mp3"
                lanes.append(Lane("input", label, _on(len(lanes) + 1), [track._replace(channel=index)], copy))
    if len(names := report.get("tracks") or []) == len(lanes):
        return [replace(lane, label=Path(name).name) for lane, name in zip(lanes, names, strict=True)]
    return lanes


def _lane(kind: str, labels: Sequence[str], files: Sequence[SourceFile], channel: int | None) -> Lane:
    """The sum of the files with these labels, or the channel of a lone file that a label names."""
    if parts := [Part(file.path, channel - 1 if channel else None) for file in files if file.label in labels]:
        return Lane(kind, labels[0], _on(channel), parts, parts[0].path if len(parts) == 1 else None)
    return Lane(kind, labels[0], _on(channel), [Part(files[0].path, int(labels[0].removeprefix("channel ")) - 1)], None)


def _shared(channels: Sequence[int | None]) -> int | None:
    return channels[0] if len(set(channels)) == 1 else None


def _on(channel: int | None) -> str:
    return f"channel {channel}" if channel else ""


def _scores(source: Source) -> str:
    if source.scores.sdr is None or source.scores.si_sdr is None:
        return "no score"
    return f"SDR {source.scores.sdr:z.1f}, SI-SDR {source.scores.si_sdr:z.1f} dB"
