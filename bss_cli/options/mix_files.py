"""The options of `mix` that name its files, and say how many mixtures are drawn from them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_cli.errors import OptionError
from bss_cli.options.declare import Options, number, option, shown, text
from bss_cli.options.limits import MAX_SOURCES
from bss_cli.options.mix import MixOptions
from bss_cli.options.scenes import TALKERS
from bss_cli.options.shapes import Range, number_or_range

RECIPE_FORMAT = 1
DRAWN_SOURCES = 2


def _file_name(value: Any) -> str:
    name = text(value)
    if re.search(r"[/\\\x00-\x1f]|^\.", name) or len(name.encode(errors="replace")) > 200:
        raise ValueError(f"{shown(name)} must be a file name: no slash, no leading dot, at most 200 bytes")
    return name


def _source_count(value: Any) -> int | Range:
    count = Range.of(number_or_range(1, MAX_SOURCES)(value))
    low, high = number(count.low, int), number(count.high, int)
    return int(low) if low == high else Range(low, high)


def _recipe_format(value: Any) -> int:
    if (version := int(number(value, int, low=1))) > RECIPE_FORMAT:
        raise ValueError(f"this bss reads recipes up to format {RECIPE_FORMAT}, not {version}; update it")
    return version


@dataclass(frozen=True)
class MixFileOptions(Options):
    inputs: tuple[Path, ...] = option((), "Audio files, or folders of them.", positional=True)
    filters: Path | None = option(
        None, "measured: impulse responses, one file per source, one channel per mic.", metavar="DIR"
    )
    noise: tuple[Path, ...] = option(
        (), "Add diffuse noise that sounds like this file. Of several, or a folder, one is drawn.", metavar="PATH"
    )
    count: int | None = option(None, "Draw this many mixtures from the inputs.", metavar="N", low=1, high=1_000_000)
    sources: int | Range | None = option(
        None,
        f"Sources in each drawn mixture, or a range such as 2..4. Default: {DRAWN_SOURCES}, or 1 to 8 in scenes.",
        short="-n",
        metavar="K",
        low=1,
        high=MAX_SOURCES,
        parse=_source_count,
    )
    name: str = option("mix", "Name of the mixture; drawn ones are NAME_0001 and on.", metavar="NAME", parse=_file_name)
    output: Path = option(Path("data"), "Folder to write to.", short="-o", metavar="DIR")
    overwrite: bool = option(False, "Replace earlier mixtures of the same name.")
    resume: bool = option(False, "Keep mixtures that are complete for the same recipe, and redo the rest.")
    jobs: int | None = option(
        None, "Processes for a data set. Default: all usable cores.", short="-j", metavar="N", low=1, high=4096
    )
    quiet: bool = option(False, "No progress or notes.", short="-q")
    format: int = option(RECIPE_FORMAT, "Version of a recipe.", flag=False, parse=_recipe_format)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.inputs:
            raise OptionError("inputs", "name the sources, as in: bss mix a.wav b.wav")
        if self.overwrite and self.resume:
            raise OptionError("resume", "does not go with --overwrite; give one of them")

    def source_counts(self, options: MixOptions) -> dict[int, float]:
        """The numbers of sources that a drawn mixture may have, each with its weight."""
        if self.sources is None and options.simulated:
            return {count: share for count, share in TALKERS.items() if count >= options.fewest_sources}
        counts = Range.of(self.sources or DRAWN_SOURCES)
        return dict.fromkeys(range(int(counts.low), int(counts.high) + 1), 1)
