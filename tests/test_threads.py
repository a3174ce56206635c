import itertools
import threading

import numpy as np  # noqa: F401 (loads a BLAS)
import pytest

from wold_index.blas import _libraries, one_blas_thread
from wold_index.parallel import running_ahead


def test_blas_gets_its_threads_back_after_users_that_overlap():
    pools = _libraries().select(threading_layer="pthreads")
    if not len(pools):
        pytest.skip("this BLAS has no limit for the whole process")
    entered, released = threading.Event(), threading.Event()

    def limits():
        return {pool["num_threads"] for pool in pools.info()}

    @one_blas_thread()
    def first_user():
        entered.set()
        released.wait()

    before = limits()
    (thread := threading.Thread(target=first_user)).start()
    entered.wait()
    with one_blas_thread():
        during = limits()
        released.set()
        thread.join()
    assert during == {1} and limits() == before


def test_running_ahead_keeps_the_order_and_stops_within_its_lead():
    numbers = itertools.count()
    with running_ahead(numbers, 4) as ahead:
        assert list(itertools.islice(ahead, 10)) == list(range(10))
    assert next(numbers) <= 14


def test_running_ahead_raises_an_error_in_its_place():
    with running_ahead((6 // n for n in (1, 2, 0, 3)), 8) as ahead:
        assert (next(ahead), next(ahead)) == (6, 3)
        with pytest.raises(ZeroDivisionError):
            next(ahead)
