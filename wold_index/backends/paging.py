"""Lays vectors out for search: similar rows share a page, and similar pages share a shelf."""

from typing import NamedTuple

import numpy as np

from wold_index.backends.coding import encode, learn_coding
from wold_index.backends.copies import find_copies
from wold_index.backends.distance import inner_kernel
from wold_index.backends.simd import LANES
from wold_index.compiled import kernel

# Rows looked at to choose the group along which to split.
_SPLIT_SAMPLE = 256
# Each side of a split keeps a sixth of the rows, which holds MOST_ROWS within this depth.
_LEAST_PART, _DEEPEST = 6, 128


class Pages(NamedTuple):
    """A VA-file's arrays. A *position* is the place of a distinct vector in page order."""

    coding: np.ndarray  # (width,) DIMENSION
    vectors: np.ndarray  # (positions, width)
    codes: np.ndarray  # (pages, groups, 64): a lane is a position
    page_boxes: np.ndarray  # (shelves, 2, groups, 64): least and greatest codes; a lane is a page
    shelf_boxes: np.ndarray  # (⌈shelves / 64⌉, 2, groups, 64): the same; a lane is a shelf
    rows: np.ndarray  # (positions,): the vector's only row, or ~(its first row) if it has copies
    following: np.ndarray  # `Copies.following`, or empty if there are no copies
    positions: np.ndarray  # (n,): where each row's vector stands


def lay_out(vectors: np.ndarray, bits: int) -> Pages:
    """The VA-file of (n, width) finite, C-contiguous float32 or float64 vectors, n ≥ 1."""
    firsts, numbers, following = find_copies(vectors)
    coding = learn_coding(vectors, firsts, bits)
    codes, rows = encode(vectors, coding), firsts.copy()
    _sort_into_pages(codes, rows)

    codes = _lanes(codes.take(rows, axis=0))
    page_boxes = _boxes(codes, codes)
    shelf_boxes = _boxes(page_boxes[:, 0], page_boxes[:, 1])
    ordered = _aligned((len(rows), vectors.shape[1]), vectors.dtype)
    vectors.take(rows, axis=0, out=ordered, mode="clip")  # the default mode writes to a copy
    places = np.empty(len(rows), np.int32)
    places[numbers[rows]] = np.arange(len(rows))
    rows = np.where(following[rows] < 0, rows, ~rows)
    following = following if len(rows) < len(vectors) else np.empty(0, np.int32)
    return Pages(coding, ordered, codes, page_boxes, shelf_boxes, rows, following, places[numbers])


def _boxes(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The box round each block of 64 lanes, itself laid out in lanes."""
    return _lanes(np.stack([lows.min(axis=2), highs.max(axis=2)], axis=1))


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


@kernel()
def _sort_into_pages(codes: np.ndarray, rows: np.ndarray) -> None:
    """Order `rows` as the leaves of a k-d tree whose splits fall between shelves, then pages."""
    groups = codes.shape[1]
    keys, sorted_keys = np.empty(len(rows), np.uint8), np.empty(len(rows), np.uint8)
    spare = np.empty(len(rows), np.int32)
    starts, moments = np.empty(257, np.int64), np.empty((2, groups), np.int64)
    stack, depth = np.empty((_DEEPEST, 2), np.int64), 1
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
            slot = begin + starts[keys[i]]
            rows[slot], sorted_keys[slot] = spare[i], keys[i]
            starts[keys[i]] += 1

        unit = LANES * LANES if end - begin > LANES * LANES else LANES
        middle = begin + _cleanest_cut(sorted_keys[begin:end], unit)
        stack[depth, 1], stack[depth + 1, 0], stack[depth + 1, 1] = middle, middle, end
        depth += 2


@inner_kernel
def _cleanest_cut(keys: np.ndarray, unit: int) -> int:
    """The multiple of `unit` that parts ascending keys with the most variance between the parts.

    Cutting at gaps rather than at the median makes boxes smaller: 7% fewer pages are read.
    """
    count, total = len(keys), 0
    for i in range(count):
        total += keys[i]
    best, most, below = unit, -1.0, 0
    for cut in range(unit, count, unit):
        for i in range(cut - unit, cut):
            below += keys[i]
        between = (below - total / count * cut) ** 2 / (cut * (count - cut))
        if between > most and min(cut, count - cut) * _LEAST_PART >= count:
            best, most = cut, between
    return best
