"""Gates: floors on every source, and no fall from a baseline. None passes for want of data."""

from collections.abc import Iterator
from dataclasses import replace

from bss_cli.core.scoring.results import LABELS, Evaluation, Failure, Item, Source
from bss_cli.errors import OptionError
from bss_cli.options.evaluate import TOLERANCE, GateOptions

BASELINE_SCORES = ("sdr", "sir", "sar")


def require_comparable(run: Evaluation, baseline: Evaluation) -> None:
    for setting in ("metric", "taps", "channel", "trim"):
        then, now = ("unset" if (v := getattr(each, setting)) is None else str(v).lower() for each in (baseline, run))
        if then != now:
            raise OptionError(
                "baseline",
                f"was scored with {setting} {then}, and this run has {now}; match it, or store a new baseline",
            )


def gated(run: Evaluation, options: GateOptions, baseline: Evaluation | None = None) -> Evaluation:
    """The run with its failures, or as it was if no gate is set."""
    minimums = options.minimums()
    if not minimums and baseline is None:
        return run
    needed = [*minimums, *(BASELINE_SCORES if baseline else ())]
    failures = [failure for item in run.items for failure in _item_failures(item, minimums, needed)]
    if baseline:
        require_comparable(run, baseline)
        failures += _falls(run, baseline, TOLERANCE if options.tolerance is None else options.tolerance)
    if not failures and run.mean.scores.sdr is None:
        failures.append(Failure(None, "there is nothing to score"))
    return replace(run, failures=tuple(failures))


def _item_failures(item: Item, minimums: dict[str, float], needed: list[str]) -> Iterator[Failure]:
    if item.error:
        yield Failure(item.name, item.error)
    for source in _sounding(item):
        if source.scores.sdr is None:
            score, bound = needed[0], minimums.get(needed[0])
            yield Failure(item.name, _lacks(source, score, bound), score, None, bound)
            continue
        for score, bound in minimums.items():
            if (value := source.scores[score]) is None:
                yield Failure(item.name, _lacks(source, score, bound), score, None, bound)
            elif value < bound:
                got, least = _told_apart(value, bound)
                message = f"{source.reference}: {LABELS[score]} is {got} dB, under the minimum of {least} dB"
                yield Failure(item.name, message, score, value, bound)


def _lacks(source: Source, score: str, bound: float | None) -> str:
    against = "the baseline" if bound is None else f"the minimum of {bound:g} dB"
    return f"{source.reference}: no {LABELS[score]} to hold against {against}, since {source.reason}"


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
            yield from _item_falls(item, before, tolerance)


def _mismatch(item: Item, before: Item) -> str | None:
    """Why the two means would not be over the same things."""
    now, then = _sounding(item), _sounding(before)
    existing = [score for score in BASELINE_SCORES if score != "sir" or len(then) > 1]
    if before.error or any(source.scores[score] is None for source in then for score in existing):
        return "the baseline lacks scores for it; store a new baseline"
    if len(now) != len(then):
        return f"has {len(now)} sounding references, but had {len(then)} in the baseline"
    for source, earlier in zip(now, then, strict=True):
        if source.channel and earlier.channel and source.channel != earlier.channel:
            return f"{source.reference} counts by channel {source.channel}, but by {earlier.channel} in the baseline"
    return None


def _item_falls(item: Item, before: Item, tolerance: float) -> Iterator[Failure]:
    now, then = item.mean.scores, before.mean.scores
    for score in BASELINE_SCORES:
        value, earlier = now[score], then[score]
        if value is not None and earlier is not None and value < (bound := earlier - tolerance):
            got, least = _told_apart(value, bound)
            basis = f"the baseline's {earlier:.2f} less {tolerance:g}"
            message = f"mean {LABELS[score]} is {got} dB, under the bound of {least} dB ({basis})"
            yield Failure(item.name, message, score, value, bound)


def _sounding(item: Item) -> list[Source]:
    return [source for source in item.sources if source.sounding]


def _told_apart(value: float, bound: float) -> tuple[str, str]:
    """Both to two decimals, or as many more as it takes for them to differ."""
    decimals = next((n for n in range(2, 16) if round(value, n) != round(bound, n)), 16)
    return f"{value:.{decimals}f}", f"{bound:.{decimals}f}"
