"""Who speaks when."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Turn:
    """A stretch of time in which one source is heard. Turns of different sources may overlap."""

    source: int  # an index, from 0
    start: float  # seconds
    stop: float
