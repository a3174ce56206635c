"""Items as tables: the columns that users see, and the export of everything."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from wold_index.index.outputs import check_output
from wold_index.index.snapshot import Snapshot
from wold_index.storage import files
from wold_index.storage.columns import (
    BOX,
    ITEM_COLUMNS,
    SOURCE_COLUMNS,
    in_batches,
    public_names,
    unpacked,
)
from wold_index.storage.kinds import conformed

_LEADING = ("$id", "$source", *BOX)
_PLACE = ("$lon", "$lat", "$crs", "$transform")
_PRIVATE = {*SOURCE_COLUMNS, "$probe", *_PLACE}
_EXPORT_GROUP_ROWS = 1 << 14


def builtin_columns(snapshot: Snapshot) -> dict[str, pa.DataType]:
    """The built-in columns that this index's items show, and that `where` can test."""
    types = ITEM_COLUMNS | SOURCE_COLUMNS
    if snapshot.settings.vectors_only:
        return {"$id": types["$id"]}
    held = {f.name: f.type for s in snapshot.segments[:1] for f in s.view.items.schema}
    measured = {n: kind for n, kind in held.items() if n.startswith("$") and n not in types}
    place = _PLACE[:3] if snapshot.manifest.ground_resolution else ()
    return {n: types[n] for n in _LEADING} | measured | {n: types[n] for n in place}


def listed(snapshot: Snapshot, rows: np.ndarray) -> pa.Table:
    """The built-in columns, under their `$` names, and the metadata of these rows, in order."""
    builtin = {"$source": SOURCE_COLUMNS["$source"]} | builtin_columns(snapshot)
    columns = snapshot.manifest.columns
    parts = [conformed(pa.schema(builtin).empty_table(), columns)]
    order = [np.empty(0, np.int64)]
    for segment, positions, local in snapshot.split(rows):
        items, sources = segment.view.items, segment.view.sources
        shown = sources.select([name for name in sources.column_names if name in builtin])
        held = {
            name: table[name]
            for table in (items.take(local), shown.take(segment.view.runs_of(local)))
            for name in table.column_names
        }
        own = {n: held.pop(n) if n in held else pa.nulls(len(local), t) for n, t in builtin.items()}
        metadata = {name: column for name, column in held.items() if name in columns}
        parts.append(conformed(pa.table(own | metadata), columns))
        order.append(np.arange(len(rows))[positions])
    table = pa.concat_tables(parts)
    return table if len(parts) < 3 else table.take(np.argsort(np.concatenate(order)))


def shown(snapshot: Snapshot, rows: np.ndarray) -> pa.Table:
    """`listed`, with the columns in the order in which users see them."""
    return listed(snapshot, rows).select([*builtin_columns(snapshot), *snapshot.manifest.columns])


def for_users(table: pa.Table) -> pa.Table:
    """Public column names, and the types that every reader of Arrow and Parquet knows."""
    schema = pa.schema([(field.name, _common(field.type)) for field in table.schema])
    return table.cast(schema).rename_columns(public_names(table.column_names))


def export(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    """Write the live rows and their features as one Parquet file, whole or not at all."""
    import pyarrow.parquet as pq

    check_output(path, snapshot)
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.partial")
    tables = map(for_users, in_batches(_exported(snapshot), _EXPORT_GROUP_ROWS))
    first = next(tables, None) or for_users(shown(snapshot, np.empty(0, np.int64)))
    try:
        with files.storage_errors("write", target):
            with files.Sink(draft) as sink:
                with pq.ParquetWriter(sink, first.schema, use_dictionary=False) as writer:
                    writer.write_table(first)
                    for table in tables:
                        writer.write_table(table)
                sink.finish()
            files.replace(draft, target)
    finally:
        files.remove(draft)


def _exported(snapshot: Snapshot) -> Iterator[pa.Table]:
    columns = snapshot.manifest.columns
    first = [*builtin_columns(snapshot), *columns]
    if snapshot.manifest.ground_resolution:
        first.append("$transform")
    for segment in snapshot.segments:
        for table in segment.live_tables():
            table = conformed(table, columns)
            features = [n for n in table.column_names if n not in {*first, *_PRIVATE, *_LEADING}]
            yield unpacked(table.select([*first, *features]))


def _common(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        return pa.list_(_common(kind.value_type))
    return pa.string() if kind == pa.large_string() else kind
