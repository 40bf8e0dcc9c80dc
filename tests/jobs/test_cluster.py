"""A real Dask scheduler and workers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from bss_cli.jobs.executors import cluster, run_jobs
from tests.recordings import contents, report, save, save_batch

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def dask(processes, folder, *words):
    return processes.python("-m", "dask", *words, *LOOPBACK, cwd=folder, stderr=subprocess.DEVNULL)


def start_scheduler(processes, folder):
    def address():
        with suppress(OSError, ValueError):
            return json.loads((folder / "scheduler.json").read_text())["address"]

    process = dask(processes, folder, "scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
    return process, processes.wait_for(address)


@pytest.fixture(scope="module")
def address(processes, tmp_path_factory):
    """A cluster whose two workers stand in another folder than the command."""
    folder = tmp_path_factory.mktemp("cluster")
    _, address = start_scheduler(processes, folder)
    for _ in range(2):
        how = ["--no-nanny", "--nthreads", 2, "--local-directory", folder, "--preload", processes.STALLING]
        dask(processes, folder, "worker", address, *how)
    return address


def test_relative_paths_give_the_bytes_of_a_local_run(bss, address):
    save_batch("in/deep")
    Path("in/bad.wav").write_text("not audio")
    local = bss("separate-sos", "in", "-o", "local", code=1)
    remote = bss("separate-sos", "in", "--scheduler", address, code=1)
    assert remote.stderr == local.stderr
    assert contents("separated", "*.wav") == contents("local", "*.wav") != {}
    assert report("separated/deep/a")["input"] == "in/deep/a.wav"
    assert "3 skipped" in bss("separate-sos", "in", "--scheduler", address, "--resume", code=1).stderr


def test_a_worker_lost_midway_costs_nothing(bss, processes, address):
    save_batch("in")
    bss("separate-sos", "in", "-o", "local")
    process, worker = processes.stalled_bss("separate-sos", "in", "--scheduler", address)
    os.kill(worker, signal.SIGKILL)
    processes.gate.unlink()
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 0, stderr
    assert contents("separated", "*.wav") == contents("local", "*.wav")


def test_a_job_that_kills_its_worker_takes_no_other_with_it(processes, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION", "inf")
    _, address = start_scheduler(processes, tmp_path)
    dask(processes, tmp_path, "worker", address, "--nthreads", 1, "--local-directory", tmp_path)

    def work(job, progress):
        time.sleep(1 - bool(job))  # Dask restarts a worker only if it had finished starting
        return job or os._exit(1)

    killer, innocent = run_jobs(work, [0, 7], scheduler=address)
    assert "every worker that took it died" in str(killer)
    assert innocent == 7


def test_a_cluster_with_no_workers_or_that_goes_away(bss, processes, tmp_path, monkeypatch):
    save("a.wav")
    scheduler, address = start_scheduler(processes, tmp_path)
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
    assert f"dask worker {address}" in bss("separate-sos", "a.wav", "--scheduler", address, code=1).stderr

    def lose_scheduler(self, *arguments, wait=cluster.Cluster._next):
        scheduler.kill()
        return wait(self, *arguments)

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(cluster.Cluster, "_next", lose_scheduler)
    assert "lost the Dask scheduler" in bss("separate-sos", "a.wav", "--scheduler", address, code=1).stderr


@pytest.mark.parametrize("something_else_listens", [False, True])
def test_a_scheduler_that_is_not_there(bss, monkeypatch, something_else_listens):
    save("a.wav")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if something_else_listens:
            held.listen()
        address = f"127.0.0.1:{held.getsockname()[1]}"
        result = bss("separate-sos", "a.wav", "--scheduler", address, code=1)
    assert result.stderr == f"error: no Dask scheduler answers at {address}; start one with `dask scheduler`\n"
    assert not Path("separated").exists()


def test_an_address_with_no_port(bss):
    save("a.wav")
    assert "--scheduler" in bss("separate-sos", "a.wav", "--scheduler", "tcp://127.0.0.1:port", code=2).stderr
