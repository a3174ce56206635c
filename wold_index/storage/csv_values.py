"""Give each CSV column its type: booleans or numbers if all its cells are, and otherwise text."""

import math
import re
from collections.abc import Collection, Sequence

import pyarrow as pa

from wold_index.errors import InvalidInputError
from wold_index.storage.csv_dates import iso_dates
from wold_index.storage.csv_rows import Rows, as_text

Number = int | float
Reading = dict[str, Number]  # a column's distinct cells, as numbers under one decimal mark

# As spreadsheets write them in English, German, French, Spanish, Italian, Portuguese and Dutch.
_BOOLEANS = dict.fromkeys(
    ("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"), True
) | dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False)
# Null among numbers or booleans only: among text, "NA" may be Namibia.
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "\\n"}
_MISSING |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # failed formulas
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋", "0123456789.,-+")
_CURRENCY = re.compile(r"\s?([$€£¥￥₹₩₽₺₪฿])\s?")
# Accountants' negatives. Without a decimal mark, (1) may be a footnote and 2- a grade.
_OWED = re.compile(r"\((\d.{0,40}[.,]\d+)\)|(\d.{0,40}[.,]\d+)-")
_EXACT_FLOAT, _INT64 = 2**53, 2**63


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """No leading zero, no plus before a long number, and no bare exponent: those are codes."""
    group = f"(?P<group>[{thousands}'’ \u00a0\u202f\u2009])"
    middle = r"(?:\d{3}(?P=group)){0,8} | (?<=,)(?:\d\d,){1,8}"  # or India's 12,34,567
    return re.compile(
        rf"""(?P<sign>[-−] | \+(?!(?:\d\ ?){{7}}))?
        (?=[{decimal}]?\d)
        (?P<whole>0 | [1-9]\d{{0,30}} | [1-9]\d{{0,2}}{group}(?:{middle})\d{{3}})?
        (?P<fraction>[{decimal}]\d+)?
        (?P<exponent>[eE](?(fraction)[-+]?|[-+])\d{{1,3}})?""",
        re.VERBOSE | re.ASCII,
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def typed_columns(rows: Rows, text_columns: Collection[str]) -> dict[str, pa.Array]:
    """Where a column alone leaves its decimal mark open, the other columns settle it."""
    present = {
        name: [cell for cell in dict.fromkeys(cells) if cell.casefold() not in _MISSING]
        for name, cells in rows.columns.items()
        if name not in text_columns
    }
    readings = {name: _readings(rows, name, cells) for name, cells in present.items() if cells}
    marks = {next(iter(by_mark)) for by_mark in readings.values() if len(by_mark) == 1}
    columns = {}
    for name, cells in rows.columns.items():
        distinct = present.get(name)
        if readings.get(name):
            columns[name] = _numbers(cells, _settle(rows, name, readings[name], marks))
        elif distinct and all(cell.casefold() in _BOOLEANS for cell in distinct):
            columns[name] = pa.array([_BOOLEANS.get(cell.casefold()) for cell in cells], pa.bool_())
        elif name == rows.key:
            columns[name] = _text(cells)
        elif name in text_columns or any(cells):
            columns[name] = _text(iso_dates(name, cells, rows.lines))
        else:
            columns[name] = pa.nulls(len(cells))
    return columns


def _readings(rows: Rows, name: str, cells: list[str]) -> dict[str, Reading]:
    """The column under each decimal mark that fits all its cells. Empty for text."""
    joined = "".join(cells).translate(_FULL_WIDTH)
    if len(set(_CURRENCY.findall(joined))) > 1:  # such amounts cannot be compared
        return {}
    if "." not in joined and "," not in joined:
        reading = _read_all(cells, ".")
        return {} if reading is None else dict.fromkeys(_PATTERNS, reading)
    # Between commas, points alone are never thousands: 10.100.200.250 is an address.
    marks = "." if rows.separator == "," and "," not in joined else ".,"
    fitting = {mark: reading for mark in marks if (reading := _read_all(cells, mark)) is not None}
    if fitting or marks == ".":
        return fitting
    if all(any(_number(cell, mark) is not None for mark in marks) for cell in cells):
        first, second = (next(c for c in cells if _number(c, mark) is None) for mark in marks)
        raise InvalidInputError(
            f"column {name!r} mixes decimal commas ({_place(rows, name, first)}) with decimal "
            f"points ({_place(rows, name, second)}): use one of them"
        )
    return {}


def _settle(rows: Rows, name: str, by_mark: dict[str, Reading], file_marks: set[str]) -> Reading:
    first, *others = by_mark.values()
    if not others or first == others[0]:
        return first
    if len(file_marks) == 1:
        return by_mark[next(iter(file_marks))]
    cell = next(cell for cell in first if first[cell] != others[0][cell])
    low, high = sorted((first[cell], others[0][cell]), key=abs)
    raise InvalidInputError(
        f"column {name!r} is ambiguous: {_place(rows, name, cell)} may be {low} or {high}, as the "
        "file does not show whether that is a decimal mark or a thousands separator. Save it "
        f"without thousands separators, or with another number of decimals ({cell}0)"
    )


def _read_all(cells: list[str], mark: str) -> Reading | None:
    reading = {}
    for cell in cells:
        if (number := _number(cell, mark)) is None:
            return None
        reading[cell] = number
    return reading


def _number(cell: str, mark: str) -> Number | None:
    match = _PATTERNS[mark].fullmatch(cell) or _PATTERNS[mark].fullmatch(_unformatted(cell))
    if match is None:
        return None
    sign, whole, group, fraction, exponent = match.groups("")
    digits = ("-" if sign in ("-", "−") else "") + (whole.replace(group, "") if group else whole)
    if not fraction and not exponent:
        return int(digits)
    number = float(f"{digits}.{fraction[1:]}{exponent}")
    return number if math.isfinite(number) else None


def _unformatted(cell: str) -> str:
    """Without what a spreadsheet's currency and accounting formats add."""
    cell = _CURRENCY.sub("", cell.translate(_FULL_WIDTH), count=1)
    owed = _OWED.fullmatch(cell)
    return f"-{owed[1] or owed[2]}" if owed else cell


def _numbers(cells: Sequence[str], reading: Reading) -> pa.Array:
    """int64 or float64; but text if that would round a whole number."""
    whole = [abs(number) for number in reading.values() if isinstance(number, int)]
    kind, limit = (
        (pa.int64(), _INT64) if len(whole) == len(reading) else (pa.float64(), _EXACT_FLOAT)
    )
    if max(whole, default=0) >= limit:
        return _text(cells)
    return pa.array(list(map(reading.get, cells)), kind)


def _text(cells: Sequence[str]) -> pa.Array:
    return pa.array(list(map(as_text, cells)), pa.string())


def _place(rows: Rows, name: str, cell: str) -> str:
    return f"{cell!r} on line {rows.lines[rows.columns[name].index(cell)]}"
