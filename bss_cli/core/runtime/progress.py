"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float], None]  # takes the share of the work that is done, from 0 to 1


def no_progress(done: float) -> None:
    """The progress of a caller that shows none."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a stage that takes `progress` from `start` to `stop`."""
    return lambda done: progress(start + (stop - start) * done)
