"""The stated limits. Input past one is refused before any work."""

MAX_CHANNELS = 32
MAX_SOURCES = 16
MAX_ROOM_SOURCES = 8
MAX_RATE = 384_000
MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_VALUES = 200_000
MIN_SECONDS = 0.5
