"""Named arrays in one file, each aligned so that it can be used where it is mapped.

The arrays come first, then a JSON list of them, then that list's length in eight bytes.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

_ALIGNMENT = 64


class ArrayWriter:
    """Writes arrays to `sink`, which needs `write` and `tell`."""

    def __init__(self, sink: Any) -> None:
        self._sink = sink
        self._entries: dict[str, dict[str, Any]] = {}

    def append(self, name: str, rows: np.ndarray) -> None:
        """Start an array, or add rows to the one started last."""
        if name in self._entries:
            self._entries[name]["shape"][0] += len(rows)
        else:
            self._sink.write(bytes(-self._sink.tell() % _ALIGNMENT))
            self._entries[name] = {
                "dtype": np.lib.format.dtype_to_descr(rows.dtype),
                "shape": list(rows.shape),
                "offset": self._sink.tell(),
            }
        self._sink.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8))

    def finish(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Write these last arrays, and the list of all."""
        for name, array in arrays.items():
            self.append(name, array)
        footer = json.dumps(self._entries).encode()
        self._sink.write(footer + len(footer).to_bytes(8, "little"))


def read_arrays(content: pa.Buffer) -> dict[str, np.ndarray]:
    """Read-only views of `content`."""
    memory = np.frombuffer(content, np.uint8)
    memory.flags.writeable = False
    length = int.from_bytes(memory[-8:].tobytes(), "little")
    return {
        name: np.ndarray(
            entry["shape"],
            np.lib.format.descr_to_dtype(entry["dtype"]),
            memory,
            entry["offset"],
        )
        for name, entry in json.loads(memory[-8 - length : -8].tobytes()).items()
    }


def table_bytes(table: pa.Table) -> np.ndarray:
    """A table in Arrow's stream format, as one batch."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return np.frombuffer(sink.getvalue(), np.uint8)


def table_from_bytes(content: Any) -> pa.Table:
    """The table that `table_bytes` wrote, uncopied."""
    return pa.ipc.open_stream(pa.py_buffer(content)).read_all()
