"""What a failed gate comes to, for a reader who cannot take in every failure."""

from collections.abc import Iterable
from math import inf

from bss_cli.core.scoring.results import LABELS, Evaluation, Failure
from bss_cli.wording import counted


def miss(failure: Failure) -> float | None:
    """How many dB the value is under its bound, where there are both."""
    return None if failure.value is None or failure.bound is None else failure.bound - failure.value


def gravest_first(failures: Iterable[Failure]) -> list[Failure]:
    """Those for want of data, then the rest by how far they miss."""
    return sorted(failures, key=lambda failure: miss(failure) or inf, reverse=True)


def summary(evaluation: Evaluation) -> str | None:
    """Only where several items failed. Those that the baseline has and the run lacks count as items."""
    failures = gravest_first(evaluation.failures or ())
    failed = {failure.item for failure in failures if failure.item is not None}
    if len(failed) < 2:
        return None
    text = f"{len(failed):,} of {counted(len(failed | {item.name for item in evaluation.items}), 'item')} failed"
    for failure in failures:
        if failure.score and (by := miss(failure)):
            return f"{text}; the widest miss is {failure.item}, by {by:.3g} dB of {LABELS[failure.score]}"
    return text
