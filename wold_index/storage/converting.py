"""The conversions to and from Arrow that a search needs.

Those of pyarrow import pandas wherever it is installed, which takes as long as a hundred searches.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def as_flags(column: pa.Array) -> np.ndarray:
    """Booleans, with False for null."""
    validity, values = column.buffers()
    flags = _bits(values, column)
    return flags & _bits(validity, column) if column.null_count else flags


def as_floats(column: pa.Array) -> np.ndarray:
    """Float64 values, with NaN for null."""
    validity, values = column.buffers()
    numbers = np.frombuffer(values, np.float64, len(column), 8 * column.offset)
    return np.where(_bits(validity, column), numbers, np.nan) if column.null_count else numbers


def as_column(values: Sequence[Any] | np.ndarray, kind: pa.DataType) -> pa.Array:
    """Values of this kind, none of them None. Dates and times are left to pyarrow."""
    if kind == pa.large_string():
        texts = [text.encode() for text in values]
        buffers: list[Any] = [np.cumsum([0, *map(len, texts)], dtype=np.int64), b"".join(texts)]
    elif kind == pa.bool_():
        buffers = [np.packbits(np.array(values, bool), bitorder="little")]
    elif kind in (pa.int64(), pa.float64()):
        buffers = [np.array(values, np.int64 if kind == pa.int64() else np.float64)]
    else:
        return pa.array(values, kind)
    return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, buffers)])


def _bits(buffer: pa.Buffer, column: pa.Array) -> np.ndarray:
    end = column.offset + len(column)
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=end, bitorder="little")
    return bits[column.offset :].view(bool)
