"""Threads over fixed pieces of work. The pieces never depend on the thread count, so neither do results."""

import os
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
    """Let `in_order` and `each` use `count` threads, the caller's among them, and hold BLAS to one."""
    bytes(KEPT)
    pool = ThreadPoolExecutor(max(count - 1, 1))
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
    return map(work, items) if threads is None or len(items) < 2 else _shared(work, items, threads[0], 2 * threads[1])


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    items, threads = list(items), _pool.get()
    return list(map(work, items) if threads is None or len(items) < 2 else _shared(work, items, threads[0], len(items)))


def _shared(work: Callable[[T], R], items: list[T], pool: ThreadPoolExecutor, ahead: int) -> Iterator[R]:
    """While a result is not ready, the caller takes back an item that no thread has begun.

    A caller that slept would have to be woken for each result, which costs a sixth of a pass over a file.
    """
    futures: dict[int, Future[R]] = {}
    offered = untried = 0
    for due in range(len(items)):
        while offered < min(due + ahead + 1, len(items)):
            futures[offered] = pool.submit(work, items[offered])
            offered += 1
        untried = max(untried, due)
        while untried < offered and not futures[due].done():
            if futures[untried].cancel():
                futures[untried] = _here(work, items[untried])
            untried += 1
        yield futures.pop(due).result()


def _here(work: Callable[[T], R], item: T) -> Future[R]:
    """As a pool's thread would do it: nested work stays here, and an error waits for its turn."""
    future: Future[R] = Future()
    token = _pool.set(None)
    try:
        future.set_result(work(item))
    except Exception as error:
        future.set_exception(error)
    finally:
        _pool.reset(token)
    return future
