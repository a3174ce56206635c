"""Find the row of a table that names each source, however the table spells it."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from wold_index.errors import InvalidInputError


def one_spelling(name: str) -> str:
    """One spelling of a name, whichever system wrote it."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def rows_by_key(
    key: str, values: list[str], names: Sequence[str], paths: Mapping[str, str]
) -> dict[str, int]:
    by_value = {value: row for row, value in enumerate(values)}
    rows: dict[str, int] = {}
    taken: dict[int, str] = {}
    loose = []
    for name in names:
        if (row := by_value.get(one_spelling(name))) is None:
            loose.append(name)
        else:
            rows[name], taken[row] = row, name
    exact = set(taken)
    for name in loose if len(exact) < len(by_value) else ():
        spellings = _spellings(paths[name]) if name in paths else ()
        row = next((by_value[each] for each in spellings if each in by_value), None)
        if row is None or row in exact:
            continue
        if taken.setdefault(row, name) != name:
            raise InvalidInputError(
                f"the metadata's {key} {values[row]!r} fits both {taken[row]!r} and {name!r}: "
                "write the whole names"
            )
        rows[name] = row
    if len(by_value) < len(values):
        for row, value in enumerate(values):
            if by_value[value] != row and by_value[value] in taken:
                raise InvalidInputError(f"two rows of the metadata have the {key} {value!r}")
    return rows


def _spellings(path: str) -> Iterator[str]:
    """How a table may name a file: by any tail of its path, or by its name without the suffix."""
    whole = PurePosixPath(one_spelling(path))
    yield from (str(PurePosixPath(*whole.parts[start:])) for start in range(len(whole.parts)))
    yield whole.stem
