"""Warnings that a room's count may be wrong. Each names the stems, a time to listen at, and what would settle it."""

from collections.abc import Iterator, Sequence

from bss_cli.core.models.diarisation.activity import Count
from bss_cli.wording import clock, counted

SURE = 0.75  # a count that is less probable than this is in doubt
ALONE = 0.5  # the same for a lone talker, who is no cause for alarm
DISPUTED = 0.1  # the same for a count that the user gave


def in_doubt(count: Count, stems: int, *, given: bool) -> bool:
    if given:
        return count.likeliest != stems and count.probability < DISPUTED
    return count.probability < (ALONE if stems == 1 else SURE)


def on_count(count: Count, names: Sequence[str], given_by: str | None) -> Iterator[str]:
    """`names` are those of the model's stems. `given_by` is the option that set their number, if any did."""
    if not in_doubt(count, len(names), given=bool(given_by)):
        return
    fewer, more, stems = count.fewer, count.more, len(names)
    if fewer and fewer.probability > more.probability:
        assert fewer.stem is not None
        word, other = "fewer", stems - 1
        if fewer.other is None:
            doubt = f"{names[fewer.stem]} may hold only noise or echo; listen to it at {clock(fewer.seconds)}"
        else:
            pair = f"{names[fewer.other]} and {names[fewer.stem]}"
            doubt = f"{pair} may be one person; listen to {names[fewer.stem]} at {clock(fewer.seconds)}"
    else:
        word, other = "more", stems + 1
        holder = "a source may have no stem" if more.stem is None else f"{names[more.stem]} may hold two sources"
        doubt = f"{holder}; listen at {clock(more.seconds)}"
    if given_by:
        doubt = f"the recording seems to hold {word} than {counted(stems, 'source')}: {doubt}"
        other = count.likeliest
    if given_by == "turns":
        yield f"{doubt}, and if so, mend the `turns`"
    else:
        yield f"{doubt}, and if so, run again with `sources={other}`, or name who speaks there with `turns`"
