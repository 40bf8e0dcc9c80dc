"""Work shared between the caller and a pool."""

import signal
import subprocess
import sys
import threading
import time

import pytest

from bss_cli.core.runtime.threads import each, in_order, uninterrupted, using_threads


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("share", [each, in_order])
def test_each_item_is_done_once_and_in_order_on_no_more_threads_than_allowed(share, count):
    done = []

    def square(number):
        time.sleep(number % 3 / 1000)
        done.append((number, threading.get_ident()))
        return number**2

    with using_threads(count):
        assert list(share(square, range(60))) == [number**2 for number in range(60)]
    numbers, threads = zip(*done, strict=True)
    assert sorted(numbers) == list(range(60))
    assert len({*threads, threading.get_ident()}) <= count


def test_the_caller_works_too_and_nested_work_stays_on_its_thread():
    both = threading.Barrier(2, timeout=30)

    def nested(_):
        both.wait()
        return {threading.get_ident(), *each(lambda _: threading.get_ident(), range(8))}

    with using_threads(2):
        first, second = each(nested, range(2))
    assert len(first) == len(second) == 1
    assert threading.get_ident() in first ^ second


def test_the_earliest_item_gives_the_error_even_if_it_fails_last():
    later_failed = threading.Event()

    def fail(number):
        if number == 0:
            later_failed.wait(30)
        later_failed.set()
        raise ValueError(number)

    with using_threads(2), pytest.raises(ValueError, match=r"^0$"):
        each(fail, range(4))


def test_in_order_runs_only_a_few_items_ahead_of_a_slow_reader():
    begun = []
    with using_threads(2):
        for number, _ in enumerate(in_order(begun.append, range(30))):
            time.sleep(0.002)
            assert max(begun) <= number + 4


INTERRUPTED_OFTEN = """
import signal
from bss_cli.core.runtime.threads import each, using_threads

signal.signal(signal.SIGALRM, signal.default_int_handler)
for number in range(500):
    try:
        with using_threads(2):
            signal.setitimer(signal.ITIMER_REAL, 1e-4 + 2e-6 * number)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                each(abs, range(4))
            signal.raise_signal(signal.SIGALRM)  # in case the first came in a finaliser, which swallows it
    except KeyboardInterrupt:
        print(end=".")
"""


def test_ctrl_c_at_any_moment_leaves_no_thread_stuck():
    run = subprocess.run([sys.executable, "-c", INTERRUPTED_OFTEN], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout) == (0, "." * 500)


def test_ctrl_c_waits_for_uninterrupted_work():
    done = []

    def work():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        time.sleep(0.1)
        done.append(True)

    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            uninterrupted(work)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert done
