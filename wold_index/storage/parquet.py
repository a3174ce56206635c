"""Segments and deletion lists as Parquet. pyarrow.parquet loads late: searches never need it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.storage.columns import SOURCE_COLUMNS, descriptor_columns
from wold_index.storage.converting import as_column, as_flags
from wold_index.storage.files import StoredFile

# Reading one item's descriptor decodes its whole row group.
GROUP_ROWS = 1024


@contextmanager
def writing_rows(sink: Any) -> Iterator[Callable[[pa.Table], None]]:
    """A function that writes tables to `sink`. The file is whole when the block ends."""
    import pyarrow.parquet as pq

    writer = None

    def write(table: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            features = descriptor_columns(table.schema)  # too noisy to repay compression
            writer = pq.ParquetWriter(
                sink,
                table.schema,
                compression={n: "zstd" for n in table.column_names if n not in features},
                use_dictionary=list(SOURCE_COLUMNS),
                write_statistics=False,
                write_page_checksum=True,
            )
            stack.enter_context(writer)
        writer.write_table(table, GROUP_ROWS)

    with ExitStack() as stack:
        yield write


class RowReader:
    """The rows of one file. Many threads may read at once."""

    def __init__(self, stored: StoredFile, content: pa.Buffer) -> None:
        import pyarrow.parquet as pq

        footer_bytes = 8 + int.from_bytes(content[-8:-4].to_pybytes(), "little")
        stored.check(content, [range(max(0, stored.size - footer_bytes), stored.size)])
        self._stored, self._content = stored, content
        self._footer = pq.read_metadata(pa.BufferReader(content))
        sizes = [self._footer.row_group(n).num_rows for n in range(self._footer.num_row_groups)]
        self._starts = np.cumsum([0, *sizes])

    def tables(self, rows: np.ndarray | None = None, *, copy: bool = True) -> Iterator[pa.Table]:
        """These ascending rows, or all, a row group at a time.

        Parquet's own checksums leave out the pages' headers, so for a copy ours are checked too.
        """
        import pyarrow.parquet as pq

        file = pq.ParquetFile(
            pa.BufferReader(self._content), metadata=self._footer, page_checksum_verification=True
        )
        bounds = self._starts if rows is None else rows.searchsorted(self._starts)
        groups = np.flatnonzero(np.diff(bounds)).tolist()
        if copy:
            spans = (range(self._offset(group), self._offset(group + 1)) for group in groups)
            self._stored.check(self._content, spans)
        for group in groups:
            table = file.read_row_group(group, use_threads=False)
            if rows is not None and bounds[group + 1] - bounds[group] < len(table):
                wanted = rows[bounds[group] : bounds[group + 1]] - self._starts[group]
                table = table.take(as_column(wanted, pa.int64()))
            yield table

    def _offset(self, group: int) -> int:
        if group == self._footer.num_row_groups:
            return self._stored.size
        first = self._footer.row_group(group).column(0)
        return first.dictionary_page_offset or first.data_page_offset


def live_rows_bytes(live: np.ndarray) -> pa.Buffer:
    """A deletion file: one column, `live`, with a boolean for each row of its segment."""
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"live": live}), sink, row_group_size=len(live), compression="zstd")
    return sink.getvalue()


def read_live_rows(stored: StoredFile, content: pa.Buffer) -> np.ndarray:
    return as_flags(next(RowReader(stored, content).tables())["live"].combine_chunks())
