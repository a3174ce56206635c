"""The built-in columns of a segment, whose names start with `$`, and descriptors as columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.descriptors import Descriptors

BOX = ("$x", "$y", "$width", "$height")
# What all the items of a source share. `$file` is null where it equals `$source`.
SOURCE_COLUMNS = {
    "$source": pa.large_string(),
    "$folder": pa.int32(),
    "$file": pa.binary(),
    "$stamp": pa.binary(),
    "$digest": pa.binary(),
    "$crs": pa.string(),
    "$transform": pa.list_(pa.float64()),
    "$sizes": pa.list_(pa.int32()),  # of a tiled source: width and height, then both as resized
}
ITEM_COLUMNS = {
    "$id": pa.large_string(),
    **dict.fromkeys(BOX, pa.int32()),
    "$lon": pa.float64(),
    "$lat": pa.float64(),
    "$probe": pa.binary(),
}
_FIXED = ITEM_COLUMNS | SOURCE_COLUMNS


def item_table(columns: Mapping[str, Any], descriptors: Descriptors) -> pa.Table:
    """The rows of a segment. Built-in columns that are not given are null."""
    fixed = {
        name: pa.array(columns[name], kind) if name in columns else pa.nulls(len(descriptors), kind)
        for name, kind in _FIXED.items()
    }
    return pa.table(fixed | {f"${n}": _to_arrow(v) for n, v in descriptors.fields.items()})


def descriptor_columns(schema: pa.Schema) -> list[str]:
    return [name for name in schema.names if name.startswith("$") and name not in _FIXED]


def descriptors_of(table: pa.Table) -> Descriptors:
    names = descriptor_columns(table.schema)
    return Descriptors({name[1:]: _to_numpy(table[name].combine_chunks()) for name in names})


def unpacked(table: pa.Table) -> pa.Table:
    """The table with its packed float16 features as lists of float32, which any reader knows."""
    for position, field in enumerate(table.schema):
        if pa.types.is_fixed_size_binary(field.type):
            values = _to_numpy(table[position].combine_chunks()).astype(np.float32)
            table = table.set_column(position, field.name, _to_arrow(values))
    return table


def listed_columns(schema: pa.Schema) -> list[str]:
    """The columns that users see of each item: all but the bulky ones and the source's."""
    bulky = {
        n for n in descriptor_columns(schema) if not pa.types.is_primitive(schema.field(n).type)
    }
    return [name for name in schema.names if name not in {*bulky, *SOURCE_COLUMNS, "$probe"}]


def public_names(names: Iterable[str]) -> list[str]:
    """Built-in columns shed their `$`, unless a metadata column has that name."""
    names = list(names)
    taken = {name.casefold() for name in names}  # SQL does not tell "ID" from "id"
    return [name[1:] if name[0] == "$" and name[1:] not in taken else name for name in names]


def in_batches(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows, in tables of `rows` each but the last."""
    held: list[pa.Table] = []
    count = 0
    for table in tables:
        held.append(table)
        count += len(table)
        if count >= rows:
            joined, whole = pa.concat_tables(held), count - count % rows
            yield from (joined.slice(start, rows) for start in range(0, whole, rows))
            held, count = [joined.slice(whole)], count - whole
    if count:
        yield pa.concat_tables(held)


def _to_arrow(values: np.ndarray) -> pa.Array:
    if values.ndim > 1 and values.dtype == np.float16:
        # As lists, these hundreds of numbers would take most of the time of every write and merge.
        packed = pa.py_buffer(np.ascontiguousarray(values))
        return pa.Array.from_buffers(pa.binary(2 * values.shape[1]), len(values), [None, packed])
    if values.ndim > 1:
        rows = _to_arrow(values.reshape(-1))
        return pa.FixedSizeListArray.from_arrays(rows, type=_list_of(rows.type, values.shape[1]))
    if names := values.dtype.names:
        return pa.StructArray.from_arrays([_to_arrow(values[name]) for name in names], names)
    return pa.array(np.ascontiguousarray(values))


def _list_of(kind: pa.DataType, width: int) -> pa.DataType:
    return pa.list_(pa.field("element", kind), width)  # the name that Parquet gives it


def _to_numpy(array: pa.Array) -> np.ndarray:
    if pa.types.is_fixed_size_binary(array.type):
        size = array.type.byte_width
        halves = np.frombuffer(
            array.buffers()[1], "<f2", len(array) * size // 2, array.offset * size
        )
        return halves.reshape(len(array), size // 2).copy()
    if pa.types.is_fixed_size_list(array.type):
        return _to_numpy(array.flatten()).reshape(len(array), array.type.list_size)
    if pa.types.is_struct(array.type):
        members = dict(zip(array.type.names, map(_to_numpy, array.flatten()), strict=True))
        values = np.empty(len(array), [(name, member.dtype) for name, member in members.items()])
        for name, member in members.items():
            values[name] = member
        return values
    return np.from_dlpack(array).copy()  # writable as fresh ones are, so one compiled signature
