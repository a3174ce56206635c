"""One condition of a `where`: checked against its column's kind, then tested on the column."""

import datetime
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wold_index.checks import one_of
from wold_index.errors import InvalidInputError
from wold_index.index.inputs import is_many
from wold_index.storage.converting import as_column, as_flags
from wold_index.storage.kinds import EMPTY, LIST, TYPES, kind_of_value, plain_value

_ORDERINGS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
OPERATORS = ("eq", "ne", *_ORDERINGS, "in")
_NUMBERS = ("integer", "number")
_INT64 = 2**63


class Condition(NamedTuple):
    """`values` has one member, unless the operator is `in`. None stands for no value."""

    column: str
    operator: str
    values: tuple[Any, ...]

    def test(self, column: pa.Array) -> np.ndarray:
        """One bool a row. A list passes if a member does, and `ne` is the opposite of `eq`."""
        import pyarrow.compute as pc

        values = [value for value in self.values if value is not None]
        if not values or pa.types.is_null(getattr(column.type, "value_type", column.type)):
            passed = np.zeros(len(column), bool)
        elif pa.types.is_list(column.type):
            passed = np.zeros(len(column), bool)
            owners = np.from_dlpack(pc.list_parent_indices(column))
            passed[owners[self._compare(column.flatten(), values)]] = True
        else:
            passed = self._compare(column, values)
        if len(values) < len(self.values):
            passed |= as_flags(column.is_null())
        return ~passed if self.operator == "ne" else passed

    def _compare(self, column: pa.Array, values: list[Any]) -> np.ndarray:
        import pyarrow.compute as pc

        operator = self.operator
        if pa.types.is_integer(column.type):
            column = column.cast(pa.int64())
            if operator in _ORDERINGS:  # against a whole number, which loses no digits
                if not -_INT64 <= values[0] < _INT64:
                    everything = (values[0] > 0) == (operator in ("lt", "le"))
                    return as_flags(column.is_valid()) & everything
                values = [(math.ceil if operator in ("lt", "ge") else math.floor)(values[0])]
            values = [int(v) for v in values if -_INT64 <= v < _INT64 and v == int(v)]
        elif pa.types.is_floating(column.type):
            column = column.cast(pa.float64())
            values = [float(min(max(value, -1.7e308), 1.7e308)) for value in values]
            if len(values) > 1 and 0 in values:
                values += [0.0, -0.0]  # is_in tells them apart
        wanted = as_column(values, column.type)
        if operator in _ORDERINGS:
            passed = pc.call_function(_ORDERINGS[operator], [column, wanted[0]])
        else:
            passed = pc.equal(column, wanted[0]) if len(values) == 1 else pc.is_in(column, wanted)
        return as_flags(passed)


def parse_where(where: Any, kinds: Mapping[str, str]) -> list[Condition]:
    """The conditions of `where`, all of which must hold, on columns of these `kinds`."""
    if not isinstance(where, Mapping):
        raise InvalidInputError(f"where must map column names to conditions, not {where!r:.60}")
    conditions = []
    for column, tests in where.items():
        if column not in kinds:
            raise InvalidInputError(
                f"where names the unknown column {column!r:.80}: the index has {', '.join(kinds)}"
            )
        if isinstance(tests, Mapping) and not tests:
            raise InvalidInputError(f"where gives no condition for {column!r}")
        for operator, value in (tests if isinstance(tests, Mapping) else {"eq": tests}).items():
            one_of(f"the operator for {column!r}", operator, OPERATORS)
            value = value.to_pylist() if hasattr(value, "to_pylist") else value
            many = is_many(value)
            if many != (operator == "in"):
                raise InvalidInputError(
                    f"where for {column!r}: 'in' takes a list, and other operators one value"
                )
            values = tuple(_typed(column, kinds[column], v) for v in (value if many else [value]))
            if operator in _ORDERINGS and values[0] is None:
                raise InvalidInputError(f"where for {column!r}: nothing is {operator} None")
            conditions.append(Condition(column, operator, values))
    return conditions


def _typed(column: str, kind: str, value: Any) -> Any:
    """`value` as a plain Python value of the column's kind. Dates may come as ISO 8601 text."""
    kind, given, value = kind.removeprefix(LIST), value, plain_value(value)
    if value is None:
        return None
    try:
        if isinstance(value, str):
            value.encode()
            if pa.types.is_temporal(TYPES[kind]):
                value = (datetime.date if kind == "date" else datetime.datetime).fromisoformat(
                    value
                )
        found = kind_of_value(column, value)
    except ValueError:
        found = EMPTY
    fits = found == kind or (found in _NUMBERS and kind in _NUMBERS) or kind == EMPTY
    if found == EMPTY or found.startswith(LIST) or not fits:
        raise InvalidInputError(
            f"where compares {column!r}, a column of {kind} values, with {given!r:.60}"
        )
    return value
