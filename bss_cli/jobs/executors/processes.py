"""Worker processes on this machine, each on a pipe of its own, so that a dead one costs only the job it held.

The standard library's pools either hang or fail every pending job when a worker is killed.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from bss_cli.core.runtime.progress import Progress
from bss_cli.errors import InputError
from bss_cli.jobs.executors import Finished, Work, attempt

GRACE_SECONDS = 5  # for a stopped worker to remove its partial files


@dataclass(frozen=True)
class Processes:
    threads: Sequence[int]  # of each process

    def __call__(self, work: Work[Any, Any], jobs: Sequence[Any], progress: Progress) -> Finished:
        waiting, finished = deque(enumerate(jobs)), 0
        workers = [_Worker(work, threads) for threads in self.threads]
        try:
            for worker in workers:
                worker.take(*waiting.popleft())
            while busy := [worker for worker in workers if worker.index is not None]:
                ready = wait([worker.pipe for worker in busy])
                for worker in [worker for worker in busy if worker.pipe in ready]:
                    if done := worker.listen():
                        finished += 1
                        if waiting:
                            worker.take(*waiting.popleft())
                        else:
                            worker.stop()
                        yield done
                progress((finished + sum(worker.share for worker in workers)) / len(jobs))
        finally:
            for worker in workers:
                worker.stop()


class _Worker:
    """The parent's end of a worker. Its process starts with its first job, and again after a death."""

    pipe: Connection

    def __init__(self, work: Work[Any, Any], threads: int) -> None:
        self._work, self._threads = work, threads
        self._process: Any = None
        self.index: int | None = None
        self.share = 0.0

    def take(self, index: int, job: Any) -> None:
        if self._process is None or not self._process.is_alive():
            self._start()
        self.index = index
        with suppress(OSError):  # if it has just died, `listen` says so
            self.pipe.send(job)

    def listen(self) -> tuple[int, Any] | None:
        """Take one message, and give the job's index and outcome if that was its last."""
        try:
            self.share, outcome = self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            code = self._process.exitcode
            how = f"was killed by signal {-code}" if code < 0 else f"stopped with exit code {code}"
            outcome = [InputError(f"its worker {how}; if memory ran out, try fewer --jobs")]
        if not outcome or self.index is None:
            return None
        index, self.index, self.share = self.index, None, 0.0
        return index, outcome[0]

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process.join(GRACE_SECONDS)
            self._process.kill()
            self._process.join()
            ended, self._process = self._process, None
            ended.close()
            self.pipe.close()

    def _start(self) -> None:
        self.stop()
        # Forking saves each worker the imports, but is safe only on Linux and with no other thread.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, self._work, self._threads), daemon=True)
        process.start()
        self._process = process
        far_end.close()


def _serve(pipe: Connection, work: Work[Any, Any], threads: int) -> None:
    """Answer each job with `(share done, [])` now and then, and `(1, [outcome])` at the end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and stops its workers
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_die_with_parent, daemon=True).start()
    lock, told = threading.Lock(), 0.0

    def progress(share: float) -> None:
        nonlocal told
        with lock:
            if abs(share - told) >= 0.02:
                pipe.send((told := share, []))

    with suppress(EOFError, OSError):
        while True:
            pipe.send((1.0, [attempt(work, pipe.recv(), threads, progress)]))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
