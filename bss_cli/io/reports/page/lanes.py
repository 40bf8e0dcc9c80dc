"""What there is to listen to for an evaluation's item, and for a separation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bss_cli.core.scoring.results import Item, Source
from bss_cli.io.audio import AudioFile
from bss_cli.io.matching import ItemFiles, SourceFile
from bss_cli.io.reports.page.listening import Lane
from bss_cli.io.reports.tables import decibels


def evaluation_lanes(item: Item, files: ItemFiles) -> list[Lane]:
    """The mixture, then each estimate above its reference."""
    lanes = []
    for source in item.sources:
        lanes.append(_lane("estimate", source.estimate, _score(source), files.estimates, source.channel))
        lanes.append(_lane("reference", source.reference, _on(source.channel), files.references, source.channel))
    channel = _shared([source.channel for source in item.sources])
    index = channel - 1 if channel else None
    if files.mixture:
        return [Lane("mixture", files.mixture.name, _on(channel), [(files.mixture, index)], files.mixture), *lanes]
    parts = [lane.parts[0] for lane in lanes if lane.kind == "reference"]
    parts = [(path, index if item.sources[0].channel else own) for path, own in parts]
    return [Lane("mixture", "sum of references", _on(channel), parts, None), *lanes]


def separation_lanes(
    outputs: Sequence[Mapping[str, Any]],
    item: Item | None,
    mixture: Sequence[Path],
    stems: Sequence[Path],
    folder: Path,
) -> list[Lane]:
    """The mixture, then the stems. Where each stem has a mic to itself, that mic comes before it, to compare."""
    channels = [output["channel"] for output in outputs]
    channel, mics = _shared(channels), _each_channel(mixture)
    own_mics = all(channels) and len(set(channels)) == len(channels) > 1
    whole = Lane("mixture", mixture[0].name, _on(channel), [(path, None) for path in mixture], mixture[0])
    if channel:
        path, index = mics[channel - 1]
        whole = replace(whole, label=path.name, parts=[(path, index)], link=path)
    elif len(mixture) > 1:
        whole = replace(whole, label="sum of tracks", link=None)
    scores = {source.estimate: _score(source) for source in item.sources} if item else {}
    lanes = [whole]
    for output, stem in zip(outputs, stems, strict=True):
        if own_mics:
            path, index = mics[output["channel"] - 1]
            link = path if len(mics) == len(mixture) else None  # a browser cannot play one channel of a file
            lanes.append(Lane("input", path.name, _on(output["channel"]), [(path, index)], link))
        caption = scores.get(output["file"]) or _on(output["channel"])
        lanes.append(Lane("stem", output["file"], caption, [(stem, None)], folder / output["file"]))
    return lanes


def _lane(kind: str, label: str, caption: str, files: Sequence[SourceFile], channel: int | None) -> Lane:
    if file := next((file for file in files if file.label == label), None):
        return Lane(kind, label, caption, [(file.path, channel - 1 if channel else None)], file.path)
    return Lane(kind, label, caption, [(files[0].path, int(label.removeprefix("channel ")) - 1)], None)


def _each_channel(paths: Sequence[Path]) -> list[tuple[Path, int]]:
    channels = []
    for path in paths:
        with AudioFile(path) as file:
            channels += [(path, index) for index in range(file.channels)]
    return channels


def _shared(channels: Sequence[int | None]) -> int | None:
    return channels[0] if len(set(channels)) == 1 else None


def _on(channel: int | None) -> str:
    return f"channel {channel}" if channel else ""


def _score(source: Source) -> str:
    return "no score" if source.scores.sdr is None else f"SDR {decibels(source.scores.sdr)} dB"
