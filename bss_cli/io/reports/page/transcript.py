"""The transcript in a separation's page. It is data in a slot, so that it can be added without the recording."""

import json
import re
from collections.abc import Iterable

from bss_cli.core.transcription.lines import Line

SLOT = re.compile(rb'(?<=<script type="application/json" id="lines">)[^<]*')


def with_transcript(page: bytes, lines: Iterable[Line]) -> bytes | None:
    """None for a page that has no slot."""
    text = json.dumps(list(lines), separators=(",", ":")).replace("<", r"\u003c")
    filled, found = SLOT.subn(lambda _: text.encode(), page, count=1)
    return filled if found else None
