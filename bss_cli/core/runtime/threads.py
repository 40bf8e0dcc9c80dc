"""Threads over fixed pieces of work. The pieces never depend on the thread count, so neither do results.

`concurrent.futures` takes its locks in Python code, where Ctrl-C can leave one held and the pool stuck on it.
Here a helper thread waits only for its queue.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, Generic, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from bss_cli.core.runtime.quota import cpu_quota

T = TypeVar("T")
R = TypeVar("R")


class _Task(Generic[R]):
    """Done once, by the first thread that comes to it."""

    def __init__(self, work: Callable[[], R]) -> None:
        self._work, self._claim, self.unfinished = work, Lock(), Lock()
        self._error: Exception | None = None
        self.unfinished.acquire()

    def claim(self) -> bool:
        return self._claim.acquire(blocking=False)

    def run(self) -> None:
        if self.claim():
            try:
                self._result = Context().run(self._work)  # It sees no pool, so nested work stays on this thread.
            except Exception as error:
                self._error = error
            finally:
                self.unfinished.release()

    def result(self) -> R:
        with self.unfinished:
            if self._error:
                raise self._error
            return self._result


_Queue = SimpleQueue[_Task[Any] | None]
_pool: ContextVar[tuple[_Queue, int] | None] = ContextVar("pool", default=None)


class _BlasLimit:
    """Holds BLAS to one thread while any block runs. The limit is the process's, so the last block to end lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), set[object]()
        self._limits: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        holder = object()
        try:
            with self._lock:
                self._holders.add(holder)
                self._limits = self._limits or threadpool_limits(1, "blas")
            yield
        finally:
            with self._lock:
                self._holders.discard(holder)
                if self._limits and not self._holders:
                    limits, self._limits = self._limits, None
                    limits.restore_original_limits()


_blas_limit = _BlasLimit()


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let `in_order` and `each` use `count` threads, the caller's among them.

    In the block, BLAS has one thread and numpy has its default handling of errors, as it has on the other threads.
    Afterwards the process is as it was.
    """
    queue, helpers = _Queue(), list[Thread]()
    token = _pool.set((queue, count) if count > 1 else None)
    try:
        helpers.extend(_started(partial(_serve, queue)) for _ in range(count - 1))
        with _blas_limit.held(), np.errstate(all="warn", under="ignore"):
            yield
    finally:
        _pool.reset(token)
        with suppress(Empty):
            while True:
                queue.get_nowait()
        for _ in range(count):
            queue.put(None)
        for helper in helpers:
            helper.join()


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """A lazy `map` that runs only a few items ahead of its reader, so memory stays bounded."""
    items, pool = list(items), _pool.get()
    return map(work, items) if pool is None or len(items) < 2 else _shared(work, items, pool[0], 2 * pool[1])


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    items, pool = list(items), _pool.get()
    return list(map(work, items) if pool is None or len(items) < 2 else _shared(work, items, pool[0], len(items)))


def uninterrupted(work: Callable[[], None]) -> None:
    """Ctrl-C reaches only the main thread, so it waits for work that is done in another."""
    task = _Task(work)
    try:
        _started(task.run)
        task.result()
    finally:
        if not task.claim():
            task.result()


def _shared(work: Callable[[T], R], items: list[T], queue: _Queue, ahead: int) -> Iterator[R]:
    """The caller works while it waits. If it slept, waking it for each result would slow a pass over a file."""
    pending, untried = deque[_Task[R]](), deque[_Task[R]]()
    try:
        for due in range(len(items)):
            for item in items[due + len(pending) : due + ahead + 1]:
                pending.append(task := _Task(partial(work, item)))
                untried.append(task)
                queue.put(task)
            while untried and pending[0].unfinished.locked():
                untried.popleft().run()
            if len(untried) == len(pending):
                untried.popleft()
            yield pending.popleft().result()
    finally:
        for task in untried:
            task.claim()


def _serve(queue: _Queue) -> None:
    while task := queue.get():
        task.run()
        del task  # or its arrays would live until the next one comes


def _started(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread
