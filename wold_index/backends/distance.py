"""The exact distance, and the forms in which the backends' kernels take their arguments."""

import numpy as np

from wold_index.backends.simd import prefetch, sum_of_gaps
from wold_index.compiled import kernel

# Kernels that allocate nothing need no reference counts, which cost more than a distance does.
inner_kernel = kernel(_nrt=False)
inlined_kernel = kernel(_nrt=False, forceinline=True)


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only, C-contiguous view, so that mapped and fresh arrays share one compiled kernel."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


_EVERY_ROW = frozen(np.empty(0, bool))


def allow_list(allowed: np.ndarray | None) -> np.ndarray:
    """`allowed` as kernels take it: empty stands for every row."""
    return _EVERY_ROW if allowed is None else frozen(allowed)


@inlined_kernel
def l1_distance(vectors: np.ndarray, position: int, query: np.ndarray, single: bool) -> float:
    """Σ |x − q| in float64, then rounded to float32 if `single`, unless that overflows."""
    width = len(query)
    total = sum_of_gaps(vectors, position * width, query, width >> 3)
    for j in range(width & ~7, width):
        total += abs(vectors[position, j] - query[j])
    rounded = np.float32(total)
    return np.float64(rounded) if single and rounded < np.inf else total


@inlined_kernel
def prefetch_vector(vectors: np.ndarray, position: int) -> None:
    """Ask for a vector's two ends. In a wide one the processor follows on by itself."""
    width = vectors.shape[1]
    prefetch(vectors, position * width)
    prefetch(vectors, position * width + width - 1)
