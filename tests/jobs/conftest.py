import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest


class Processes:
    """Starts real processes, each in a group of its own, and can hold one midway through its stems."""

    STALLING = str(Path(__file__).with_name("stalling.py"))

    def __init__(self, folder):
        self.gate, self._started = folder / "gate", []

    def python(self, *words, **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
        env = os.environ | {"STALL": str(self.gate), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, *map(str, words)]
        # A shell that runs the tests in the background has them ignore Ctrl-C, and children would inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self._started.append(subprocess.Popen(command, env=env, text=True, start_new_session=True, **how))
        signal.signal(signal.SIGINT, before)
        return self._started[-1]

    def stalled_bss(self, *words):
        """The command's process, and the id of whichever process is writing recording `b`."""
        self.gate.write_text("")
        process = self.python(self.STALLING, *words)
        return process, int(self.wait_for(self.gate.read_text))

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return value

    def close(self):
        for process in self._started:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                process.communicate()


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    started = Processes(tmp_path_factory.mktemp("processes"))
    yield started
    started.close()
