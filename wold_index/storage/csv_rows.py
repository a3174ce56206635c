"""Find the table in a CSV text: its separator, its header and its cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from wold_index.errors import InvalidInputError

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]', re.IGNORECASE)  # Excel's own hint
_EXCEL_TEXT = re.compile(r'="([^"]*)"')  # how exporters keep Excel from dropping leading zeros
MOST_TITLE_ROWS = 1000


@dataclass(frozen=True)
class Rows:
    """Cells by column name, without the spaces round them, and the line of each row."""

    columns: dict[str, Sequence[str]]
    lines: list[int]
    key: str
    separator: str


def find_key(names: Sequence[str], key_columns: Sequence[str]) -> int | None:
    """Where the first of `key_columns` stands among `names`, whatever its case."""
    folded = [name.strip().casefold() for name in names]
    wanted = (key.strip().casefold() for key in key_columns)
    return next((folded.index(key) for key in wanted if key in folded), None)


def read_rows(text: str, key_columns: Sequence[str]) -> Rows:
    """The rows under the first row that holds a key column. Only blank rows are passed over."""
    lines = io.StringIO(text, newline="").readlines()
    hint = _SEPARATOR_LINE.match(text)
    start, separator = _find_header(lines, hint[1] if hint else _SEPARATORS, key_columns)
    records = _records(lines, start, separator)
    header_line, header = next(records)
    header = [cell.strip() for cell in header]
    while not header[-1]:
        header.pop()
    width, key_at = len(header), find_key(header, key_columns) or 0

    by_key: dict[str, list[str]] = {}
    numbers = []
    for line, record in records:
        cells = list(map(str.strip, record))
        if len(cells) != width:
            if any(cells[width:]):
                raise InvalidInputError(
                    f"line {line} has {len(cells)} cells, but the header on line {header_line} has "
                    f"{width}: put quotes round any value that holds {separator!r}"
                )
            cells = (cells + [""] * width)[:width]
        if not any(cells) or cells == header:  # files joined end to end repeat their header
            continue
        key = cells[key_at]
        if not key:
            raise InvalidInputError(f"line {line} has no {header[key_at]!r}: fill it or remove it")
        if key not in by_key:
            by_key[key] = cells
            numbers.append(line)
        elif by_key[key] != cells:
            first = numbers[list(by_key).index(key)]
            raise InvalidInputError(f"lines {first} and {line} give {key!r} different values")

    columns = list(zip(*by_key.values(), strict=True)) or [()] * width
    return Rows(_named(header, header_line, columns), numbers, header[key_at], separator)


def as_text(cell: str) -> str | None:
    """What a cell says when it is taken as text. An empty one is null."""
    if cell.startswith('="') and (formula := _EXCEL_TEXT.fullmatch(cell)):
        cell = formula[1]
    return cell or None


def _find_header(lines: list[str], separators: str, key_columns: Sequence[str]) -> tuple[int, str]:
    """The header's place in `lines`, and the separator that splits it into the most cells."""
    found = []
    for preference, separator in enumerate(separators):
        start = 0
        with suppress(csv.Error, ValueError):  # a wrong separator may make one endless cell
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            for cells in islice(reader, MOST_TITLE_ROWS + 1):
                if find_key(cells, key_columns) is not None:
                    found.append((start, -len(cells), preference, separator))
                    break
                start = reader.line_num
    if not found:
        first = next((line.strip() for line in lines if line.strip()), None)
        raise InvalidInputError(
            f"no header row has a column named {' or '.join(key_columns)} to name the pictures; "
            + ("the file is empty" if first is None else f"the file begins {first[:80]!r}")
        )
    start, _, _, separator = min(found)
    return start, separator


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row from `start` on, with the number of the line on which it begins."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            f"line {line} has a stray or unclosed quote, or an overlong cell ({error}): inside a "
            'quoted value, write a quote as ""'
        ) from error


def _named(
    header: list[str], line: int, columns: Sequence[Sequence[str]]
) -> dict[str, Sequence[str]]:
    """An unnamed column is dropped if it is empty, and else named by its place."""
    named = {}
    for place, (title, cells) in enumerate(zip(header, columns, strict=True), 1):
        if title or any(cells):
            name = title or f"column_{place}"
            if name in named:
                raise InvalidInputError(f"the header on line {line} names {name!r} twice")
            named[name] = cells
    return named
