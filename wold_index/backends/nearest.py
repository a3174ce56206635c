"""The exact distance, and the heap of the k nearest rows, shared by every exact search."""

import numpy as np

from wold_index.backends.simd import sum_of_gaps
from wold_index.compiled import kernel

# Kernels that allocate nothing need no reference counts, which cost more than a distance does.
inner_kernel = kernel(_nrt=False)
NO_ROW = np.iinfo(np.int64).max


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only, C-contiguous view, so that mapped and fresh arrays share one compiled kernel."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


_EVERY_ROW = frozen(np.empty(0, bool))


def allow_list(allowed: np.ndarray | None) -> np.ndarray:
    """`allowed` as kernels take it: empty stands for every row."""
    return _EVERY_ROW if allowed is None else frozen(allowed)


@inner_kernel
def l1_distance(vectors: np.ndarray, position: int, query: np.ndarray, single: bool) -> float:
    """Σ |x − q| in float64, then rounded to float32 if `single`, unless that overflows."""
    width = len(query)
    total = sum_of_gaps(vectors, position * width, query, width >> 3)
    for j in range(width & ~7, width):
        total += abs(vectors[position, j] - query[j])
    rounded = np.float32(total)
    return np.float64(rounded) if single and rounded < np.inf else total


@inner_kernel
def start_heap(distances: np.ndarray, rows: np.ndarray, radius: float) -> None:
    """Fill a max-heap with placeholders that any row within `radius` beats."""
    for slot in range(len(rows)):
        distances[slot], rows[slot] = radius, NO_ROW


@inner_kernel
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """The order of results: by distance, then by row."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inner_kernel
def replace_farthest(
    distances: np.ndarray, rows: np.ndarray, size: int, distance: float, row: int
) -> None:
    """Put a row in place of the root of the max-heap held in the first `size` slots."""
    slot, child = 0, 1
    while child < size:
        other = min(child + 1, size - 1)
        child += precedes(distances[child], rows[child], distances[other], rows[other])
        if not precedes(distance, row, distances[child], rows[child]):
            break
        distances[slot], rows[slot] = distances[child], rows[child]
        slot, child = child, 2 * child + 1
    distances[slot], rows[slot] = distance, row


@inner_kernel
def finish_heap(distances: np.ndarray, rows: np.ndarray) -> None:
    """Sort the heap, nearest first, and turn the placeholders left into inf and -1."""
    for last in range(len(rows) - 1, -1, -1):
        distance, row = distances[0], rows[0]
        replace_farthest(distances, rows, last, distances[last], rows[last])
        distances[last], rows[last] = (np.inf, -1) if row == NO_ROW else (distance, row)
