"""A mapped column of names that is searched in place, so that opening an index reads none."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from wold_index.storage.converting import as_column, as_flags

# One binary search costs about as much as hashing this many names.
_NAMES_A_SEARCH = 500


class Names:
    """`column` is of large strings, and `order` sorts it."""

    def __init__(self, column: pa.Array, order: np.ndarray) -> None:
        self._column, self._order = column, order.data
        _, offsets, text = column.buffers()
        self._offsets = memoryview(offsets).cast("q")
        self._text = memoryview(text)

    def __getitem__(self, row: int) -> str:
        return self._bytes(row).decode()

    def find(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Every row that holds one of the distinct `names`, and the position of that name."""
        if len(names) > 8 + len(self._column) // _NAMES_A_SEARCH:
            import pyarrow.compute as pc

            found = pc.index_in(self._column, as_column(names, pa.large_string()))
            return np.flatnonzero(as_flags(found.is_valid())), np.from_dlpack(found.drop_null())
        pairs = []
        for position, name in enumerate(names):
            wanted = name.encode()
            start = bisect_left(self._order, wanted, key=self._bytes)
            if start < len(self._order) and self._bytes(self._order[start]) == wanted:
                stop = start + 1
                if stop < len(self._order) and self._bytes(self._order[stop]) == wanted:
                    stop = bisect_right(self._order, wanted, stop, key=self._bytes)
                pairs += [(row, position) for row in self._order[start:stop]]
        rows, positions = np.array(pairs, np.int64).reshape(-1, 2).T
        return rows, positions

    def _bytes(self, row: int) -> bytes:
        return self._text[self._offsets[row] : self._offsets[row + 1]].tobytes()
