"""Locks that make two runs take turns at one result. The system frees a lock when its process ends, however it ends."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

LOCK = ".bss-lock"
POLL_SECONDS = 0.1
MAX_RETRIES = 5

if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock file `path`. Afterwards it is removed, and so are any empty folders that were made for it."""
    made = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    if not (file := _acquire(path)):
        on_wait()
    while not file:
        time.sleep(POLL_SECONDS)
        file = _acquire(path)
    try:
        yield
    finally:
        if sys.platform == "win32":  # which removes no file that is open
            file.close()
        with file, suppress(OSError):
            path.unlink()
            for folder in made:
                folder.rmdir()


def _acquire(path: Path) -> BinaryIO | None:
    file = _create(path)
    try:
        _lock(file)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # otherwise its last holder has just removed it
            return file
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    except OSError:  # a network file system that has no locks
        return file
    file.close()
    return None


def _create(path: Path) -> BinaryIO:
    def create() -> BinaryIO:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")

    for _ in range(MAX_RETRIES):
        with suppress(FileNotFoundError, FileExistsError):  # another run removed an empty folder on the way
            return create()
    return create()
