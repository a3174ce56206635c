"""Segments and deletion lists as Parquet. pyarrow.parquet loads late: searches never need it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.storage.columns import SOURCE_COLUMNS, descriptor_columns

# Reading one item's descriptor decodes its whole row group.
GROUP_ROWS = 1024


def written_to(sink: Any, tables: Iterable[pa.Table]) -> Generator[pa.Table, None, None]:
    """Pass the tables on, writing each to `sink`. The file is whole once they are exhausted."""
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for table in tables:
            if writer is None:
                features = descriptor_columns(table.schema)  # too noisy to repay compression
                writer = pq.ParquetWriter(
                    sink,
                    table.schema,
                    compression={n: "zstd" for n in table.column_names if n not in features},
                    use_dictionary=list(SOURCE_COLUMNS),
                    write_statistics=False,
                )
                stack.enter_context(writer)
            yield table
            writer.write_table(table, GROUP_ROWS)


def read_rows(
    content: pa.Buffer, wanted: np.ndarray | None = None, footer: Any = None
) -> Iterator[pa.Table]:
    """The rows where `wanted` holds, or all, a row group at a time."""
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content), metadata=footer, pre_buffer=False)
    groups: Iterable[int] = range(file.num_row_groups)
    if wanted is not None:
        groups = np.unique(np.flatnonzero(wanted) // GROUP_ROWS).tolist()
    for group in groups:
        table = file.read_row_group(group, use_threads=False)
        keep = None if wanted is None else wanted[group * GROUP_ROWS :][: len(table)]
        yield table if keep is None or keep.all() else table.filter(keep)


def read_footer(content: pa.Buffer) -> Any:
    import pyarrow.parquet as pq

    return pq.read_metadata(pa.BufferReader(content))


def live_rows_bytes(live: np.ndarray) -> pa.Buffer:
    """A deletion file: one column, `live`, with a boolean for each row of its segment."""
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"live": live}), sink, row_group_size=len(live), compression="zstd")
    return sink.getvalue()


def read_live_rows(content: pa.Buffer) -> np.ndarray:
    live = next(read_rows(content))["live"].combine_chunks()
    bits = np.frombuffer(live.buffers()[1], np.uint8)
    return np.unpackbits(bits, count=len(live), bitorder="little").view(bool)
