"""Words that messages in every layer share."""

import re


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_flags(message: str) -> str:
    """For the command line. `core` names options by their keys, as in `channels`, `sources=3` or `sync=False`."""

    def flag(match: re.Match[str]) -> str:
        key, value = match[1].replace("_", "-"), match[2]
        if value == "False":
            return f"--no-{key}"
        return ("-n" if key == "sources" else f"--{key}") + (f" {value}" if value else "")

    return re.sub(r"`([a-z_]+)(?:=([^`]+))?`", flag, message)


def clock(seconds: float) -> str:
    """A time as players show it, such as 2:05 or 1:02:05."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
