"""What each stem is called: `source_N`, a name that the user gave, or the name of its track."""

import re
from collections.abc import Sequence
from pathlib import Path

from bss_cli.core.pipeline.separation import Summary
from bss_cli.options.stem_names import AFTER_TRACKS, NOT_A_FILE_NAME, RESERVED, folded


def name_stems(asked: Sequence[str] | None, summary: Summary, tracks: Sequence[Path]) -> tuple[list[str], list[str]]:
    """Each stem's name without its extension, and any warnings. `tracks` has the file of each input channel."""
    numbered = list(summary.names)
    if not asked:
        return numbered, []
    if asked == AFTER_TRACKS:
        if channels := _own_channels(summary):
            names = _channel_names(tracks)
            return [names[channel - 1] for channel in channels], []
        return numbered, [
            "the stems do not each belong to one track, so they keep their numbers; "
            "for a close mic per talker, try --method bleed"
        ]
    names = [*asked[: len(numbered)], *numbered[len(asked) :]]
    if len(asked) == len(numbered):
        return names, []
    odd = f"no stem is called {', '.join(asked[len(numbered) :])}"
    if len(asked) < len(numbered):
        odd = f"the rest stay {', '.join(numbered[len(asked) :])}"
    return names, [
        f"the number of names is {len(asked)} and that of stems is {len(numbered)}, so {odd}; "
        f"listen to check the names, or set the number with -n {len(asked)}"
    ]


def renamed(message: str, before: Sequence[str], after: Sequence[str]) -> str:
    """A message that speaks of `source_N`, with the names that those stems were given."""
    names = dict(zip(before, after, strict=False))
    return re.sub(r"\bsource_\d+\b", lambda match: names.get(match[0], match[0]), message)


def _own_channels(summary: Summary) -> list[int] | None:
    """The input channel of each stem, from 1, if each has one to itself."""
    if len(own := [channel for channel in dict.fromkeys(summary.channels) if channel]) == len(summary.channels):
        return own
    if summary.options["channel"] is None:  # the images of close mics, which have no reference mic
        return sorted(summary.options["channels"] or range(1, len(summary.channels) + 1))
    return None


def _channel_names(tracks: Sequence[Path]) -> list[str]:
    """Each channel after its file. Where that is reserved or not unique, the channel's number goes with it."""
    stems = [NOT_A_FILE_NAME.sub("_", track.stem) for track in tracks]
    keys = list(map(folded, stems))
    return [
        f"{stem} (channel {k})" if keys.count(folded(stem)) > 1 or RESERVED.fullmatch(stem) else stem
        for k, stem in enumerate(stems, 1)
    ]
