"""Locks that make two runs take turns at one result. The system frees a lock when its process ends, however it ends."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

LOCK = ".bss-lock"
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # as some network file systems answer
MAX_TRIES = 5


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock file `path`. Afterwards it is removed, and so are any empty folders that were made for it."""
    from filelock import FileLock, Timeout

    made = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    lock = FileLock(path, fallback_to_soft=False)  # a soft lock would outlive a killed run
    try:
        _take(lambda: lock.acquire(blocking=False))
    except Timeout:
        on_wait()
        _take(lock.acquire)
    try:
        yield
    finally:
        with suppress(OSError):  # Unix must remove the file while it is held. On Windows, the release removes it.
            path.unlink()
        lock.release()
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def _take(acquire: Callable[[], object]) -> None:
    for tries_left in reversed(range(MAX_TRIES)):
        try:
            acquire()
        except (FileNotFoundError, FileExistsError):  # another run may have removed an empty folder on the way
            if tries_left:
                continue
            raise
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
        return
