"""Ordered, bounded work on a thread pool or on any other executor."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

from wold_index.checks import whole_number

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the CPUs that this process may use."""
    if threads is not None:
        return whole_number("threads", threads)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_on(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], in_flight: int
) -> Iterator[Result]:
    """Results in order, with at most `in_flight` of them held at a time."""
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(work, job))
            if len(pending) >= in_flight:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def running_ahead(results: Iterator[Result], lead: int) -> Iterator[Iterator[Result]]:
    """The same results, none of them None. A thread starts on them at once, up to `lead` ahead."""

    def drawn() -> Iterator[Result]:
        while (result := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, results, None))
            yield result

    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, results, None) for _ in range(lead))
        yield drawn()
    finally:
        pool.shutdown(cancel_futures=True)


def map_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None
) -> Iterator[Result]:
    """Results in order. One job, or one thread, runs on the caller's thread."""
    count = thread_count(threads)
    remaining = iter(jobs)
    first = list(islice(remaining, 2))
    if count == 1 or len(first) < 2:
        yield from map(work, chain(first, remaining))
        return
    with ThreadPoolExecutor(count) as pool:
        yield from map_on(pool, work, chain(first, remaining), in_flight=3 * count)
