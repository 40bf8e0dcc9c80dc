"""Turns as text: RTTM for diarisation tools, and labels for Audacity. Source k is called `names[k]`."""

import re
from collections.abc import Iterable, Sequence

from bss_cli.core.signal.turns import Turn


def rttm_text(turns: Iterable[Turn], names: Sequence[str], recording: str) -> str:
    """A SPEAKER line per turn, in NIST's Rich Transcription Time Marked format."""
    return "".join(
        f"SPEAKER {rttm_field(recording)} 1 {turn.start:.3f} {round(turn.stop, 3) - round(turn.start, 3):.3f} "
        f"<NA> <NA> {rttm_field(names[turn.source])} <NA> <NA>\n"
        for turn in _by_start(turns)
    )


def audacity_text(turns: Iterable[Turn], names: Sequence[str]) -> str:
    """A line per turn, with tabs between its start, its end and its label."""
    labels = [re.sub(r"\s", " ", name) for name in names]  # a tab or a line break would end the label
    return "".join(f"{turn.start:.6f}\t{turn.stop:.6f}\t{labels[turn.source]}\n" for turn in _by_start(turns))


def _by_start(turns: Iterable[Turn]) -> list[Turn]:
    return sorted(turns, key=lambda turn: (turn.start, turn.source))


def rttm_field(name: str) -> str:
    """RTTM parts its fields by white space, and readers built on pandas take `"` for the start of a quotation."""
    return re.sub(r'[\s"]', "_", name)
