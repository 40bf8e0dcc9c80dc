"""Threads over fixed pieces of work. The pieces never depend on the thread count, so neither do results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

# Once glibc has freed a block this large, it reuses smaller ones. Mapping them anew makes threads queue in the kernel.
KEPT = 30 << 20

# A pool's own threads see the default, so nested work runs where it is and the count is never passed.
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let `in_order` and `each` use `count` threads, and hold BLAS to one."""
    bytes(KEPT)
    pool = ThreadPoolExecutor(count)
    token = _pool.set((pool, count) if count > 1 else None)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """A lazy `map` that runs only a few items ahead of its reader, so memory stays bounded."""
    items, threads = list(items), _pool.get()
    if threads is None or len(items) < 2:
        yield from map(work, items)
        return
    pool, count = threads
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > 2 * count:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    items, threads = list(items), _pool.get()
    return list(map(work, items) if threads is None or len(items) < 2 else threads[0].map(work, items))
