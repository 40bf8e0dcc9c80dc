"""Reading the turns that a user gives, as RTTM or as Audacity labels."""

from pathlib import Path
from typing import NamedTuple

from bss_cli.errors import InputError
from bss_cli.io.layout import LABELS, RTTM, is_folder
from bss_cli.io.turns import rttm_field
from bss_cli.options.declare import seconds, shown
from bss_cli.options.stem_names import speaker_name

OTHER_RTTM_TYPES = {"SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER"}
OTHER_RTTM_TYPES |= {"EDIT", "IP", "SU", "CB", "A/P"}


class Label(NamedTuple):
    recording: str | None  # Audacity labels do not say
    name: str
    start: float
    stop: float


class TurnsFile(NamedTuple):
    extension: str  # the usual one for its format
    content: bytes
    turns: list[tuple[str, float, float]]


def turns_for(path: Path, name: Path) -> TurnsFile:
    """The turns of the recording `name`, from a file, or from a folder of such files or of earlier results."""
    if is_folder(path):
        places = [path / f"{name}.rttm", path / f"{name}.txt", path / name / LABELS, path / name / RTTM]
        if not (found := next((place for place in places if place.exists()), None)):
            raise InputError(f"found no turns in {path}; they should be in {name}.rttm, {name}.txt or {name / LABELS}")
        path = found
    labels = read_labels(path)
    for wanted in (rttm_field(name.as_posix()), rttm_field(name.name), None):
        if turns := [label[1:] for label in labels if label.recording == wanted]:
            return TurnsFile(".rttm" if wanted else ".txt", path.read_bytes(), turns)
    others = list(dict.fromkeys(str(label.recording) for label in labels))
    raise InputError(
        f"{path} has turns for {', '.join(others[:3])}{' and others' * (len(others) > 3)}, but none for "
        f"{rttm_field(name.name)}; the second field of each line must be the recording's name"
    )


def read_labels(path: Path) -> list[Label]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it again as UTF-8") from error
    labels = list[Label]()
    for number, line in enumerate(lines, 1):
        try:
            labels += filter(None, [_label(line)])
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    if not labels:
        raise InputError(f"{path}: holds no turn")
    return labels


def _label(line: str) -> Label | None:
    """None for a line with no turn: a comment, a label's range of frequencies, or another type of RTTM line."""
    fields = line.split()
    if not fields or fields[0].startswith((";", "#", "\\")) or fields[0] in OTHER_RTTM_TYPES:
        return None
    if fields[0].upper() == "SPEAKER":
        if not 8 <= len(fields) <= 10 or fields[7] == "<NA>":
            raise ValueError("a line of RTTM has ten fields, with the speaker in the eighth and no space in a name")
        start = _time(fields[3])
        label = Label(fields[1], speaker_name(fields[7]), start, start + _time(fields[4]))
    elif len(fields) < 3:
        raise ValueError(f"a label has a start, an end and a name, with tabs between them; this is {shown(line)}")
    else:
        start, stop = map(_time, fields[:2])
        label = Label(None, speaker_name(" ".join(fields[2:])), start, stop)
    if label.stop < label.start or (label.stop == label.start and not label.recording):
        raise ValueError("the turn must end after it starts; in Audacity, select the speech before adding the label")
    return label


def _time(text: str) -> float:
    """With a decimal point, or with a comma as in much of the world."""
    return seconds(text.replace(",", "."))
