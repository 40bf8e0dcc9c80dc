"""Whether a file is smaller than its header says, which shows that it was cut short."""

import math
from pathlib import Path

HEAD = 1 << 16  # bytes
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def is_overstated(stated: int, found: int) -> bool:
    unknown = stated > 2**30 and abs(math.remainder(stated, 2**31)) <= 2**24  # a pipe states about 2 or 4 GiB
    return stated - found > 64 and not unknown  # some writers count the header twice


def lacks_bytes(path: Path) -> bool:
    """For AVI, WAV, W64 and ASF. FFmpeg often guesses their durations, so those show nothing."""
    with path.open("rb") as file:
        head = file.read(HEAD)
    if head.startswith(b"RIFF"):
        stated = head[4:8]
    elif head.startswith(b"riff"):
        stated = head[16:24]
    else:
        stated = head.partition(ASF_FILE_PROPERTIES)[2][24:32]
    return is_overstated(int.from_bytes(stated, "little"), path.stat().st_size)
