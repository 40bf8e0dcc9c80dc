import gc
import os
import tracemalloc
from pathlib import Path

import pytest

from bss_cli.errors import BssError, OptionError
from bss_cli.jobs import executors
from bss_cli.jobs.executors import attempt, run_jobs, share_cores
from bss_cli.jobs.plan import plan
from bss_cli.jobs.separate import Separator
from bss_cli.options.methods import SOS
from bss_cli.options.separate_files import check_options
from tests.platforms import posix_only
from tests.recordings import mixture, save, save_batch


def reciprocal(job, progress):
    progress(0.5)
    if job == "die":
        os._exit(7)
    if job == "refuse":
        raise OptionError("sources", "is needed")
    return 1 / job


@pytest.mark.parametrize("cores", [1, 2])
def test_outcomes_come_in_order_and_a_failure_costs_one_job(cores):
    shares = []
    first, died, refused, faulty, last = run_jobs(
        reciprocal, [2, "die", "refuse", 0, 4], cores=cores, progress=shares.append
    )
    assert (first, last) == (0.5, 0.25)
    assert "exit code 7" in str(died)
    assert (refused.key, refused.exit_code) == ("sources", 2)
    assert "ZeroDivisionError at test_executors.py" in str(faulty)
    assert 0 < shares[0] < 0.3 and shares[-1] == 1


def test_one_job_runs_in_this_process():
    assert list(run_jobs(lambda job, progress: os.getpid(), [None])) == [os.getpid()]
    assert list(run_jobs(reciprocal, [])) == []


@pytest.mark.parametrize(
    ("jobs", "cores", "threads"),
    [(1, None, [8]), (3, None, [3, 3, 2]), (100, None, [1] * 8), (100, 64, [1] * 8), (2, 5, [3, 2]), (9, 1, [1])],
)
def test_processes_times_threads_fill_the_usable_cores_and_no_more(monkeypatch, jobs, cores, threads):
    monkeypatch.setattr(executors, "usable_cores", lambda: 8)
    assert share_cores(jobs, cores) == threads


@posix_only
def test_a_worker_keeps_no_file_or_audio_from_job_to_job(bss):
    save_batch("in")
    save("in/lossy.ogg", subtype="VORBIS")
    save("in/mono.wav", mixture()[:1])
    Path("in/text.wav").write_text("not audio")
    files, request = check_options(SOS, {"inputs": ["in"], "overwrite": True})

    def batch():
        return [isinstance(attempt(Separator(files, request), job, 2), BssError) for job in plan(files)]

    batch()
    gc.collect()
    open_before = len(list(Path("/dev/fd").iterdir()))
    tracemalloc.start()
    failed = batch()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert failed == [False] * 4 + [True] * 2
    assert len(list(Path("/dev/fd").iterdir())) <= open_before
    assert held < mixture().nbytes
