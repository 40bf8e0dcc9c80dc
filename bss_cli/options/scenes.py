"""What a simulated scene may have, and the probability of each feature where it is left to the seed."""

FEATURES = {
    "conversation": {
        "at_once": 0.0,
        "walker": 0.2,
        "seat_change": 0.1,
        "moved": 0.08,
        "same_delay": 0.1,
        "quiet": 0.2,
        "radio": 0.04,
        "music": 0.04,
        "fan": 0.04,
        "knocks": 0.5,
        "hum": 0.2,
        "agc": 0.3,
    },
    "session": {
        "at_once": 0.0,
        "walker": 0.12,
        "unmiked": 0.15,
        "phone": 0.15,
        "band": 0.1,
        "call": 0.15,
        "di": 0.1,
        "music": 0.15,
        "room_mic": 0.2,
        "camera": 0.2,
        "mix": 0.15,
        "dead": 0.1,
        "hiss": 0.1,
        "compressor": 0.25,
        "gate": 0.12,
        "knocks": 0.3,
        "hum": 0.1,
        "shuffled": 0.5,
    },
}


def has_mics(device: str, count: int | None) -> bool:
    """Whether a conversation's device can have this many mics, if a number is asked for."""
    if count is None or device == "phones":
        return True
    return count == 2 if device in ("pair", "xy", "ortf") else count > 2
