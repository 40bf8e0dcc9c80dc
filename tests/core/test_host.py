"""bss keeps within its container, and leaves a process that calls it as it found it."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bss_cli
from bss_cli.core.runtime import memory, quota, threads
from tests.recordings import mixture
from tests.voices import RATE, voices


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("3:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_cpu_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, cores):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(quota, "GROUPS", tmp_path)
    monkeypatch.setattr(quota, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.usable_cores() == (cores or 64)


def test_overlapping_calls_hold_blas_until_the_last_ends():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = threads._blas_limit.held(), threads._blas_limit.held()
    with threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_the_api_neither_tunes_malloc_nor_minds_the_hosts_errstate():
    memory.keep_freed_memory.cache_clear()
    sources, recording = voices(2, 1.5), mixture()
    with np.errstate(all="raise"):
        mixed = bss_cli.mix(sources, RATE, mixing="fir")
        stems = bss_cli.separate(recording, RATE, method="full-rank", sources=2, iterations=2).stems
        bss_cli.evaluate(mixed.sources, stems)
        assert np.geterr()["under"] == "raise"
    assert memory.keep_freed_memory.cache_info().misses == 0
