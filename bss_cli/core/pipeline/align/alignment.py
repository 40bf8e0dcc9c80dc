"""What aligning found, and how it is told to the user."""

from dataclasses import dataclass

from bss_cli.wording import clock

MAX_GAPS_TOLD = 3
DOUBT = 1.0  # seconds, in the time of a dropout


@dataclass(frozen=True)
class Gap:
    """A dropout, at a time on the first track's clock."""

    at_seconds: float
    seconds: float  # what the track lacks, which becomes silence; negative for a surplus, which is taken out


@dataclass(frozen=True)
class Alignment:
    """How one track lies against the first."""

    offset_seconds: float = 0.0  # how much later it starts
    ppm: float = 0.0  # how much faster its clock runs, on average
    gaps: tuple[Gap, ...] = ()
    matched: bool = True  # False if it shares no sound with a track before it, and so stays where it is
    inverted: bool = False  # its polarity is opposite to the first track's; it is left so
    continues: int | None = None  # the input, from 1, that it follows on the same mic; they are joined into one track

    def after_gaps(self, seconds: float) -> float:
        """Where a time lies once the dropouts up to it are made good."""
        for gap in self.gaps:
            seconds += gap.seconds if gap.at_seconds < seconds + DOUBT else 0
        return seconds

    def describe(self, name: str) -> str:
        """One line for the user, about the track called `name`."""
        if self.continues:
            return f"{name}: is the next part of input {self.continues}, so they are joined into one track"
        if not self.matched:
            return f"{name}: no sound in common with the tracks before it was found, so it is not moved"
        found = []
        if abs(self.offset_seconds) >= 0.0005:
            found.append(f"starts {abs(self.offset_seconds):.3f} s {'later' if self.offset_seconds > 0 else 'earlier'}")
        if abs(self.ppm) >= 0.005:
            found.append(f"runs {abs(self.ppm):.2f} ppm {'fast' if self.ppm > 0 else 'slow'}")
        found += [_told(gap) for gap in self.gaps[:MAX_GAPS_TOLD]]
        if len(self.gaps) > MAX_GAPS_TOLD:
            found.append(f"has {len(self.gaps)} dropouts in all")
        found = found or ["in step"]
        if self.inverted:
            found.append("has inverted polarity")
        return f"{name}: {', '.join(found)}"


def _told(gap: Gap) -> str:
    size = f"{abs(gap.seconds):.2f} s" if abs(gap.seconds) >= 1 else f"{1000 * abs(gap.seconds):.1f} ms"
    when = f"{'-' if gap.at_seconds < 0 else ''}{clock(round(abs(gap.at_seconds)))}"
    return f"lacks {size} at {when}" if gap.seconds > 0 else f"has {size} too much at {when}"
