import itertools
import threading

import pytest

from taxobayes.core.parallel import ordered_map

any_threads = pytest.mark.parametrize("threads", [1, 2, 5])


@any_threads
@pytest.mark.parametrize("count", [0, 1, 100])
def test_same_as_map(threads, count):
    assert list(ordered_map(str, range(count), threads)) == list(map(str, range(count)))


def test_order_holds_when_a_later_item_ends_first():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return item

    assert list(ordered_map(work, range(4), 2)) == [0, 1, 2, 3]


@any_threads
def test_reads_at_most_two_items_a_thread_ahead(threads):
    source = itertools.count()
    results = ordered_map(abs, source, threads)
    assert list(itertools.islice(results, 20)) == list(range(20))
    results.close()
    assert next(source) < 20 + 2 * threads


@any_threads
def test_earliest_failure_is_raised(threads):
    def items():
        yield from ("1", "first", "second")
        raise OSError("the source failed later")

    with pytest.raises(ValueError, match="first"):
        list(ordered_map(int, items(), threads))


@any_threads
def test_failure_of_the_source_is_raised(threads):
    with pytest.raises(ValueError, match="bad"):
        list(ordered_map(abs, map(int, ["1", "bad"]), threads))


def test_closing_ends_the_threads():
    results = ordered_map(lambda _: threading.current_thread(), itertools.count(), 3)
    worker = next(results)
    assert worker.is_alive()
    results.close()
    assert not worker.is_alive()
