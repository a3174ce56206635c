"""The kinds of value that a metadata column may hold."""

import datetime
import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.errors import InvalidInputError, LimitError

MAX_COLUMNS = 1000
EMPTY, LIST = "empty", "list of "
_SCALARS = {
    EMPTY: pa.null(),  # nothing but nulls so far
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "text": pa.large_string(),
    "date": pa.date32(),
    "time": pa.timestamp("us"),
    "zoned time": pa.timestamp("us", "UTC"),
}
TYPES = _SCALARS | {LIST + kind: pa.list_(pa.field("element", t)) for kind, t in _SCALARS.items()}
_ALLOWED = "booleans, numbers, text, dates, times or lists of one of these"


def kind_of_type(type_: pa.DataType) -> str | None:
    """The kind that holds an Arrow type's values, if any does."""
    is_a = pa.types
    if is_a.is_dictionary(type_):
        return kind_of_type(type_.value_type)
    if is_a.is_list(type_) or is_a.is_large_list(type_) or is_a.is_fixed_size_list(type_):
        member = kind_of_type(type_.value_type)
        return LIST + member if member in _SCALARS else None
    if is_a.is_timestamp(type_):
        return "zoned time" if type_.tz else "time"
    tests = {
        EMPTY: [is_a.is_null],
        "boolean": [is_a.is_boolean],
        "integer": [is_a.is_integer],
        "number": [is_a.is_floating, is_a.is_decimal],
        "text": [is_a.is_string, is_a.is_large_string, is_a.is_string_view],
        "date": [is_a.is_date],
    }
    return next((kind for kind, some in tests.items() if any(test(type_) for test in some)), None)


def plain_value(value: Any) -> Any:
    """A value of NumPy, pandas or Arrow as Python's own, and a path as text."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, pa.Scalar):
        return value.as_py()
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] not in "YMWD":
        value = value.astype("datetime64[us]")  # any finer, and it would become an int
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain_value, value))
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def kind_of_value(name: str, value: Any) -> str:
    """The kind of one plain value of the column `name`."""
    if isinstance(value, str):
        return "text"
    if value is None:
        return EMPTY
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | Integral):
        return "integer"
    if isinstance(value, float | Real | Decimal):
        return EMPTY if value != value else "number"
    if isinstance(value, datetime.datetime):
        return "zoned time" if value.tzinfo else "time"
    if isinstance(value, datetime.date):
        return "date"
    if isinstance(value, list):
        member = common_kind(name, *{kind_of_value(name, member) for member in value})
        if member in _SCALARS:
            return LIST + member
    raise InvalidInputError(f"{name!r} holds {value!r:.60}, but metadata must be {_ALLOWED}")


def common_kind(name: str, *kinds: str) -> str:
    """The one kind that holds all of `kinds`."""
    distinct = set(kinds) - {EMPTY}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else EMPTY
    if distinct == {"integer", "number"}:
        return "number"
    if all(kind.startswith(LIST) for kind in distinct):
        return LIST + common_kind(name, *(kind.removeprefix(LIST) for kind in distinct))
    raise InvalidInputError(
        f"the metadata column {name!r} must hold one kind of value, "
        f"not {' and '.join(sorted(distinct))}"
    )


def column_of(name: str, values: Sequence[Any]) -> pa.Array:
    """Python values as a column. NaN becomes null."""
    values = list(map(plain_value, values))
    kind = common_kind(name, *{kind_of_value(name, value) for value in values})
    if kind == "number":
        values = [float(v) if isinstance(v, Decimal | np.floating) else v for v in values]
    try:
        return pa.array(values, TYPES[kind], from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InvalidInputError(
            f"the metadata column {name!r} cannot be stored: {error}"
        ) from error


def widened(columns: Mapping[str, str], schema: pa.Schema) -> dict[str, str]:
    """The kinds of an index's `columns`, once it also holds a table of this schema."""
    merged = dict(columns)
    for field in schema:
        if not field.name or field.name.startswith("$"):
            raise InvalidInputError(
                f"a metadata column cannot be named {field.name!r}: "
                "names must not be empty, and those that start with $ are built in"
            )
        kind = kind_of_type(field.type)
        if kind is None:
            raise InvalidInputError(
                f"{field.name!r} holds {field.type}, but metadata must be {_ALLOWED}"
            )
        merged[field.name] = common_kind(field.name, merged.get(field.name, EMPTY), kind)
    if len(merged) > MAX_COLUMNS:
        raise LimitError(f"an index holds at most {MAX_COLUMNS} metadata columns")
    return merged


def conformed(table: pa.Table, columns: Mapping[str, str]) -> pa.Table:
    """The table's built-in columns, then exactly `columns`, cast without loss or made null."""
    held = dict(zip(table.column_names, table.columns, strict=True))
    result = {name: column for name, column in held.items() if name.startswith("$")}
    for name, kind in columns.items():
        column = held[name] if name in held else pa.nulls(len(table), TYPES[kind])
        try:
            result[name] = column if column.type == TYPES[kind] else column.cast(TYPES[kind])
        except pa.ArrowException as error:
            raise InvalidInputError(
                f"the metadata column {name!r} cannot be stored as {kind} without loss: {error}"
            ) from error
    return pa.table(result)
