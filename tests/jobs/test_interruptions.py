"""Real processes, killed, interrupted and out of disk."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.platforms import posix_only
from tests.recordings import contents, mixture, save, save_batch


@pytest.fixture
def unbroken(bss):
    """The stems of a batch that nothing disturbed."""
    save_batch("in")
    bss("separate-sos", "in", "-o", "unbroken")
    return contents("unbroken", "*.wav")


def finished(folder="separated"):
    return {name: data for name, data in contents(folder, "*.wav").items() if "/." not in name}


def assert_resumes(bss, unbroken):
    assert finished().items() <= unbroken.items()
    assert not Path("separated/b/report.json").exists()
    bss("separate-sos", "in", "--resume")
    assert finished() == unbroken
    assert contents("separated").keys() == contents("unbroken").keys()


@posix_only
@pytest.mark.parametrize("inputs", ["in", "in/b.wav"])
def test_ctrl_c_exits_130_and_leaves_nothing_partial(bss, processes, unbroken, inputs):
    process, _ = processes.stalled_bss("separate-sos", inputs)
    os.killpg(process.pid, signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "interrupted" in stderr and "Traceback" not in stderr
    assert not Path("separated/b").exists()
    assert_resumes(bss, unbroken)


@pytest.mark.parametrize(
    ("inputs", "how"), [("in", "kill"), *([("in", "terminate"), ("in/b.wav", "kill")] if os.name == "posix" else [])]
)
def test_a_killed_run_leaves_no_worker_and_resumes(bss, processes, unbroken, inputs, how):
    process, _ = processes.stalled_bss("separate-sos", inputs)
    getattr(process, how)()
    process.communicate(timeout=60)  # the pipes close only once every worker has gone too
    assert Path("separated/b/.bss-results").exists()
    assert_resumes(bss, unbroken)


@posix_only
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_worker_costs_only_its_file(bss, processes, unbroken, jobs):
    process, worker = processes.stalled_bss("separate-sos", "in", "-j", jobs)
    os.kill(worker, signal.SIGKILL)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "in/b.wav: its worker was killed by signal 9" in stderr
    assert stderr.endswith("2 done, 0 skipped, 1 failed:\n  in/b.wav\n")
    assert_resumes(bss, unbroken)


def test_a_kill_while_overwriting_keeps_the_earlier_results(bss, processes):
    save("b.wav")
    bss("separate-sos", "b.wav")
    before = contents("separated")
    process, _ = processes.stalled_bss("separate-sos", "b.wav", "--overwrite", "--channel", 2)
    process.kill()
    process.communicate()
    assert "skipped" in bss("separate-sos", "b.wav", "--resume").stderr
    assert contents("separated") == before


@posix_only
@pytest.mark.parametrize("how", ["no reader", "closed"])
def test_a_batch_finishes_though_nobody_reads_its_output(processes, unbroken, how):
    reader, writer = os.pipe()
    os.close(reader)
    close = (lambda: os.close(1)) if how == "closed" else None
    process = processes.python("-m", "bss_cli", "separate-sos", "in", stdout=writer, preexec_fn=close)
    os.close(writer)
    assert process.communicate(timeout=60)[1].endswith("3 done, 0 skipped, 0 failed\n")
    assert (process.returncode, finished()) == (0, unbroken)


def test_a_second_run_waits_for_the_first_and_keeps_its_result(bss, processes):
    first, _ = processes.stalled_bss("separate-sos", save("b.wav"), "--resume")
    second = processes.python("-m", "bss_cli", "separate-sos", "b.wav", "--resume")
    assert "waiting for another run" in second.stderr.readline()
    processes.gate.unlink()
    assert "skipped" in second.communicate(timeout=60)[1]
    first.communicate(timeout=60)
    assert first.returncode == second.returncode == 0
    assert contents("separated/b").keys() == {".bss-results", "report.json", "source_1.wav", "source_2.wav"}


def room_for(size):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@posix_only
def test_a_full_disk_costs_the_file_that_does_not_fit(bss, processes):
    save_batch("in")
    save("in/b.wav", mixture(seconds=4))
    bss("separate-sos", "in", "-o", "unbroken")
    process = processes.python("-m", "bss_cli", "separate-sos", "in", preexec_fn=room_for(150_000))
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "in/b.wav: cannot write in separated/b: File too large" in stderr
    assert sorted(path.name for path in Path("separated").iterdir()) == ["a", "c"]
    assert_resumes(bss, contents("unbroken", "*.wav"))


@posix_only
def test_a_full_disk_keeps_the_earlier_results(bss, processes):
    save("a.wav", mixture(3))
    bss("separate-sos", "a.wav", "-n", 2)
    before = contents("separated")
    process = processes.python("-m", "bss_cli", "separate-sos", "a.wav", "--overwrite", preexec_fn=room_for(50_000))
    process.communicate(timeout=60)
    assert process.returncode == 1
    assert contents("separated") == before


@posix_only
def test_a_terminal_shows_a_bar_with_the_time_left(bss, processes):
    import pty
    import termios

    save_batch("in")
    screen, line = pty.openpty()
    termios.tcsetwinsize(line, (24, 80))
    process = processes.python("-m", "bss_cli", "separate-sos", "in", stderr=line)
    os.close(line)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"separating 3 files" in shown and b"%|" in shown and b" left" in shown
    assert len(process.communicate()[0].splitlines()) == 6


def test_one_file_imports_only_what_it_needs(bss, processes):
    save("a.wav")
    _, imports = processes.python("-X", "importtime", "-m", "bss_cli", "separate-sos", "a.wav").communicate()
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in imports.splitlines()}
    assert "soundfile" in loaded
    assert not loaded & {"scipy", "tqdm", "multiprocessing", "ruamel", "distributed", "matplotlib", "jinja2", "av"}
