"""The options of `mix` that decide the audio."""

from dataclasses import dataclass, replace
from typing import Any, Self

from bss_cli.errors import OptionError, UsageError
from bss_cli.options.declare import Options, option
from bss_cli.options.limits import MAX_CHANNELS, MAX_RATE, MAX_ROOM_SOURCES, MAX_SOURCES, over_limit
from bss_cli.options.scenes import DEVICES, FEATURES, VOICED, check_device, check_features, feature_names
from bss_cli.options.shapes import Range, Table, number_or_range, one_per, size, table

MAX_SECONDS = 7 * 24 * 3600
TAPS = 11
RT60 = 0.3
ROOM = (6.0, 5.0, 3.0)
SPACING = 0.1
GAPS = Range(-0.5, 1.0)
NOISE_SNR = 10.0

RECORDERS = ("offsets", "drifts", "mic_rates")
FILTERED = ("mics", "levels", "turns", "gaps", "shares", *RECORDERS)
SIMULATED = ("rt60", "room", "distance", "device", "motion", "include", "exclude")
# What each kind of mixing takes, beside the options that all of them do.
KINDS = {
    "matrix": (*FILTERED, "matrix"),
    "panned": (*FILTERED, "angles"),
    "fir": (*FILTERED, "taps"),
    "measured": FILTERED,
    "room": (
        *FILTERED,
        "rt60",
        "room",
        "spacing",
        "distance",
        "close_mics",
        "source_positions",
        "mic_positions",
        "sway",
    ),
    "conversation": (*SIMULATED, "mics", "spacing", *RECORDERS),
    "session": SIMULATED,
}
RIVALS = (
    ("spacing", "mic_positions"),
    ("spacing", "close_mics"),
    ("close_mics", "mic_positions"),
    ("distance", "source_positions"),
)


@dataclass(frozen=True)
class MixOptions(Options):
    mixing: str = option(
        "matrix",
        "How the sources reach the mics. A conversation or session is a whole scene, with people who move.",
        choices=tuple(KINDS),
    )
    mics: int | None = option(
        None,
        "Number of mics. Default: one per source; 2 if panned; drawn in a conversation.",
        metavar="M",
        low=1,
        high=MAX_CHANNELS,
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
        None,
        f"room, scenes: reverberation time; 0 is anechoic. Default: {RT60}, or drawn in scenes.",
        metavar="S",
        parse=number_or_range(0, 3),
    )
    room: tuple[float | Range, ...] | None = option(
        None,
        "room, scenes: length, width and height in metres. Default: 6,5,3, or drawn in scenes.",
        metavar="L,W,H",
        parse=size(2, 100),
    )
    spacing: float | Range | None = option(
        None,
        f"room, conversation: metres between neighbouring mics. Default: {SPACING}, or drawn in a conversation.",
        metavar="M",
        parse=number_or_range(0.005, 10),
    )
    distance: float | Range | None = option(
        None,
        "room, scenes: metres from the middle to each source. Default: 1..1.5 or what fits, or drawn in scenes.",
        metavar="M",
        parse=number_or_range(0.1, 50),
    )
    close_mics: bool = option(False, "room: put mic k 25 cm from source k, as in a podcast.")
    source_positions: Table | None = option(
        None, "room: metres from a corner, as in '2,1,1.5;4,3,1.5'.", metavar="ROWS", parse=table(0, 100, width=3)
    )
    mic_positions: Table | None = option(None, "room: the same for mics.", metavar="ROWS", parse=table(0, 100, width=3))
    device: str | None = option(
        None,
        "scenes: what records a conversation, or the close mics of a session. Default: drawn.",
        metavar="NAME",
        choices=tuple(device for devices in DEVICES.values() for device in devices),
    )
    motion: float | Range | None = option(
        None,
        "scenes: how much people move their heads; 0 is still, 1 usual and 2 lively. Default: drawn.",
        metavar="X",
        parse=number_or_range(0, 3),
    )
    include: tuple[str, ...] | None = option(
        None,
        "scenes: features to have, as in walker,knocks. Default: each is drawn.",
        metavar="NAME,...",
        parse=feature_names,
    )
    exclude: tuple[str, ...] | None = option(
        None,
        "scenes: features to leave out, or all for every one that is not included.",
        metavar="NAME,...",
        parse=feature_names,
    )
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
        f"How far the --noise, or a scene's own, lies under the sources. Default: {NOISE_SNR:g}, or drawn in scenes.",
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
        for name in given:
            if (kinds := [kind for kind in KINDS if name in KINDS[kind]]) and self.mixing not in kinds:
                raise OptionError(name, f"is for --mixing {'|'.join(kinds)}, not {self.mixing}")
        for name in ("gaps", "shares", "sway"):
            if name in given and "turns" not in given:
                raise OptionError(name, "needs --turns, as in --turns 2..8")
        for name, rival in RIVALS:
            if {name, rival} <= given:
                raise OptionError(name, f"does not go with {rival.replace('_', '-')}; give one of them")
        if self.simulated:
            check_device(self.mixing, self.device, self.mics, spaced=bool(self.spacing))
            check_features(self.mixing, self.include or (), self.exclude or ())

    @property
    def simulated(self) -> bool:
        """Whether the mixture is a whole scene, and not sources through fixed filters."""
        return self.mixing in FEATURES

    @property
    def fewest_sources(self) -> int:
        """That the included features need."""
        return 1 + sum(name in (*VOICED, "same-delay") for name in set(self.include or ()))

    def pins(self) -> dict[str, Any]:
        """The choices of a simulated scene that these options settle."""
        excluded = FEATURES[self.mixing] if "all" in (self.exclude or ()) else self.exclude or ()
        features = dict.fromkeys(excluded, False) | dict.fromkeys(self.include or (), True)
        names = "device", "mics", "spacing", "rt60", "room", "distance", "motion", "snr", "noise_snr"
        return {name: getattr(self, name) for name in names} | {
            name.replace("-", "_"): on for name, on in features.items()
        }

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None and value is not False}

    @property
    def has_recorders(self) -> bool:
        """Whether each mic has a recorder of its own."""
        return any(getattr(self, name) for name in RECORDERS)

    def check_filters(self, given: bool) -> None:
        if given and self.mixing != "measured":
            raise OptionError("filters", f"is for --mixing measured, not {self.mixing}")
        if not given and self.mixing == "measured":
            raise OptionError("mixing", "measured needs --filters")

    def with_noise(self, given: bool) -> Self:
        """These options with a `noise_snr` exactly if there is a noise. A simulated scene draws its own."""
        if self.simulated:
            return self
        if self.noise_snr is None:
            return replace(self, noise_snr=NOISE_SNR) if given else self
        if not given:
            raise OptionError("noise_snr", "needs --noise; for white sensor noise, give --snr")
        return self

    def check_sources(self, sources: int) -> None:
        """Refuse what does not suit this many sources."""
        crowded = self.mixing == "room" and self.turns is None
        limit, where = (MAX_ROOM_SOURCES, " in a room, unless they take --turns") if crowded else (MAX_SOURCES, "")
        if self.simulated:
            limit, where = MAX_ROOM_SOURCES, f" in a {self.mixing}"
        if sources < self.fewest_sources:
            raise OptionError("include", f"these features need at least {self.fewest_sources} sources, not {sources}")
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
            if (values := getattr(self, name)) and self.mixing in ("measured", "conversation") and not self.mics:
                raise OptionError(name, f"needs --mics with --mixing {self.mixing}")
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
