"""Gates: a floor on every source, and no fall of any source from a baseline. None passes for want of data."""

from collections.abc import Iterator
from dataclasses import replace

from bss_cli.core.scoring.results import LABELS, Evaluation, Failure, Item, Source
from bss_cli.errors import OptionError
from bss_cli.options.evaluate import TOLERANCE, GateOptions

BASELINE_SCORES = ("sdr", "sir", "sar", "si_sdr")


def require_comparable(run: Evaluation, baseline: Evaluation) -> None:
    for setting in ("metric", "taps", "channel", "trim"):
        then, now = _shown(getattr(baseline, setting)), _shown(getattr(run, setting))
        if then != now:
            raise OptionError(
                "baseline",
                f"was scored with {setting} {then}, and this run has {now}; match it, or store a new baseline",
            )


def _shown(value: object) -> str:
    return "unset" if value is None else str(value).lower()


def gated(run: Evaluation, options: GateOptions, baseline: Evaluation | None = None) -> Evaluation:
    """The run with its failures, or as it was if no gate is set."""
    minimums = options.minimums()
    if not minimums and baseline is None:
        return run
    needed = [*minimums, *(BASELINE_SCORES if baseline else ())]
    failures = [failure for item in run.items for failure in _item_failures(item, minimums, needed)]
    rules = [f"every source's {LABELS[score]} is at least {bound:g} dB" for score, bound in minimums.items()]
    if baseline:
        require_comparable(run, baseline)
        tolerance = TOLERANCE if options.tolerance is None else options.tolerance
        failures += _falls(run, baseline, tolerance)
        rules.append(f"no source's SDR, SIR, SAR or SI-SDR is more than {tolerance:g} dB under the baseline's")
    if not failures and run.mean.scores.sdr is None:
        failures.append(Failure(None, "there is nothing to score"))
    return replace(run, failures=tuple(failures), rules=tuple(rules), baseline=baseline)


def _item_failures(item: Item, minimums: dict[str, float], needed: list[str]) -> Iterator[Failure]:
    if item.error:
        yield Failure(item.name, item.error)
    if item.missing:
        yield Failure(item.name, f"no estimate covers {', '.join(item.missing)}")
    for source in _sounding(item):
        if source.scores.sdr is None:
            score, bound = needed[0], minimums.get(needed[0])
            yield Failure(item.name, _lacks(source, score, bound), score, None, bound)
            continue
        for score, bound in minimums.items():
            if (value := source.scores[score]) is None:
                yield Failure(item.name, _lacks(source, score, bound), score, None, bound)
            elif value < bound:
                yield Failure(item.name, _under(source, score, value, "minimum", bound), score, value, bound)


def _falls(run: Evaluation, baseline: Evaluation, tolerance: float) -> Iterator[Failure]:
    items = {item.name: item for item in run.items}
    if baseline.mean.scores.sdr is None:
        yield Failure(None, "the baseline has no scores; store a new one")
    for before in baseline.items:
        if (item := items.get(before.name)) is None:
            yield Failure(before.name, "is in the baseline, but not in this run")
        elif item.error:
            continue  # It has failed already.
        elif cause := _mismatch(item, before):
            yield Failure(item.name, cause)
        else:
            for source, earlier in _with_earlier(item, before):
                yield from _source_falls(item, source, earlier, tolerance)


def _mismatch(item: Item, before: Item) -> str | None:
    """Why the item's scores cannot be held against the baseline's."""
    now, then = _sounding(item), _sounding(before)
    existing = [score for score in BASELINE_SCORES if score != "sir" or len(then) > 1]
    if before.error or any(source.scores[score] is None for source in then for score in existing):
        return "the baseline lacks scores for it; store a new baseline"
    names, earlier_names = (sorted(source.name for source in side) for side in (now, then))
    if names != earlier_names:
        return f"has scores for {', '.join(names) or 'nothing'}, but for {', '.join(earlier_names)} in the baseline"
    for source, earlier in _with_earlier(item, before):
        if source.channel and earlier.channel and source.channel != earlier.channel:
            return f"{source.reference} counts by channel {source.channel}, but by {earlier.channel} in the baseline"
    return None


def _with_earlier(item: Item, before: Item) -> Iterator[tuple[Source, Source]]:
    now, then = (sorted(_sounding(each), key=lambda source: source.name) for each in (item, before))
    return zip(now, then, strict=True)


def _source_falls(item: Item, source: Source, earlier: Source, tolerance: float) -> Iterator[Failure]:
    for score in BASELINE_SCORES:
        value, was = source.scores[score], earlier.scores[score]
        if value is not None and was is not None and value < (bound := was - tolerance):
            message = f"{_under(source, score, value, 'bound', bound)} (the baseline's {was:.2f} less {tolerance:g})"
            yield Failure(item.name, message, score, value, bound)


def _pair(source: Source) -> str:
    if source.estimate == source.reference:
        return source.estimate
    return f"{source.estimate}, the estimate of {source.reference}"


def _under(source: Source, score: str, value: float, kind: str, bound: float) -> str:
    got, least = _told_apart(value, bound)
    return f"{_pair(source)}: {LABELS[score]} is {got} dB, under the {kind} of {least} dB"


def _lacks(source: Source, score: str, bound: float | None) -> str:
    against = "the baseline" if bound is None else f"the minimum of {bound:g} dB"
    return f"{_pair(source)}: no {LABELS[score]} to hold against {against}, since {source.reason}"


def _sounding(item: Item) -> list[Source]:
    return [source for source in item.sources if source.sounding]


def _told_apart(value: float, bound: float) -> tuple[str, str]:
    """Both to two decimals, or as many more as it takes for them to differ."""
    decimals = next((n for n in range(2, 16) if round(value, n) != round(bound, n)), 16)
    return f"{value:.{decimals}f}", f"{bound:.{decimals}f}"
