import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import tenfill
from tenfill import InputError
from tenfill.solver.engine import Split
from tenfill.threads import alone, each, in_turn, workers


@pytest.fixture
def blas_threads():
    """Reads the limit of NumPy's BLAS, which is 3 when the test starts."""
    blas = ThreadpoolController().select(user_api="blas")
    if not blas.lib_controllers:
        pytest.skip("this BLAS has no limit to set")
    with blas.limit(limits=3):
        yield lambda: [library.num_threads for library in blas.lib_controllers]


@pytest.mark.parametrize("method", ["auto", "trbo-equal"])
def test_any_number_of_workers_gives_the_same_bits(made, method, monkeypatch):
    given, used, shrink = made.gaps(made.smooth((40, 36, 24))), set(), Split.shrink

    def watched(*arguments, **options):
        used.add(threading.get_ident())
        shrink(*arguments, **options)

    monkeypatch.setattr(Split, "shrink", watched)
    one = tenfill.fill(given, method=method, effort="quick", workers=1)
    assert len(used) == 1
    many = tenfill.fill(given, method=method, effort="quick", workers=5)
    assert len(used) > 2
    np.testing.assert_array_equal(one.filled, many.filled)
    np.testing.assert_array_equal(one.std, many.std)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_nested_work_keeps_its_order_and_its_number_of_threads(count):
    used = set()

    def cell(number):
        used.add(threading.get_ident())
        return number

    with workers(count):
        table = each(lambda row: each(cell, range(5 * row, 5 * row + 5)), range(6))
    assert table == np.arange(30).reshape(6, 5).tolist()
    assert len(used) <= count


def test_workers_run_at_the_same_time():
    meeting = threading.Barrier(3, timeout=20)
    with workers(3):
        assert sorted(each(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_the_blas_is_serial_inside_and_restored_after_an_error(blas_threads):
    before = blas_threads()
    with workers(2):
        assert 1 in blas_threads()
    with pytest.raises(ZeroDivisionError), workers(2):
        each(lambda number: 1 / number, [1, 0, 2])
    assert blas_threads() == before


def test_fills_that_overlap_in_time_restore_the_blas(made, blas_threads):
    before, given = blas_threads(), made.gaps(made.low_rank((10, 9, 8)))
    with ThreadPoolExecutor(3) as pool:
        fills = list(pool.map(lambda _: tenfill.fill(given, method="snn").filled, range(6)))
    assert blas_threads() == before
    assert all(np.array_equal(filled, fills[0]) for filled in fills)


def test_no_workers_is_refused():
    with pytest.raises(InputError, match="workers"), workers(0):
        pass


def test_the_blas_is_limited_from_any_thread_and_restored_by_the_last_to_leave(blas_threads):
    before = blas_threads()  # a BLAS that was built without threads stays at 1
    first, second = (workers(1), ThreadPoolExecutor(1)), (workers(1), ThreadPoolExecutor(1))
    for context, thread in (first, second):
        thread.submit(context.__enter__).result()
        assert set(blas_threads()) == {1}
    for context, thread in (first, second):
        thread.submit(context.__exit__, None, None, None).result()
        thread.shutdown()
    assert blas_threads() == before
    assert 3 in before


def test_nested_work_that_is_done_holds_no_memory_while_others_wait():
    def nested():
        array = np.ones(3)
        each(array.take, range(3))
        return weakref.ref(array)

    with workers(2):
        assert all(each(lambda _: nested()() is None, range(40))[:30])


def test_work_that_must_be_alone_stays_on_its_thread_unless_it_is_the_hosts():
    def thread(_):
        return threading.current_thread()

    with workers(2), alone():
        assert set(each(thread, range(4))) == {thread(None)}
        assert thread(None) not in each(thread, range(4), host=True)


@pytest.mark.parametrize("count", [1, 2])
def test_answers_that_are_taken_in_turn_are_not_kept(count):
    with workers(count):
        answers = in_turn(np.zeros, range(1, 40))
        taken = [weakref.ref(next(answers)) for _ in range(30)]
        assert all(answer() is None for answer in taken[:20])
        assert [len(answer) for answer in answers] == list(range(31, 40))
