"""Who speaks when."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_SOURCES, over_limit
from bss_cli.options.stem_names import folded
from bss_cli.wording import counted


@dataclass(frozen=True)
class Turn:
    """A stretch of time in which one source is heard. Turns of different sources may overlap."""

    source: int  # an index, from 0
    start: float  # seconds
    stop: float


@dataclass(frozen=True)
class GivenTurns:
    """Turns from the user, on the stems' clock. Source k is called `names[k]`."""

    names: list[str]
    turns: list[Turn]
    warnings: list[str]

    @classmethod
    def of(cls, named: Iterable[tuple[str, float, float]], seconds: float) -> Self:
        """For a recording of this length. Names that differ only in case are one person."""
        spellings, inside, late = dict[str, str](), list[Turn](), list[tuple[float, str]]()
        for name, start, stop in named:
            if start >= seconds:
                late.append((start, name))
            else:
                spellings.setdefault(folded(name), name)
                inside.append(Turn(list(spellings).index(folded(name)), start, min(stop, seconds)))
        warnings = []
        if late:
            (start, name), end = min(late), f"the end of the recording at {seconds:.2f} s"
            if not inside:
                raise InputError(f"every turn starts after {end}; are the `turns` those of another recording?")
            warnings.append(
                f"left out {counted(len(late), 'turn')} past {end}, the first being {name}'s at {start:g} s"
            )
        if not inside:
            raise InputError("`turns` holds no turn")
        if len(spellings) > MAX_SOURCES:
            advice = "give all the turns of a person one name"
            raise InputError(over_limit(f"{len(spellings)} speakers in `turns`", MAX_SOURCES, advice))
        return cls(list(spellings.values()), inside, warnings)
