"""Exact search of a paged VA-file: shelves' boxes, pages' boxes, codes, and only then vectors.

Each stage gives a lower bound in code steps, and passes on only what is within the *limit*: the
largest bound that a row as near as the current k-th could have. Shelves and pages are taken
nearest first, so that the limit falls early.

A *queue* is a (2, capacity) int64 array of entries `bound << 32 | item`. Entries are gathered in
its first row and sorted into its second.
"""

from typing import Any

import numpy as np

from wold_index.backends import shortlist
from wold_index.backends.coding import LARGEST_SUM, unrounded_code
from wold_index.backends.distance import (
    allow_list,
    frozen,
    inlined_kernel,
    inner_kernel,
    l1_distance,
    prefetch_vector,
)
from wold_index.backends.paging import Pages
from wold_index.backends.simd import LANES, lane_bounds, lowest_bit, prefetch
from wold_index.compiled import kernel

WORK = ("shelves", "pages", "distances")
# numba would compile a callee once more for a literal 0.
_NONE: Any = np.int64(0)
_ITEM = 2**32 - 1
# Queues are sorted to this many levels: a finer order saves nothing.
_BUCKETS = 64
# The nearest shelf is searched alone, then ever more shelves together.
_ROUND_GROWTH = 16
# A fetch from RAM lasts about as long as reading this many pages.
_PAGES_AHEAD = 6
# Rows that pass wait until there are this many, while their vectors are fetched.
_BATCH = 64


