"""Dates as spreadsheets write them, respelled in ISO 8601 so that they compare as text."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product

from wold_index.errors import InvalidInputError

# Two-digit years are left alone: 10.11.12 may as well be a version.
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d"),
    *("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def iso_dates(name: str, cells: Sequence[str], lines: Sequence[int]) -> Sequence[str]:
    """The cells respelled, if one format fits all that hold a digit; otherwise as they are."""
    distinct = [cell for cell in dict.fromkeys(cells) if any(map(str.isdigit, cell))]
    readings = []
    for day, time in product(_DAYS, _TIMES):
        with suppress(ValueError):
            spelling = "%Y-%m-%d %H:%M:%S" if time else "%Y-%m-%d"
            readings.append(
                {c: datetime.strptime(c, day + time).strftime(spelling) for c in distinct}
            )
    if not readings:
        return cells
    first, last = readings[0], readings[-1]
    if first != last:
        cell = next(cell for cell in distinct if first[cell] != last[cell])
        raise InvalidInputError(
            f"column {name!r} is ambiguous: {cell!r} on line {lines[cells.index(cell)]} may be "
            f"{first[cell]} or {last[cell]}. Format its dates as YYYY-MM-DD"
        )
    return [first.get(cell, cell) for cell in cells]
