"""From the options of a mixture to a simulated scene."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bss_cli.core.mixing.recorders import make_recorders
from bss_cli.core.mixing.rendering import Rendering, within_full_scale
from bss_cli.core.mixing.simulation.choices import Choices
from bss_cli.core.mixing.simulation.conversation import draw_conversation
from bss_cli.core.mixing.simulation.session import draw_session
from bss_cli.core.mixing.simulation.stage import Stage
from bss_cli.core.mixing.sources import HELD, Source, changes, mixing_rate, mono
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.signal.recording import Recording
from bss_cli.errors import OptionError
from bss_cli.options.mix import MixOptions
from bss_cli.options.scenes import FEATURES, SCENE_RATES, SCENE_SECONDS

DRAWERS = {"conversation": draw_conversation, "session": draw_session}


def simulate(sources: Sequence[Source], settled: MixOptions, noise: Source | None, progress: Progress) -> Rendering:
    """Takes a pass over the audio for its peak."""
    rate, starts = mixing_rate(sources, settled), np.broadcast_to(np.array(settled.starts or 0.0), len(sources))
    parts = [mono(source, rate, float(skip)) for source, skip in zip(sources, starts, strict=True)]
    seconds = settled.duration or max(part.seconds for part in parts)
    for name, value, (low, high), unit in (
        ("rate", rate, SCENE_RATES, "Hz"),
        ("duration", seconds, SCENE_SECONDS, "s"),
    ):
        if not low <= value <= high:
            raise OptionError(name, f"a {settled.mixing} takes {low} to {high} {unit}, not {value:g}")
    voices = [Source(source.name, _held(part)) for source, part in zip(sources, parts, strict=True)]
    stage = DRAWERS[settled.mixing](
        Choices(settled.seed, FEATURES[settled.mixing], settled.pins()), voices, rate, seconds, noise
    )
    recorders = make_recorders(settled, stage.channels, rate, seconds)
    needed = [source.sound.schedule.samples for source in stage.sources]
    notes = [note for each in zip(sources, parts, needed, strict=False) for note in changes(*each, "repeated")]
    recipe, lowered = within_full_scale(settled, stage.blocks(progress))
    return Rendering(
        blocks=partial(stage.blocks, gain=recipe.gain),
        recipe=recipe,
        rate=rate,
        shape=(len(stage.sources), stage.channels, stage.samples),
        recorders=recorders,
        turns=stage.turns,
        notes=notes + lowered,
        labels=_labels(stage, settled.mixing),
    )


def _held(speech: Recording) -> Recording:
    """A short file is decoded once, and not for each turn."""
    return speech.window(0, speech.samples) if speech.samples <= HELD else speech


def _labels(stage: Stage, mixing: str) -> dict[str, Any]:
    """The truth about a scene. As in the names of its files, sources and channels count from 1."""
    drawn = stage.drawn
    sources = [
        {
            "kind": source.kind,
            "walks": k in drawn["walkers"],
            "changes_seat": k in drawn.get("seat_changers", ()),
            "quiet": k == drawn.get("quiet_talker"),
        }
        for k, source in enumerate(stage.sources)
    ]
    tracks = [
        vars(track)
        | {"channels": [c + 1 for c in track.channels], "source": None if track.source is None else track.source + 1}
        for track in stage.tracks
    ]
    elsewhere = {*FEATURES[mixing], "walkers", "seat_changers", "quiet_talker"}
    return {
        "sources": sources,
        "tracks": tracks,
        "features": [feature.replace("_", "-") for feature in FEATURES[mixing] if drawn[feature]],
        "drawn": {name: value for name, value in drawn.items() if name not in elsewhere},
    }
