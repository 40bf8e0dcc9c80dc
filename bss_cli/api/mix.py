"""`bss_cli.mix`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.api.arrays import as_audio, as_rate
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.recorders import Recorder, track_blocks
from bss_cli.core.mixing.scene import compose
from bss_cli.core.mixing.sources import Source
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording, Recording
from bss_cli.core.signal.turns import Turn
from bss_cli.errors import OptionError
from bss_cli.options.declare import listed, refuse_unknown
from bss_cli.options.mix import MixOptions


@dataclass(frozen=True, eq=False)
class Mixture:
    """What `bss mix` writes, as float32 arrays."""

    mixture: Array = field(repr=False)  # (mics, samples)
    references: Array = field(repr=False)  # (sources, mics, samples)
    sources: Array = field(repr=False)  # (sources, samples): dry, with the gain and length used
    filters: Array | None = field(repr=False)  # (mics, sources, taps), but for a conversation or session
    background: Array | None = field(repr=False)  # (mics, samples): all the noise, with `noise` or in a scene
    turns: list[Turn] | None = field(repr=False)  # who spoke when, if the sources take turns
    tracks: list[tuple[Array, int]] | None = field(repr=False)  # `(samples,)` and rate, if each mic has a recorder
    rate: int
    recipe: dict[str, Any]  # the options with every draw and the gain: as keywords, they repeat the mixture
    notes: list[str]
    labels: dict[str, Any] | None = field(repr=False)  # of a conversation or session: its sources, tracks and draws


def mix(
    sources: ArrayLike | Sequence[ArrayLike],
    rate: int,
    *,
    filters: ArrayLike | None = None,
    source_rates: int | Sequence[int] | None = None,
    noise: ArrayLike | None = None,
    **options: Any,
) -> Mixture:
    """Mix `(sources, samples)`, or a list of signals of any lengths, with the options of `bss mix` as keywords.

    `rate` is the mixture's, and the sources' unless `source_rates` gives theirs. `filters` is
    `(mics, sources, taps)`, for `mixing="measured"`. `noise` is `(samples,)` at `rate`, and is made diffuse.
    """
    refuse_unknown(options, [*MixOptions.declared(), "filters", "source_rates", "noise"])
    checked = MixOptions(rate=as_rate(rate), **options)
    checked.check_filters(given=filters is not None)
    measured = None if filters is None else as_audio(filters, "filters", "mics", "sources", "taps")
    signals = _sources(sources, rate if source_rates is None else source_rates)
    recorded = None if noise is None else _source("noise", noise, rate)
    with using_threads(1):
        scene = compose(signals, checked, measured, recorded)
        count, mics, samples = scene.shape
        mixture, dry = np.empty((mics, samples), np.float32), np.empty((count, samples), np.float32)
        references = np.empty((count, mics, samples), np.float32)
        background = np.empty_like(mixture) if recorded or checked.simulated else None
        for block in scene.blocks():
            mixture[:, block.span], dry[:, block.span] = block.mixture, block.sources
            references[..., block.span] = block.images
            if background is not None:
                background[:, block.span] = block.background
        tracks = [_track(recorder, ArrayRecording(mixture, as_rate(rate))) for recorder in scene.recorders]
    recipe = {key: value for key, value in scene.recipe.given().items() if key != "rate"}
    return Mixture(
        mixture=mixture,
        references=references,
        sources=dry,
        filters=None if scene.filters is None else scene.filters.astype(np.float32),
        background=background,
        turns=scene.turns,
        tracks=tracks or None,
        rate=as_rate(rate),
        recipe=recipe,
        notes=scene.notes,
        labels=scene.labels,
    )


def _track(recorder: Recorder, mixture: Recording) -> tuple[Array, int]:
    track = recorder.track(mixture)
    return np.hstack([block[0] for block in track_blocks(track, mixture)], dtype=np.float32), track.rate


def _sources(sources: Any, rates: Any) -> list[Source]:
    if isinstance(sources, list | tuple) and sources and all(isinstance(row, np.ndarray) for row in sources):
        signals = list(sources)
    else:
        signals = list(as_audio(sources, "sources", "sources", "samples"))
    each = listed(rates) if np.ndim(rates) else [rates] * len(signals)
    if len(each) != len(signals):
        raise OptionError("source_rates", f"has {len(each)} rates for {len(signals)} sources")
    return [_source(f"source {k}", *pair) for k, pair in enumerate(zip(signals, each, strict=True), 1)]


def _source(name: str, signal: ArrayLike, rate: int) -> Source:
    return Source(name, ArrayRecording(as_audio(signal, name, "samples")[None], as_rate(rate)))
