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
    own = summary.roles if summary.method == "bleed" else []
    if len(used := [track for track in own if track["role"] != "unused"]) == len(numbered):
        own = used
    if asked == AFTER_TRACKS:
        channels = [track["channels"][0] for track in own] or [k for k in dict.fromkeys(summary.channels) if k]
        if len(channels) >= len(numbered):
            return _track_names(channels[: len(numbered)], tracks), []
        return numbered, ["the stems do not each belong to one track, so they keep their numbers; give --names A,B"]
    for named in ("close", "feed", "room"), ("close", "feed"), ("close",):  # the other tracks' stems need no names
        places = [k for k, track in enumerate(own) if track["role"] in named]
        if len(places) == len(asked):
            return [asked[places.index(k)] if k in places else name for k, name in enumerate(numbered)], []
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


def _track_names(channels: Sequence[int], tracks: Sequence[Path]) -> list[str]:
    """Each channel after its file. Where that is reserved or not unique, the channel's number goes with it."""
    stems = [NOT_A_FILE_NAME.sub("_", tracks[k - 1].stem) for k in channels]
    keys = list(map(folded, stems))
    return [
        f"{stem} (channel {k})" if keys.count(folded(stem)) > 1 or RESERVED.fullmatch(stem) else stem
        for k, stem in zip(channels, stems, strict=True)
    ]
