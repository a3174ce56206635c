import itertools
import threading
import time

import numpy as np  # noqa: F401 (loads a BLAS)
import pytest

from wold_index.blas import _libraries, one_blas_thread
from wold_index.parallel import alongside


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


@pytest.mark.parametrize("slack", [0, 1, 4, 50])
def test_work_alongside_is_done_in_order_and_stays_within_its_slack(slack):
    done = []

    def work(job):
        time.sleep(0.001)
        done.append(job)

    with alongside(work, range(30), slack) as jobs:
        seen = [(job, len(done)) for job in jobs]
    assert [job for job, _ in seen] == done == list(range(30))
    assert all(abs(count - job - 1) <= 2 * slack for job, count in seen)


def test_work_alongside_starts_before_a_job_is_asked_for_and_stops_with_an_error():
    numbers, started = itertools.count(), threading.Event()
    with pytest.raises(KeyError), alongside(lambda _: started.set(), numbers, 4):
        assert started.wait(30)
        raise KeyError
    assert next(numbers) == 5


@pytest.mark.parametrize("slack", [0, 1, 50])
@pytest.mark.parametrize("jobs", [[0, 1, 2, 3, 4], [1, 2, 3, 4, 0]])
def test_an_error_alongside_reaches_the_caller(jobs, slack):
    with pytest.raises(ZeroDivisionError), alongside(lambda n: 6 // n, jobs, slack) as same:
        list(same)
