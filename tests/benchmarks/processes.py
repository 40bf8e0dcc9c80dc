"""The time and peak memory of a whole process, start-up included. Linux only."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts from its parent's, so a bare interpreter launches it.
METER = """
import json, os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
start = time.perf_counter()
printed = subprocess.run(sys.argv[2:], check=True, stdout=subprocess.PIPE, text=True).stdout
seconds = time.perf_counter() - start
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6, printed]))
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float
    printed: str

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.megabytes:5.0f} MB"


def run(*command, cores=None):
    meter = [sys.executable, "-S", "-c", METER, str(cores or os.cpu_count()), *map(str, command)]
    return Cost(*json.loads(subprocess.run(meter, check=True, stdout=subprocess.PIPE).stdout))


def bss(words, cores=None):
    """The `bss` beside this interpreter."""
    return run(Path(sys.executable).with_name("bss"), *words.split(), cores=cores)


def in_turns(contenders, rounds):
    """Each one's median run, after a round that warms the caches."""
    runs = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds + 1)][1:]
    return {name: sorted((each[name] for each in runs), key=lambda c: c.seconds)[rounds // 2] for name in contenders}
