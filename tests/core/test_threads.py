"""Work shared between the caller and a pool."""

import threading
import time

import pytest

from bss_cli.core.threads import each, in_order, using_threads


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
