"""`bss_cli.mix`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.api.arrays import as_audio, as_rate
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.scene import compose
from bss_cli.core.mixing.sources import Source
from bss_cli.core.runtime.threads import using_threads
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.errors import OptionError
from bss_cli.options.declare import listed, refuse_unknown
from bss_cli.options.mix import MixOptions


@dataclass(frozen=True, eq=False)
class Mixture:
    """What `bss mix` writes, as float32 arrays."""

    mixture: Array = field(repr=False)  # (mics, samples)
    references: Array = field(repr=False)  # (sources, mics, samples)
    sources: Array = field(repr=False)  # (sources, samples): dry, with the gain and length used
    filters: Array = field(repr=False)  # (mics, sources, taps)
    rate: int
    recipe: dict[str, Any]  # the options with every draw and the gain: as keywords, they repeat the mixture
    notes: list[str]


def mix(
    sources: ArrayLike | Sequence[ArrayLike],
    rate: int,
    *,
    filters: ArrayLike | None = None,
    source_rates: int | Sequence[int] | None = None,
    **options: Any,
) -> Mixture:
    """Mix `(sources, samples)`, or a list of signals of any lengths, with the options of `bss mix` as keywords.

    `rate` is the mixture's, and the sources' unless `source_rates` gives theirs. `filters` is
    `(mics, sources, taps)`, for `mixing="measured"`.
    """
    refuse_unknown(options, [*MixOptions.declared(), "filters", "source_rates"])
    checked = MixOptions(rate=as_rate(rate), **options)
    checked.check_filters(given=filters is not None)
    measured = None if filters is None else as_audio(filters, "filters", "mics", "sources", "taps")
    with using_threads(1):
        scene, notes = compose(_sources(sources, rate if source_rates is None else source_rates), checked, measured)
        (mics, count, _), samples = scene.filters.shape, scene.sources.recording.samples
        mixture, dry = np.empty((mics, samples), np.float32), np.empty((count, samples), np.float32)
        references = np.empty((count, mics, samples), np.float32)
        for block in scene.blocks():
            mixture[:, block.span], dry[:, block.span] = block.mixture, block.sources
            references[..., block.span] = block.images
    recipe = {key: value for key, value in scene.recipe.given().items() if key != "rate"}
    return Mixture(mixture, references, dry, scene.filters.astype(np.float32), as_rate(rate), recipe, notes)


def _sources(sources: Any, rates: Any) -> list[Source]:
    if isinstance(sources, list | tuple) and sources and all(isinstance(row, np.ndarray) for row in sources):
        signals = [as_audio(row, f"source {k}", "samples") for k, row in enumerate(sources, 1)]
    else:
        signals = list(as_audio(sources, "sources", "sources", "samples"))
    each = listed(rates) if np.ndim(rates) else [rates] * len(signals)
    if len(each) != len(signals):
        raise OptionError("source_rates", f"has {len(each)} rates for {len(signals)} sources")
    return [
        Source(f"source {k}", ArrayRecording(signal[None], as_rate(rate)))
        for k, (signal, rate) in enumerate(zip(signals, each, strict=True), 1)
    ]
