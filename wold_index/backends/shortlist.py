"""The k nearest rows so far, by distance and then by row.

Rows are appended to a *pool*, which quickselect cuts back to k whenever it fills. At large k that
is several times quicker than a heap. A pool is a (3, capacity) int64 array: keys, rows, and
quickselect's stack. A *key* is the bits of a float64 distance, which sort as distances do.
"""

from typing import Any

import numpy as np

from wold_index.backends.distance import inlined_kernel, inner_kernel

# How many rows the pool holds, then the key and the row that a newcomer must precede.
Standing = tuple[Any, Any, Any]
_NO_ROW = np.iinfo(np.int64).max


def empty_results(count: int, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for the float64 distances and the rows of `count` queries, and a pool for them."""
    # A larger pool is cut less often, but lets the k-th distance, which prunes, go stale.
    pool = np.empty((3, k + k // 3 + 8), np.int64)
    return np.empty((count, k)), np.empty((count, k), np.int64), pool


@inlined_kernel
def key_of(distance: float) -> np.int64:
    return np.float64(distance).view(np.int64)


@inlined_kernel
def reach_of(standing: Standing) -> float:
    """No row farther than this is wanted."""
    return np.int64(standing[1]).view(np.float64)


@inlined_kernel
def start(radius: float) -> Standing:
    return np.int64(0), key_of(radius + 0.0), _NO_ROW  # the sum turns −0 into 0


@inlined_kernel
def wanted(standing: Standing, key: int, row: int) -> bool:
    return _precedes(key, row, standing[1], standing[2])


@inlined_kernel
def append(pool: np.ndarray, standing: Standing, k: int, key: int, row: int) -> Standing:
    """Add a row that is `wanted`."""
    count = standing[0]
    pool[0, count], pool[1, count] = key, row
    standing = count + 1, standing[1], standing[2]
    return cut(pool, standing, k) if count + 1 == pool.shape[1] else standing


@inlined_kernel
def cut(pool: np.ndarray, standing: Standing, k: int) -> Standing:
    """Keep the k nearest, if there are so many."""
    if standing[0] < k:
        return standing
    _order(pool, standing[0], k - 1, k)
    return k, pool[0, k - 1], pool[1, k - 1]


@inner_kernel
def finish(pool: np.ndarray, standing: Standing, distances: np.ndarray, rows: np.ndarray) -> None:
    """Write the nearest in order, padded with inf and -1."""
    _order(pool, standing[0], np.int64(0), len(rows))
    for slot in range(len(rows)):
        filled = slot < standing[0]
        distances[slot] = np.int64(pool[0, slot]).view(np.float64) if filled else np.inf
        rows[slot] = pool[1, slot] if filled else -1


@inlined_kernel
def _precedes(key: int, row: int, other_key: int, other_row: int) -> bool:
    return key < other_key + (row < other_row)


@inner_kernel
def _order(pool: np.ndarray, count: int, first: int, stop: int) -> None:
    """Quicksort `count` entries, but only as far as it takes to settle the slots [first, stop)."""
    keys, rows, ends = pool[0], pool[1], pool[2]
    begin, end, depth = np.int64(0), np.int64(count), 0
    while begin < min(stop, count):
        if end - begin < 2 or end <= first:
            if depth == 0:
                break
            depth -= 1
            begin, end = end + 1, ends[depth]
            continue
        # Golden-ratio hashing scatters the pivots, so that ordered input is not quadratic.
        pivot = begin + (((begin + end) * 0x9E3779B1 & 0xFFFFFFFF) * (end - begin) >> 32)
        key, row = keys[pivot], rows[pivot]
        keys[pivot], rows[pivot] = keys[end - 1], rows[end - 1]
        # Lomuto's partition, with no branch to mispredict. Unsigned indexes skip numba's wrapping.
        middle = np.uint64(begin)
        for i in range(np.uint64(begin), np.uint64(end - 1)):
            own_key, own_row = keys[i], rows[i]
            keys[i], rows[i] = keys[middle], rows[middle]
            keys[middle], rows[middle] = own_key, own_row
            middle += np.uint64(_precedes(own_key, own_row, key, row))
        keys[end - 1], rows[end - 1] = keys[middle], rows[middle]
        keys[middle], rows[middle] = key, row
        ends[depth], end = end, np.int64(middle)
        depth += 1
