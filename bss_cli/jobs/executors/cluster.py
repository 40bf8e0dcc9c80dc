"""Jobs on a Dask cluster whose workers share the file system. Paths in them must be absolute."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from bss_cli.core.runtime.progress import Progress
from bss_cli.errors import BssError, InputError, OptionError
from bss_cli.jobs.executors import Finished, Work, attempt

CONNECT_SECONDS = 4
WORKERLESS_SECONDS = 30  # long enough for Dask to restart a worker that died


@dataclass(frozen=True)
class Cluster:
    """Dask gives the jobs of a lost worker to the others, and fails a job that keeps killing them."""

    address: str

    def __call__(self, work: Work[Any, Any], jobs: Sequence[Any], progress: Progress) -> Finished:
        with self._connect() as client:
            for count, finished in enumerate(self._outcomes(client, work, jobs), 1):
                progress(count / len(jobs))
                yield finished

    def _outcomes(self, client: Any, work: Work[Any, Any], jobs: Sequence[Any]) -> Finished:
        """Dask blames a worker's death on every job that it had been given, so suspects get another try, alone."""
        suspects = {}
        for index, future in self._run(client, work, dict(enumerate(jobs))):
            if future.status == "error" and isinstance(future.exception(), distributed.KilledWorker):
                suspects[index] = future
            else:
                yield index, _outcome(future)
        for index, future in sorted(suspects.items()):
            if len(suspects) > 1:
                [(_, future)] = self._run(client, work, {index: jobs[index]})
            yield index, _outcome(future)

    def _run(self, client: Any, work: Work[Any, Any], jobs: dict[int, Any]) -> Finished:
        """Each job's index and future, as it finishes. A job gets one thread, since Dask runs one job per core."""
        ready: SimpleQueue[Any] = SimpleQueue()
        futures = client.map(partial(attempt, work, threads=1), list(jobs.values()), key="bss", pure=False)
        indices = {future.key: index for index, future in zip(jobs, futures, strict=True)}
        for future in futures:
            future.add_done_callback(ready.put)
        for _ in futures:
            future = self._next(client, ready)
            yield indices[future.key], future

    def _connect(self) -> Any:
        for name in ("distributed", "distributed.client"):  # they log tracebacks of what they also raise
            logging.getLogger(name).setLevel(logging.CRITICAL)
        dask: Any = distributed

        async def greet() -> None:
            async with dask.rpc(self.address, connection_args=dask.Security().get_connection_args("client")) as other:
                await other.identity()

        try:
            # A client would wait for ever on a port where something else listens, such as the dashboard's.
            asyncio.run(asyncio.wait_for(greet(), CONNECT_SECONDS))
            return dask.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise OptionError("scheduler", f"{self.address} is not an address like tcp://HOST:8786") from error
        except OSError as error:
            raise BssError(f"no Dask scheduler answers at {self.address}; start one with `dask scheduler`") from error

    def _next(self, client: Any, ready: SimpleQueue[Any]) -> Any:
        """The next job to finish, unless the cluster is left with nothing to run it."""
        staffed = time.monotonic()
        while time.monotonic() - staffed < WORKERLESS_SECONDS:
            try:
                future = ready.get(timeout=1)
            except Empty:
                future = None
            try:
                if client.status != "running":
                    raise ConnectionError(client.status)
                if future is not None:
                    return future
                if client.nthreads():
                    staffed = time.monotonic()
            except OSError as error:
                raise BssError(f"lost the Dask scheduler at {self.address}; --resume finishes the job") from error
        raise BssError(f"the cluster has no workers; start one with `dask worker {self.address}`, then use --resume")


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return InputError("every worker that took it died; if memory ran out, give each worker more")
    except Exception as error:
        return BssError(f"the cluster could not run it ({error!r}); every machine needs the same version of bss")
