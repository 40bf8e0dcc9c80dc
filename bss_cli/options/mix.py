"""The options of `mix`: those that decide the audio, and those that name its files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from bss_cli.errors import OptionError, UsageError
from bss_cli.options.declare import Options, number, option, shown, text
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, MAX_ROOM_SOURCES, MAX_SOURCES, over_limit
from bss_cli.options.shapes import Range, Table, number_or_range, one_per, size, table

RECIPE_FORMAT = 1
MAX_SECONDS = 7 * 24 * 3600
DRAWN_SOURCES = 2
TAPS = 11
RT60 = 0.3
ROOM = (6.0, 5.0, 3.0)
SPACING = 0.1
GAPS = Range(-0.5, 1.0)
NOISE_SNR = 10.0

# What each kind of mixing takes.
KINDS = {
    "matrix": ("matrix",),
    "panned": ("angles",),
    "fir": ("taps",),
    "measured": (),
    "room": ("rt60", "room", "spacing", "distance", "close_mics", "source_positions", "mic_positions", "sway"),
}
RECORDERS = ("offsets", "drifts", "mic_rates")
RIVALS = (
    ("spacing", "mic_positions"),
    ("spacing", "close_mics"),
    ("close_mics", "mic_positions"),
    ("distance", "source_positions"),
)


@dataclass(frozen=True)
class MixOptions(Options):
    mixing: str = option("matrix", "How the sources reach the mics.", choices=tuple(KINDS))
    mics: int | None = option(
        None, "Number of mics. Default: one per source, or 2 if panned.", metavar="M", low=1, high=MAX_CHANNELS
    )
    matrix: Table | None = option(
        None, "matrix: one row per mic, as in '1,0.5;0.3,1'. Default: drawn.", metavar="ROWS", parse=table(-1e6, 1e6)
    )
    angles: tuple[float, ...] | Range | None = option(
        None,
        "panned: degrees per source; 0 is left, 90 right, under 0 opposite phase. Default: drawn.",
        metavar="DEG,...",
        parse=one_per("source", -90, 180),
    )
    taps: int | None = option(
        None, f"fir: length of the random filters. Default: {TAPS}.", metavar="N", low=1, high=65_536
    )
    rt60: float | Range | None = option(
        None, f"room: reverberation time; 0 is anechoic. Default: {RT60}.", metavar="S", parse=number_or_range(0, 3)
    )
    room: tuple[float | Range, ...] | None = option(
        None, "room: length, width and height in metres. Default: 6,5,3.", metavar="L,W,H", parse=size(2, 100)
    )
    spacing: float | Range | None = option(
        None,
        f"room: metres between neighbouring mics, which stand in a ring. Default: {SPACING}.",
        metavar="M",
        parse=number_or_range(0.005, 10),
    )
    distance: float | Range | None = option(
        None,
        "room: metres from the middle of the mics to each source. Default: 1..1.5, or what fits.",
        metavar="M",
        parse=number_or_range(0.1, 50),
    )
    close_mics: bool = option(False, "room: put mic k 25 cm from source k, as in a podcast.")
    source_positions: Table | None = option(
        None, "room: metres from a corner, as in '2,1,1.5;4,3,1.5'.", metavar="ROWS", parse=table(0, 100, width=3)
    )
    mic_positions: Table | None = option(None, "room: the same for mics.", metavar="ROWS", parse=table(0, 100, width=3))
    levels: tuple[float, ...] | Range | None = option(
        None,
        "Level of each source, as in 0,-6. Default: equal power.",
        metavar="DB,...",
        parse=one_per("source", -120, 120),
    )
    starts: tuple[float, ...] | Range | None = option(
        None, "Seconds to skip at the start of each source.", metavar="S,...", parse=one_per("source", 0, MAX_SECONDS)
    )
    snr: float | Range | None = option(
        None, "Add white sensor noise this far under the mixture.", metavar="DB", parse=number_or_range(-60, 200)
    )
    noise_snr: float | Range | None = option(
        None,
        f"How far the --noise lies under the sources. Default: {NOISE_SNR:g}.",
        metavar="DB",
        parse=number_or_range(-60, 200),
    )
    turns: float | Range | None = option(
        None,
        "Let the sources take turns of this length, as in 2..8, and write who spoke when.",
        metavar="S",
        parse=number_or_range(0.2, 120),
    )
    gaps: float | Range | None = option(
        None,
        f"turns: seconds from the end of a turn to the next; under 0, they overlap. Default: {GAPS}.",
        metavar="S",
        parse=number_or_range(-60, 3600),
    )
    shares: tuple[float, ...] | Range | None = option(
        None,
        "turns: how much each source talks, as in 3,1,1. Default: equal shares.",
        metavar="X,...",
        parse=one_per("source", 1e-4, 1e4),
    )
    sway: float | Range | None = option(
        None,
        "turns, room: metres that a talker strays from their seat between turns, as in 0.02.",
        metavar="M",
        parse=number_or_range(0, 1),
    )
    offsets: tuple[float, ...] | Range | None = option(
        None,
        "Give each mic a recorder and a file of its own, which starts this many seconds late.",
        metavar="S,...",
        parse=one_per("mic", 0, MAX_SECONDS),
    )
    drifts: tuple[float, ...] | Range | None = option(
        None,
        "Give each mic a recorder whose clock runs fast by this many parts per million.",
        metavar="PPM,...",
        parse=one_per("mic", -10_000, 10_000),
    )
    mic_rates: tuple[int, ...] | None = option(
        None, "Give each mic a recorder with this sample rate.", metavar="HZ,...", low=1000, high=MAX_RATE
    )
    rate: int | None = option(
        None, "Sample rate. Default: the highest among the sources.", metavar="HZ", low=1000, high=MAX_RATE
    )
    duration: float | None = option(
        None, "Length in seconds. Default: the longest source's.", metavar="S", low=0.01, high=MAX_SECONDS
    )
    gain: float = option(
        1.0, "Factor on all the audio; lowered if the mixture would pass full scale.", metavar="X", low=1e-30, high=1e6
    )
    seed: int = option(0, "Seed of everything that is drawn.", metavar="N", low=0, high=2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.given().keys()
        for kind, names in KINDS.items():
            for name in names:
                if name in given and kind != self.mixing:
                    raise OptionError(name, f"is for --mixing {kind}, not {self.mixing}")
        for name in ("gaps", "shares", "sway"):
            if name in given and "turns" not in given:
                raise OptionError(name, "needs --turns, as in --turns 2..8")
        for name, rival in RIVALS:
            if {name, rival} <= given:
                raise OptionError(name, f"does not go with {rival.replace('_', '-')}; give one of them")

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and value is not False}

    def recorder_count(self, sources: int) -> int:
        """One per mic, or 0 if the mics share a recorder."""
        return self.mic_count(sources) if any(getattr(self, name) for name in RECORDERS) else 0

    def check_filters(self, given: bool) -> None:
        if given and self.mixing != "measured":
            raise OptionError("filters", f"is for --mixing measured, not {self.mixing}")
        if not given and self.mixing == "measured":
            raise OptionError("mixing", "measured needs --filters")

    def with_noise(self, given: bool) -> Self:
        """These options with a `noise_snr` exactly if there is a noise."""
        if self.noise_snr is None:
            return replace(self, noise_snr=NOISE_SNR) if given else self
        if not given:
            raise OptionError("noise_snr", "needs --noise; for white sensor noise, give --snr")
        return self

    def check_sources(self, sources: int) -> None:
        """Refuse what does not suit this many sources."""
        crowded = self.mixing == "room" and self.turns is None
        limit, where = (MAX_ROOM_SOURCES, " in a room, unless they take --turns") if crowded else (MAX_SOURCES, "")
        if sources > limit:
            raise UsageError(over_limit(f"{sources} sources in one mixture", f"{limit}{where}"))
        for name in ("angles", "levels", "starts", "shares", "source_positions"):
            if isinstance(values := getattr(self, name), tuple) and len(values) != sources:
                raise OptionError(
                    name, f"has {len(values)} for {sources} sources; give one each, decimals with a point"
                )
        if self.matrix and len(self.matrix[0]) != sources:
            raise OptionError("matrix", f"has {len(self.matrix[0])} columns for {sources} sources; each row is a mic")
        mics = self.mic_count(sources)
        for name in RECORDERS:
            if (values := getattr(self, name)) and self.mixing == "measured" and not self.mics:
                raise OptionError(name, "needs --mics with measured filters")
            if isinstance(values, tuple) and len(values) != mics:
                raise OptionError(name, f"has {len(values)} for {mics} mics; give one each, decimals with a point")

    def mic_count(self, sources: int) -> int:
        """The number of mics, which several options can settle; measured filters bring their own."""
        settled = {
            "matrix": len(self.matrix or ()),
            "mic_positions": len(self.mic_positions or ()),
            "close_mics": sources if self.close_mics else 0,
            "panned": 2 if self.mixing == "panned" else 0,
        }
        name, count = max(settled.items(), key=lambda item: item[1])
        if count > MAX_CHANNELS:
            raise OptionError(name, over_limit(f"{count} mics", MAX_CHANNELS))
        if count and self.mics not in (None, count):
            raise OptionError("mics", f"is {self.mics}, but {name.replace('_', '-')} makes it {count}")
        return count or self.mics or sources


def _file_name(value: Any) -> str:
    name = text(value)
    if re.search(r"[/\\\x00-\x1f]|^\.", name) or len(name.encode(errors="replace")) > 200:
        raise ValueError(f"{shown(name)} must be a file name: no slash, no leading dot, at most 200 bytes")
    return name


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
    sources: int | None = option(
        None,
        f"Sources in each drawn mixture. Default: {DRAWN_SOURCES}.",
        short="-n",
        metavar="K",
        low=1,
        high=MAX_SOURCES,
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
