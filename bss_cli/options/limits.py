"""The stated limits. Input past one is refused before any work."""

MAX_CHANNELS = 32
MAX_SOURCES = 16
MAX_ROOM_SOURCES = 8  # sources that sound at once in a room
MAX_FLAC_CHANNELS = 8
MAX_RATE = 384_000
MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_VALUES = 200_000
MIN_SECONDS = 0.5


def over_limit(found: str, limit: int | str, advice: str = "") -> str:
    """The message for input past a limit, as in `over_limit("40 channels", MAX_CHANNELS, "split the file")`."""
    return f"{found} is over the limit of {limit}" + (f"; {advice}" if advice else "")
