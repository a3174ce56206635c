"""Kill a writer at random moments, and check what is left. test_crashes.py runs this.

It forks, which takes a process of its own, and spares each writer the time to start Python.
"""

import os
import signal
import sys
import time
from collections import Counter

import numpy as np

import wold_index as wi
from tests.support import noise

START = 100


def operation(step):
    """What the writer does at a step, as a kind and an id."""
    kind = ["add", "delete", "add", "compact", "add", "delete"][step % 6]
    return kind, str(step * 7 % START)


def perform(index, step):
    kind, name = operation(step)
    if kind == "add":
        index.add(noise(step), ids=name, metadata={"step": step}, threads=1)
    elif kind == "delete":
        index.delete(name)
    else:
        index.compact(threads=1)


def after(state, steps):
    state = dict(state)
    for step in steps:
        kind, name = operation(step)
        if kind == "add":
            state[name] = step
        elif kind == "delete":
            state.pop(name, None)
    return state


def state_of(index):
    return {row["id"]: row["step"] for row in index.scan().to_pylist()}


def main(path, kills):
    images = [noise(1000 + seed) for seed in range(START)]
    index = wi.Index.build(path, images, metadata={"step": -1}, threads=1)
    for steps in (range(6), range(6, 12)):  # the first round loads the kernels
        started = time.perf_counter()
        for step in steps:
            perform(index, step)
    seconds, done = (time.perf_counter() - started) / 6, 12
    rng, interrupted, state = np.random.default_rng(0), Counter(), state_of(index)
    for _ in range(kills):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                index = wi.Index.open(path)
                for step in range(done, sys.maxsize):
                    os.write(writing, b".")
                    perform(index, step)
            finally:
                os._exit(1)
        os.close(writing)
        os.read(reading, 1)
        time.sleep(rng.uniform(0, 3 * seconds))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the writer failed by itself"
        killed = done + len(os.read(reading, 4096))  # each further dot acknowledges a step
        os.close(reading)
        index = wi.Index.open(path)
        index.verify()
        old = after(state, range(done, killed))
        state = state_of(index)
        assert state in (old, after(old, [killed]))
        assert len(index.search(noise(0), 5)) == 5
        interrupted[operation(killed)[0]] += 1
        done = killed + 1
    index.compact()
    assert len(os.listdir(path)) == 5  # noqa: PTH208
    print(*sorted(interrupted))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
