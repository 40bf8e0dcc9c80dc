import os

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from bss_cli.cli import bss as command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture
def bss(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        result = CliRunner().invoke(command, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == code, result.output
        if os.name == "nt":  # so that a test may spell the paths in messages one way
            for stream in ("stdout_bytes", "stderr_bytes", "output_bytes"):
                if not (text := getattr(result, stream)).startswith(b"{"):
                    setattr(result, stream, text.replace(b"\\", b"/"))
        return result

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)
