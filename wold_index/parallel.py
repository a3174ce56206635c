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

JOBS_A_THREAD = 3  # in flight, so that one slow job leaves no thread idle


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
def alongside(
    work: Callable[[Job], object], jobs: Iterable[Job], slack: int
) -> Iterator[Iterator[Job]]:
    """The same jobs, while a thread does `work` on each in order. It starts at once, stays within
    `slack` jobs of the caller, and has finished when the block ends. No slack needs no thread."""
    pending: deque[Future[object]] = deque()

    def handed_over() -> Iterator[Job]:
        for job in jobs:
            if slack:
                pending.append(pool.submit(work, job))
            else:
                work(job)
            if len(pending) > 2 * slack:
                pending.popleft().result()
            ahead.append(job)
            if len(ahead) > slack:
                yield ahead.popleft()
        yield from ahead

    ahead: deque[Job] = deque()
    pool = ThreadPoolExecutor(1)
    try:
        remaining = handed_over()
        yield chain(list(islice(remaining, 1)), remaining)
        for future in pending:
            future.result()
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
        yield from map_on(pool, work, chain(first, remaining), JOBS_A_THREAD * count)
