"""Metadata tables from Parquet, or from CSV as spreadsheets save it."""

import json
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa

from wold_index.errors import InvalidInputError
from wold_index.storage.csv_rows import find_key, read_rows
from wold_index.storage.csv_values import typed_columns

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


def read_table(
    path: str | os.PathLike[str], key_columns: Sequence[str], text_columns: Collection[str] = ()
) -> tuple[pa.Table, str]:
    """The table in a file, and the name of its key column, which is text without nulls.

    The key is the first of `key_columns` that the file has, in any case. In a CSV file,
    `text_columns` stay text even where they look like numbers.
    """
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InvalidInputError(f"cannot open the table {path}: {error.strerror}") from error
    try:
        if content.startswith(b"PAR1"):
            return _from_parquet(content, key_columns)
        if content.startswith(_WORKBOOKS):
            raise InvalidInputError('this is a workbook: save its sheet as "CSV UTF-8"')
        return _from_csv(content, key_columns, text_columns)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from error


def _from_csv(
    content: bytes, key_columns: Sequence[str], text_columns: Collection[str]
) -> tuple[pa.Table, str]:
    try:
        text = content.decode(json.detect_encoding(content))  # UTF-8, -16 or -32, less any BOM
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(
            f'line {line} is not UTF-8 text: save the file as "CSV UTF-8"'
        ) from error
    rows = read_rows(text, key_columns)
    return pa.table(typed_columns(rows, {rows.key, *text_columns})), rows.key


def _from_parquet(content: bytes, key_columns: Sequence[str]) -> tuple[pa.Table, str]:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InvalidInputError(f"the Parquet file is damaged or truncated ({error})") from error
    names = table.column_names
    position = find_key(names, key_columns)
    if position is None:
        raise InvalidInputError(
            f"no column is named {' or '.join(key_columns)}; it has {', '.join(names)}"
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InvalidInputError(f"two columns are named {name!r}")
    key = names[position]
    try:
        keys = table.column(position).cast(pa.string())
    except pa.ArrowException as error:
        raise InvalidInputError(f"column {key!r} must hold text or whole numbers") from error
    if keys.null_count:
        raise InvalidInputError(f"row {keys.to_pylist().index(None) + 1} has no {key!r}")
    return table.set_column(position, key, keys), key