def search_pages(
    pages: Pages, queries: np.ndarray, k: int, allowed: np.ndarray | None, radius: float | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Float64 distances and rows, both (m, k), and the total of each kind of WORK done."""
    distances, rows, pool = shortlist.empty_results(len(queries), k)
    work = np.zeros(len(WORK), np.int64)
    _search(
        *pages[:-1],
        frozen(queries, np.float64),
        queries.dtype == pages.vectors.dtype == np.float32,
        allow_list(allowed),
        np.inf if radius is None else float(radius),
        pool,
        distances,
        rows,
        work,
    )
    return distances, rows, work


@kernel()
def _search(
    coding: np.ndarray,
    vectors: np.ndarray,
    codes: np.ndarray,
    page_boxes: np.ndarray,
    shelf_boxes: np.ndarray,
    rows: np.ndarray,
    following: np.ndarray,
    queries: np.ndarray,
    single: bool,
    allowed: np.ndarray,
    radius: float,
    pool: np.ndarray,
    distances: np.ndarray,
    nearest: np.ndarray,
    work: np.ndarray,
) -> None:
    groups, k = codes.shape[1], nearest.shape[1]
    unrounded, code = np.empty(groups), np.empty(groups, np.uint32)
    bounds, starts = np.empty(LANES, np.uint16), np.empty(_BUCKETS + 1, np.int64)
    shelves, pages = np.empty((2, len(page_boxes)), np.int64), np.empty((2, len(codes)), np.int64)
    waiting = np.empty((2, _BATCH + LANES), np.int64)

    for number in range(len(queries)):
        query, standing = queries[number], shortlist.start(radius)
        ruler = _encode_query(query, coding, unrounded, code)
        limit = _limit(radius, ruler)
        shelf_count = _NONE
        for block in range(len(shelf_boxes)):
            shelf_count = _gather(
                shelf_boxes, block, code, limit, bounds, shelves, shelf_count, len(page_boxes)
            )
        _sort(shelves, shelf_count, starts)

        begin, end = 0, 1
        while begin < shelf_count:
            page_count = _NONE
            for i in range(begin, min(end, shelf_count)):
                if shelves[1, i] >> 32 <= limit:
                    work[0] += 1
                    shelf = shelves[1, i] & _ITEM
                    page_count = _gather(
                        page_boxes, shelf, code, limit, bounds, pages, page_count, len(codes)
                    )
            _sort(pages, page_count, starts)
            begin, end = end, end * _ROUND_GROWTH

            count = _NONE
            for i in range(page_count):
                if pages[1, i] >> 32 <= limit:
                    work[1] += 1
                    ahead = pages[1, min(i + _PAGES_AHEAD, page_count - 1)] & _ITEM
                    for g in range(groups):
                        prefetch(codes, (ahead * groups + g) * LANES)
                    page = pages[1, i] & _ITEM
                    start = page * groups * LANES
                    mask = lane_bounds(codes, start, start, code, limit, bounds)
                    if mask and len(allowed):
                        mask = _keep_allowed(mask, page, rows, allowed)
                    while mask:
                        position = page * LANES + lowest_bit(mask)
                        mask &= mask - 1
                        prefetch_vector(vectors, position)
                        waiting[0, count] = position
                        count += position < len(rows)  # the last page has spare lanes
                if count >= _BATCH or i == page_count - 1:
                    work[2] += count
                    standing = _measure(
                        waiting,
                        count,
                        vectors,
                        rows,
                        following,
                        query,
                        single,
                        allowed,
                        pool,
                        standing,
                        k,
                    )
                    limit, count = _limit(shortlist.reach_of(standing), ruler), 0
        shortlist.finish(pool, standing, distances[number], nearest[number])


@inner_kernel
def _encode_query(
    query: np.ndarray, coding: np.ndarray, unrounded: np.ndarray, code: np.ndarray
) -> tuple[float, float, float]:
    """Write the code as `lane_bounds` reads it, and return the *ruler* that `_limit` needs."""
    outside = unrounded_code(query, coding, unrounded)
    rounding = len(code) / 2 + 0.01  # half a step for each stored code, and float64's errors
    for g in range(len(code)):
        code[g] = int(np.rint(unrounded[g])) * 0x01010101
        rounding += abs(np.rint(unrounded[g]) - unrounded[g])
    return outside, abs(coding[0].weight), rounding


@inlined_kernel
def _limit(distance: float, ruler: tuple[float, float, float]) -> int:
    """The largest bound of a row whose distance, even rounded to float32, is at most this."""
    outside, scale, rounding = ruler
    steps = (distance * (1 + 2.0**-22) - outside) * scale + rounding
    return int(max(steps, 0.0)) if steps < LARGEST_SUM else LARGEST_SUM  # NaN excludes nothing


@inlined_kernel
def _gather(
    boxes: np.ndarray,
    block: int,
    code: np.ndarray,
    limit: int,
    bounds: np.ndarray,
    queue: np.ndarray,
    count: int,
    total: int,
) -> int:
    """Enqueue those of a block's 64 boxes that are within the limit."""
    size = len(code) * LANES
    mask = lane_bounds(boxes, 2 * block * size, (2 * block + 1) * size, code, limit, bounds)
    return _enqueue(mask, block, bounds, queue, count, total)


@inlined_kernel
def _enqueue(
    mask: int, block: int, bounds: np.ndarray, queue: np.ndarray, count: int, total: int
) -> int:
    """Append the lanes in `mask`, but no spare lane beyond `total` items; return the new count."""
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        if block * LANES + lane < total:
            queue[0, count] = np.int64(bounds[lane]) << 32 | block * LANES + lane
            count += 1
    return count


@inlined_kernel
def _keep_allowed(mask: int, page: int, rows: np.ndarray, allowed: np.ndarray) -> int:
    """Clear the lanes whose only row is not allowed."""
    unchecked = mask
    while unchecked:
        lane = lowest_bit(unchecked)
        unchecked &= unchecked - 1
        row = rows[min(page * LANES + lane, len(rows) - 1)]
        if row >= 0:
            mask ^= np.int64(not allowed[row]) << lane
    return mask


@inner_kernel
def _sort(queue: np.ndarray, count: int, starts: np.ndarray) -> None:
    """A counting sort on the leading bits of the bounds."""
    largest, shift = 0, 32
    for i in range(count):
        largest = max(largest, queue[0, i])
    while largest >> shift >= _BUCKETS:
        shift += 1
    for bucket in range(_BUCKETS + 1):
        starts[bucket] = 0
    for i in range(count):
        starts[(queue[0, i] >> shift) + 1] += 1
    for bucket in range(_BUCKETS):
        starts[bucket + 1] += starts[bucket]
    for i in range(count):
        bucket = queue[0, i] >> shift
        queue[1, starts[bucket]] = queue[0, i]
        starts[bucket] += 1


@inlined_kernel
def _measure(
    waiting: np.ndarray,
    count: int,
    vectors: np.ndarray,
    rows: np.ndarray,
    following: np.ndarray,
    query: np.ndarray,
    single: bool,
    allowed: np.ndarray,
    pool: np.ndarray,
    standing: shortlist.Standing,
    k: int,
) -> shortlist.Standing:
    """Take the exact distance of each waiting position, and shortlist the rows of the near ones."""
    positions, keys, near = waiting[0], waiting[1], 0
    for i in range(count):  # without a branch, so that the distances overlap in the processor
        position = positions[i]
        key = shortlist.key_of(l1_distance(vectors, position, query, single))
        positions[near], keys[near] = position, key
        near += key <= standing[1]
    for i in range(near):
        prefetch(rows, positions[i])
    for i in range(near):
        repeated = rows[positions[i]] < 0
        row: Any = np.int64(~rows[positions[i]] if repeated else rows[positions[i]])
        while row >= 0 and shortlist.wanted(standing, keys[i], row):
            if len(allowed) == 0 or allowed[row]:
                standing = shortlist.append(pool, standing, k, keys[i], row)
            row = following[row] if repeated else -1
    return standing
