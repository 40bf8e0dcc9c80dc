"""`bss_cli.separate`: `bss separate`, on arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bss_cli.api.arrays import as_audio, as_rate
from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.alignment import Alignment
from bss_cli.core.pipeline.align.inputs import Input
from bss_cli.core.pipeline.run import align_inputs, fit_separation
from bss_cli.core.pipeline.survey.known import Known
from bss_cli.core.runtime.threads import usable_cores, using_threads
from bss_cli.core.signal.recording import ArrayRecording, Recording, require_finite
from bss_cli.core.signal.section import section
from bss_cli.core.signal.turns import GivenTurns, Turn
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_CHANNELS, over_limit
from bss_cli.options.separate import make_request
from bss_cli.options.separate_files import FileOptions


@dataclass(frozen=True, eq=False)
class Separated:
    """The stems, and what `report.json` says of them. Lists with a value per source are in the order of the stems."""

    stems: Array = field(repr=False)  # float32 (sources, samples), or (sources, mics, samples) for images
    rate: int
    method: str
    reason: str | None  # why `auto` chose the method
    options: dict[str, Any]
    iterations: int
    converged: bool
    cost: list[float] = field(repr=False)
    channels: list[int | None]  # the mic that each stem stands for, from 1; None for images and dry stems
    names: list[str]  # `source_N`, or the names in `turns`
    count_probability: float | None  # that a room holds just so many sources
    notes: list[str]
    warnings: list[str]  # why the stems may not be separated; empty for a good result
    turns: list[Turn] | None = field(repr=False)  # who spoke when, from `full-rank` and `bleed`
    roles: list[dict[str, Any]]  # per track: its `channels`, its `role`, that role's `probability`, and `absent` times
    outputs: list[Array] = field(repr=False)  # each stem as its file would be: (channels, samples), so a pair is whole
    leftover: Array | None = field(repr=False)  # (samples,): any sound that is in no stem
    alignment: list[Alignment] | None = None  # how each track lies against the first, if tracks were aligned
    noise: Array | None = field(default=None, repr=False)  # a room's background, shaped like one stem
    unmixing: Array | None = field(default=None, repr=False)  # (sources, mics), from the matrix methods
    angles: Array | None = None  # (sources,) in degrees, from `panned`


def separate(
    mixture: ArrayLike | Sequence[tuple[ArrayLike, int]],
    rate: int | None = None,
    *,
    sources: int | None = None,
    method: str | None = None,
    turns: Iterable[tuple[str, float, float] | Turn] | None = None,
    stems: Literal["mic", "images", "dry"] | None = None,
    channel: int | None = None,
    channels: Sequence[int | Sequence[int]] | str | None = None,
    roles: Sequence[str] | str | None = None,
    noise: bool | None = None,
    dereverb: bool | None = None,
    speech_model: bool | None = None,
    sync: bool | None = None,
    start: float | str | None = None,
    duration: float | str | None = None,
    filters: ArrayLike | None = None,
    true_sources: ArrayLike | None = None,
    train_on: Iterable[ArrayLike] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    **method_options: Any,
) -> Separated:
    """Separate a `(channels, samples)` mixture, or with no `rate`, a list of `(audio, rate)` tracks.

    An option left at None has the command line's default.
    `turns` says who speaks when, as `(name, start, stop)` in seconds or as a result's `turns`.
    `filters` is `(mics, sources, taps)`, `true_sources` is `(sources, samples)`, and `train_on` holds 1-D clips of
    clean speech; all are at `rate`. `jobs` is the number of threads. Raises `InputError` or `UsageError`.
    """
    placing = FileOptions.pick({"jobs": jobs, "start": start, "duration": duration, "sync": sync is None or sync})
    beside = {"filters": filters, "true_sources": true_sources, "train_on": train_on}
    values: dict[str, Any] = {"sources": sources, "method": method, "stems": stems, "channel": channel, "seed": seed}
    values |= {"channels": channels, "roles": roles, "noise": noise, "dereverb": dereverb, "speech_model": speech_model}
    request = make_request(None, values | method_options, [name for name in beside if beside[name] is not None])
    inputs = _tracks(mixture) if rate is None else [_input(mixture, rate, "mixture", "channels", "samples")]
    rate = max(each.recording.rate for each in inputs)
    known = None if filters is None else _known(filters, true_sources, () if train_on is None else train_on, rate)
    if known and known.true_sources:
        known = replace(known, true_sources=section(known.true_sources, placing.start, placing.duration))
    with using_threads(min(placing.jobs or usable_cores(), usable_cores())):
        timeline = align_inputs(inputs, placing)
        given = None if turns is None else GivenTurns.of(_named(turns), timeline.recording.seconds)
        separation = fit_separation(timeline, request, known, turns=given)
        audio = np.concatenate(list(separation.blocks()), axis=-1)[separation.order()]
        summary = dict(vars(separation.summary()))
    summary |= {name: np.array(values) for name, values in summary.pop("findings").items()}
    summary["outputs"] = [
        audio[k, : separation.widths[n]] for k, n in enumerate(separation.order()[: separation.sources])
    ]
    if left := summary["leftover"]:
        summary["leftover"] = left.read(0, left.samples)[0].astype(np.float32)
    audio = audio if request.options.stems == "images" else audio[:, 0]
    background = audio[-1] if separation.stems > separation.sources else None
    summary |= {"notes": [*timeline.notes, *summary["notes"]], "alignment": list(timeline.alignments) or None}
    return Separated(audio[: separation.sources], rate, **summary, noise=background)


def _input(audio: Any, rate: object, name: str, *axes: str) -> Input:
    return Input(ArrayRecording(np.atleast_2d(as_audio(audio, name, *axes)), as_rate(rate)), name)


def _tracks(tracks: object) -> list[Input]:
    pairs = tracks if isinstance(tracks, list | tuple) else []
    if not pairs or not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise InputError("give the mixture's rate, or else a list of (audio, rate) tracks")
    if len(pairs) > MAX_CHANNELS:
        raise InputError(over_limit(f"{len(pairs)} tracks", f"{MAX_CHANNELS} channels"))
    inputs = []
    for number, (audio, rate) in enumerate(pairs, 1):
        is_mono = not (hasattr(audio, "__len__") and len(audio) and np.ndim(audio[0]))
        inputs.append(_input(audio, rate, f"track {number}", *(["samples"] if is_mono else ["channels", "samples"])))
    return inputs


def _named(turns: Iterable[tuple[str, float, float] | Turn]) -> list[tuple[str, float, float]]:
    """A result's turns go by source, so that its stems keep their order."""
    try:
        turns = sorted(turns, key=lambda turn: turn.source if isinstance(turn, Turn) else 0)
        triples = [(f"source_{t.source + 1}", t.start, t.stop) if isinstance(t, Turn) else t for t in turns]
        named = [(str(name), float(start), float(stop)) for name, start, stop in triples]
    except (TypeError, ValueError) as error:
        raise InputError("turns takes (name, start, stop) triples in seconds, or the turns of a result") from error
    if odd := next((turn for turn in named if not 0 <= turn[1] < turn[2]), None):
        raise InputError(f"the turn {odd} must start at 0 s or later, and end after it starts")
    return named


def _known(filters: ArrayLike, true_sources: ArrayLike | None, train_on: Iterable[ArrayLike], rate: int) -> Known:
    responses = as_audio(filters, "filters", "mics", "sources", "taps").astype(float)
    true = None if true_sources is None else as_audio(true_sources, "true_sources", "sources", "samples")
    return Known(responses, None if true is None else ArrayRecording(true, rate), _clips(train_on, rate))


def _clips(train_on: Iterable[ArrayLike], rate: int) -> list[Recording]:
    clips: list[Recording] = []
    for number, clip in enumerate(train_on, 1):
        if np.isscalar(clip):
            raise InputError("train_on takes a list of clips, each an array of samples")
        speech = as_audio(clip, f"train_on clip {number}", "samples")[None]
        require_finite(speech, 0, rate, f"train_on clip {number}")
        clips.append(ArrayRecording(speech, rate))
    return clips
