"""Lays vectors out for search: similar rows share a page, and similar pages share a shelf."""

from typing import NamedTuple

import numpy as np

from wold_index.backends.coding import encode, learn_coding
from wold_index.backends.nearest import frozen
from wold_index.backends.simd import LANES
from wold_index.compiled import kernel
from wold_index.errors import LimitError

MOST_ROWS = 2**30
# Rows looked at to choose the group along which to split.
_SPLIT_SAMPLE = 256


class Pages(NamedTuple):
    """A VA-file's arrays. A *position* is the place of a distinct vector in page order."""

    coding: np.ndarray  # (width,) DIMENSION
    vectors: np.ndarray  # (positions, width)
    codes: np.ndarray  # (pages, groups, 64): a lane is a position
    page_boxes: np.ndarray  # (shelves, 2, groups, 64): least and greatest codes; a lane is a page
    shelf_boxes: np.ndarray  # (⌈shelves / 64⌉, 2, groups, 64): the same; a lane is a shelf
    rows: np.ndarray  # (positions,): the vector's only row, or ~(where its rows start in `copies`)
    copies: np.ndarray  # the ascending rows of each repeated vector, the last one as ~row
    positions: np.ndarray  # (n,): where each row's vector stands


def lay_out(vectors: np.ndarray, bits: int) -> Pages:
    """The VA-file of (n, width) finite float32 or float64 vectors, n ≥ 1."""
    if len(vectors) > MOST_ROWS:
        raise LimitError(f"a VA-file holds at most {MOST_ROWS:,} vectors, not {len(vectors):,}")
    vectors = frozen(vectors)
    originals = _first_equal_rows(frozen(vectors.view(np.uint32)))
    distinct = np.flatnonzero(originals == np.arange(len(vectors), dtype=np.int32))
    coding = learn_coding(vectors, distinct, bits)
    codes = encode(vectors, coding)
    _sort_into_pages(codes, distinct)

    positions = np.empty(len(vectors), np.int32)
    positions[distinct] = np.arange(len(distinct))
    positions = positions[originals]
    codes = _lanes(codes.take(distinct, axis=0))
    low, high = codes.min(axis=2), codes.max(axis=2)
    page_boxes = _lanes(np.stack([low, high], axis=1))
    low, high = page_boxes[:, 0].min(axis=2), page_boxes[:, 1].max(axis=2)
    shelf_boxes = _lanes(np.stack([low, high], axis=1))
    ordered = vectors.take(distinct, axis=0, out=_aligned((len(distinct), vectors.shape[1]), vectors.dtype), mode="clip")
    rows, copies = _list_rows(distinct, positions)
    return Pages(coding, ordered, codes, page_boxes, shelf_boxes, rows, copies, positions)


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An empty array that starts on a cache line, so that no load straddles two."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.empty(size + LANES, np.uint8)
    start = -memory.ctypes.data % LANES
    return memory[start : start + size].view(dtype).reshape(shape)


def _lanes(items: np.ndarray) -> np.ndarray:
    """(n, ...) as (⌈n / 64⌉, ..., 64). The last item fills the spare lanes."""
    padded = np.concatenate([items, items[-1:].repeat(-len(items) % LANES, axis=0)])
    blocks = np.moveaxis(padded.reshape(-1, LANES, *items.shape[1:]), 1, -1)
    result = _aligned(blocks.shape, items.dtype)
    result[:] = blocks
    return result


def _list_rows(first_rows: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Pages.rows` and `Pages.copies`."""
    counts = np.bincount(positions)
    repeated = counts > 1
    copies = np.flatnonzero(repeated[positions])
    copies = copies[np.argsort(positions[copies], kind="stable")].astype(np.int32)
    ends = np.cumsum(counts[repeated])
    copies[ends - 1] = ~copies[ends - 1]
    rows = first_rows.astype(np.int32)
    rows[repeated] = ~(ends - counts[repeated])
    return rows, copies


@kernel()
def _first_equal_rows(words: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same bits, found through an open hash table."""
    count, width = words.shape
    table = np.empty(2 * count, np.int32)
    for slot in range(len(table)):
        table[slot] = -1
    originals = np.empty(count, np.int32)
    for row in range(count):
        mixed = np.uint64(0)
        for j in range(width):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ words[row, j]) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(mixed >> np.uint64(32)) * len(table) >> 32
        while table[slot] >= 0:
            j = 0
            while j < width and words[row, j] == words[table[slot], j]:
                j += 1
            if j == width:
                break
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = row
        originals[row] = table[slot]
    return originals


@kernel()
def _sort_into_pages(codes: np.ndarray, rows: np.ndarray) -> None:
    """Order `rows` as the leaves of a k-d tree whose splits fall between shelves, then pages."""
    groups = codes.shape[1]
    keys, spare = np.empty(len(rows), np.uint8), np.empty(len(rows), np.int64)
    starts, moments = np.empty(257, np.int64), np.empty((2, groups), np.int64)
    stack, depth = np.empty((64, 2), np.int64), 1
    stack[0, 0], stack[0, 1] = 0, len(rows)
    while depth:
        depth -= 1
        begin, end = stack[depth, 0], stack[depth, 1]
        if end - begin <= LANES:
            continue

        moments[:] = 0
        sample = range(begin, end, (end - begin - 1) // _SPLIT_SAMPLE + 1)
        for i in sample:
            for g in range(groups):
                moments[0, g] += codes[rows[i], g]
                moments[1, g] += np.int64(codes[rows[i], g]) ** 2
        widest, most = 0, 0
        for g in range(groups):
            spread = moments[1, g] * len(sample) - moments[0, g] ** 2
            if spread > most:
                widest, most = g, spread

        starts[:] = 0
        for i in range(begin, end):
            keys[i], spare[i] = codes[rows[i], widest], rows[i]
            starts[keys[i] + 1] += 1
        for key in range(256):
            starts[key + 1] += starts[key]
        for i in range(begin, end):
            rows[begin + starts[keys[i]]] = spare[i]
            starts[keys[i]] += 1

        unit = LANES * LANES if end - begin > LANES * LANES else LANES
        middle = begin + (end - begin + unit - 1) // unit // 2 * unit
        stack[depth, 1], stack[depth + 1, 0], stack[depth + 1, 1] = middle, middle, end
        depth += 2
