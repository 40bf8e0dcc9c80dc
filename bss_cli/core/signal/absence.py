"""A time in which a mic does not hear the room."""

from dataclasses import dataclass
from typing import Literal

MIN_ABSENCE = 0.25  # seconds

Cause = Literal["not recording", "silent", "noise"]


@dataclass(frozen=True)
class Absence:
    channel: int  # from 0
    start: float  # in seconds
    stop: float
    cause: Cause  # "noise" is the hiss, hum or crackle of a mic that has failed
