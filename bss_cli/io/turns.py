"""Turns as text: RTTM for diarisation tools, and labels for Audacity. Source k is called `names[k]`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bss_cli.core.signal.turns import Turn
from bss_cli.errors import InputError
from bss_cli.options.declare import seconds

MISSING = ("NA", "NaN", "NULL", "None", "nan", "null", "-NaN", "-nan", "#NA")  # no value, to readers built on pandas


def rttm_text(turns: Iterable[Turn], names: Sequence[str], recording: str) -> str:
    """A SPEAKER line per turn, in NIST's Rich Transcription Time Marked format."""
    speakers = rttm_speakers(names)
    return "".join(
        f"SPEAKER {rttm_field(recording)} 1 {turn.start:.3f} {round(turn.stop, 3) - round(turn.start, 3):.3f} "
        f"<NA> <NA> {speakers[turn.source]} <NA> <NA>\n"
        for turn in _by_start(turns)
    )


def audacity_text(turns: Iterable[Turn], names: Sequence[str]) -> str:
    """A line per turn, with tabs between its start, its end and its label."""
    labels = [re.sub(r"[\t\n\r]", " ", name) for name in names]  # a tab or a line break would end the label
    return "".join(f"{turn.start:.6f}\t{turn.stop:.6f}\t{labels[turn.source]}\n" for turn in _by_start(turns))


def read_turns(path: Path, names: Sequence[str]) -> list[Turn]:
    """The turns in a result's own RTTM."""
    sources, turns = {speaker: k for k, speaker in enumerate(rttm_speakers(names))}, []
    try:
        for line in path.read_text("utf-8-sig", "replace").splitlines():
            match line.split():
                case ["SPEAKER", _, _, start, duration, _, _, speaker, *_]:
                    if speaker not in sources:
                        raise ValueError(f"no stem is called {speaker}")
                    turns.append(Turn(sources[speaker], seconds(start), seconds(start) + seconds(duration)))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}); to correct turns, give them to --turns") from error
    return turns


def _by_start(turns: Iterable[Turn]) -> list[Turn]:
    return sorted(turns, key=lambda turn: (turn.start, turn.source))


def rttm_speakers(names: Sequence[str]) -> list[str]:
    """Each name as a field that no other has. A name that needs no change keeps its form, and others get a number."""
    taken, speakers = set(names), []
    for name in names:
        speaker = field = rttm_field(name)
        number = 1
        while field != name and speaker in taken:
            speaker = f"{field}_{(number := number + 1)}"
        taken.add(speaker)
        speakers.append(speaker)
    return speakers


def rttm_field(name: str) -> str:
    """RTTM parts its fields by white space, and readers built on pandas take `"` for the start of a quotation."""
    return f"{name}_" if name in MISSING else re.sub(r'[\s"]', "_", name)


def same_turns(rttm: str, labels: str) -> bool:
    """Whether the two texts list the same turns in the same order, to within their rounding."""
    try:
        pairs = zip(map(str.split, rttm.splitlines()), (line.split("\t") for line in labels.splitlines()), strict=True)
        return all(
            rttm_field(speaker) == rttm_field(name)
            and abs(float(onset) - float(start)) + abs(float(onset) + float(duration) - float(stop)) < 0.002
            for (_, _, _, onset, duration, _, _, speaker, _, _), (start, stop, name) in pairs
        )
    except ValueError:
        return False
