"""The names that a user may give to stems. They become file names, on any system."""

import re
import unicodedata
from typing import Any

from bss_cli.options.declare import listed, shown, text

AFTER_TRACKS = ("tracks",)
RESERVED = re.compile(
    r"noise|leftover|turns|mixture|source_\d+", re.IGNORECASE
)  # these mean something else in a result
NOT_A_FILE_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028\u2029]|^\.|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.I
)
MAX_NAME_BYTES = 200


def stem_names(value: Any) -> tuple[str, ...]:
    """Names from a list, or from text with commas between them. A name may hold spaces."""
    parts = value.split(",") if isinstance(value, str) else listed(value)
    names = tuple(re.sub(r"(?i)(\.wav|\.flac)+$", "", text(part).strip()) for part in parts)
    for name in names:
        if not name or NOT_A_FILE_NAME.search(name) or len(name.encode(errors="replace")) > MAX_NAME_BYTES:
            raise ValueError(f"{shown(name)} cannot be the name of a file")
        if RESERVED.fullmatch(name):
            raise ValueError(f"{shown(name)} is reserved; choose another name")
        if list(map(folded, names)).count(folded(name)) > 1:
            raise ValueError(f"{shown(name)} is given twice")
    return names


def speaker_name(label: str) -> str:
    """A speaker's label as the name of a stem. `source_N` is allowed, since a result's own turns use it."""
    name = NOT_A_FILE_NAME.sub("_", label.strip())
    if not name or len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise ValueError(f"{shown(label)} cannot be the name of a file")
    if RESERVED.fullmatch(name) and not name.lower().startswith("source_"):
        raise ValueError(f"{shown(name)} is reserved; label only the sources, each by a name of its own")
    return name


def folded(name: str) -> str:
    """The same for names that the file systems of macOS and Windows take for one, such as `A` and `a`."""
    return unicodedata.normalize("NFC", name).casefold()
