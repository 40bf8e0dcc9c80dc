"""glibc returns large freed blocks to the kernel, so each block of a long file would fault the same pages in again."""

import ctypes
import sys
from functools import cache

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
SETTINGS = {
    M_MMAP_THRESHOLD: 32 << 20,  # the most that it allows
    M_TRIM_THRESHOLD: 128 << 20,
    M_TOP_PAD: 64 << 20,  # a thread's heaps are this large, and with less, each is unmapped as soon as it is empty
}


@cache
def keep_freed_memory() -> None:
    """This cannot be undone, so it is for the command and its workers, and never for a caller of the API."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, size in SETTINGS.items():
            mallopt(setting, size)
