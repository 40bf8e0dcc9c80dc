"""Running jobs: one in this process, several in worker processes, or any number on a Dask cluster."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, TypeVar

from bss_cli.core.runtime.memory import keep_freed_memory
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import usable_cores, using_threads
from bss_cli.errors import BssError, InputError, needs_extra, system_error
from bss_cli.wording import as_flags

MAX_WINDOWS_WORKERS = 61  # `multiprocessing.connection.wait` takes 63 handles there; the standard pools keep two spare

J = TypeVar("J")
R = TypeVar("R")
Work = Callable[[J, Progress], R]
Finished = Generator[tuple[int, Any], None, None]  # a job's index and its outcome


class Executor(Protocol):
    def __call__(self, work: Work[Any, Any], jobs: Sequence[Any], progress: Progress) -> Finished:
        """Every job's outcome, as each finishes. Closing the generator stops the work."""


def run_jobs(
    work: Work[J, R],
    jobs: Sequence[J],
    *,
    cores: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Generator[R | BssError, None, None]:
    """What `work(job, progress)` returns for each job, in order, or the error that cost that job alone.

    `work`, the jobs and the results must pickle. Processes times threads stay within `cores` and the usable cores.
    """
    early: dict[int, R | BssError] = {}
    due = 0
    with closing(_executor(len(jobs), cores, scheduler)(work, jobs, progress)) as finished:
        for index, outcome in finished:
            early[index] = outcome
            while due in early:
                yield early.pop(due)
                due += 1


def share_cores(jobs: int, cores: int | None) -> list[int]:
    """The threads of each process."""
    cores = min(cores or usable_cores(), usable_cores())
    processes = min(jobs, cores, MAX_WINDOWS_WORKERS if sys.platform == "win32" else cores)
    return [(cores + k) // processes for k in reversed(range(processes))]


def _executor(jobs: int, cores: int | None, scheduler: str | None) -> Executor:
    if scheduler:
        with needs_extra("cluster", "--scheduler"):
            from bss_cli.jobs.executors.cluster import Cluster
        return Cluster(scheduler)
    if jobs > 1:
        from bss_cli.jobs.executors.processes import Processes

        return Processes(share_cores(jobs, cores))

    def here(work: Work[Any, Any], jobs: Sequence[Any], progress: Progress) -> Finished:
        for job in jobs:
            yield 0, attempt(work, job, share_cores(1, cores)[0], progress)

    return here


def attempt(work: Work[J, R], job: J, threads: int, progress: Progress = no_progress) -> R | BssError:
    """Do one job. Whatever goes wrong comes back as a value that holds on to none of the job's memory."""
    keep_freed_memory()
    try:
        with using_threads(threads):
            return work(job, progress)
    except BssError as error:
        return type(error)(*map(as_flags, error.args))
    except MemoryError:
        return InputError("ran out of memory; try fewer --jobs")
    except OSError as error:
        return system_error(error)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        from traceback import extract_tb

        where = extract_tb(error.__traceback__)[-1]
        return BssError(
            f"a fault in bss ({type(error).__name__} at {Path(where.filename).name}:{where.lineno}: {error}); "
            "set PYTHONDEVMODE=1 to see it in full"
        )
