"""`bss_cli.evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.api.arrays import as_audio, as_rate
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.threads import usable_cores, using_threads
from bss_cli.core.scoring.compare import compare
from bss_cli.core.scoring.gates import gated
from bss_cli.core.scoring.intelligibility import require_speech
from bss_cli.core.scoring.results import LABELS, Evaluation, Means, Source
from bss_cli.core.scoring.tracks import Track
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.errors import InputError, OptionError
from bss_cli.io.reports.as_text import item_table
from bss_cli.options.declare import refuse_unknown
from bss_cli.options.evaluate import CompareOptions, GateOptions

Signals = ArrayLike | Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class Evaluated:
    """A score for each of `sources`, which are in the references' order. One that does not exist is NaN."""

    sdr: Array
    isr: Array
    sir: Array
    sar: Array
    si_sdr: Array
    stoi: Array
    estoi: Array
    pairing: Array  # for each source, the index of its estimate
    sources: tuple[Source, ...]
    missing: tuple[str, ...]  # the named references that no estimate covers
    mean: Means
    failures: tuple[str, ...]  # of the gates that were set
    evaluation: Evaluation = field(repr=False)

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        return item_table(self.evaluation.items[0])


def evaluate(
    references: Signals,
    estimates: Signals,
    *,
    mixture: ArrayLike | None = None,
    baseline: Evaluated | None = None,
    rate: int | None = None,
    **options: Any,
) -> Evaluated:
    """Score estimates against references, as `bss evaluate` does.

    Each side is `(sources, samples)`, `(sources, channels, samples)`, one signal, or a mapping from names to
    `(samples,)` or `(channels, samples)`; names that match decide the pairs. A `mixture` adds the improvement
    on it. The options are the command's: `metric`, `taps`, `channel`, `trim`, `stoi`, and the gates `min_sdr`,
    `min_sir`, `min_sar`, `min_si_sdr` and `tolerance`, whose `baseline` is an earlier result. A failed gate sets
    `failures`; it does not raise. `stoi` and the metric `framewise` need the sample `rate`.
    """
    refuse_unknown(options, [*CompareOptions.declared(), *GateOptions.declared(), "mixture", "baseline", "rate"])
    settings, gates = CompareOptions.pick(options), GateOptions.pick(options)
    gates.check_baseline(baseline)
    if not isinstance(baseline, Evaluated | None):
        raise OptionError("baseline", "must be an earlier result of evaluate")
    if settings.stoi:
        require_speech()
    if rate is None and (settings.stoi or settings.metric == "framewise"):
        raise OptionError("rate", "is missing; STOI and the metric framewise depend on the sample rate")
    rate = 0 if rate is None else as_rate(rate)
    true, found = _tracks(references, "references", rate), _tracks(estimates, "estimates", rate)
    untouched = None if mixture is None else _track(mixture, "mixture", "mixture", rate)
    with using_threads(usable_cores()):
        item = compare("", true, found, untouched, settings)
    run = Evaluation(item.metric, item.taps, settings.channel, settings.trim, (item,))
    run = gated(run, gates, baseline.evaluation if baseline else None)
    labels = [track.label for track in found]
    return Evaluated(
        **{score: np.array([source.scores[score] for source in item.sources], float) for score in LABELS},
        pairing=np.array([labels.index(source.estimate) for source in item.sources]),
        sources=item.sources,
        missing=item.missing,
        mean=item.mean,
        failures=tuple(map(str, run.failures or ())),
        evaluation=run,
    )


def _tracks(signals: Signals, side: str, rate: int) -> list[Track]:
    if isinstance(signals, Mapping):
        if not signals:
            raise InputError(f"{side} holds no sources")
        return [_track(signal, str(name), f"{side}[{name!r}]", rate) for name, signal in signals.items()]
    axes = {1: ("samples",), 3: ("sources", "channels", "samples")}.get(_axes(signals), ("sources", "samples"))
    array = np.atleast_2d(as_audio(signals, side, *axes))
    return [_track(signal, f"{side}[{k}]", f"{side}[{k}]", rate) for k, signal in enumerate(array)]


def _track(signal: ArrayLike, label: str, origin: str, rate: int) -> Track:
    axes = ("samples",) if _axes(signal) == 1 else ("channels", "samples")
    audio = np.atleast_2d(as_audio(signal, origin, *axes))
    if not np.isfinite(audio).all():
        raise InputError(f"{origin} has NaN or infinity at sample {np.isfinite(audio).all(0).argmin()}")
    return Track(ArrayRecording(audio, rate), label, origin, label)


def _axes(value: ArrayLike) -> int:
    try:
        return np.ndim(value)
    except ValueError:  # ragged, which `as_audio` will say
        return 2
