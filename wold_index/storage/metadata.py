"""Users' metadata, in any of its forms, as a table with a row for each name that it describes."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.errors import InvalidInputError
from wold_index.storage.keys import one_spelling, rows_by_key
from wold_index.storage.kinds import column_of, conformed, kind_of_type, plain_value, widened

_FILE_COLUMNS = ("filename", "file", "file_name", "file name", "path")
_VAGUE_COLUMNS = ("id", "source", "image", "name")
KEY_COLUMNS = ("$id", "$source", *_FILE_COLUMNS, *_VAGUE_COLUMNS)
LABELS = "$labels"  # a pandas frame's row labels, if they are text
_POSITION = "$position"  # keeps the length of a table of empty dicts

_log = logging.getLogger("wold_index")


@dataclass(frozen=True)
class Metadata:
    """
    keys: the columns that may name the rows, best first.
    needs_key: whether the order of the rows means nothing.
    shared: whether its one row is for everything.
    stated: for the columns that some dicts left out, the rows that had them.
    """

    table: pa.Table
    keys: Sequence[str] = ()
    needs_key: bool = False
    shared: bool = False
    stated: Mapping[str, np.ndarray] = field(default_factory=dict)

    def key_values(self, key: str) -> list[str]:
        return [one_spelling(str(value)) for value in self.table[key].to_pylist()]

    def match(
        self, names: Sequence[str], paths: Mapping[str, str], columns: Mapping[str, str]
    ) -> "Matched":
        """Find the row of each name: by a key column that fits, or else by position."""
        for key in self.keys:
            if rows := rows_by_key(key, self.key_values(key), names, paths):
                self._refuse_coincidence(key, len(rows), len(names))
                unused = np.setdiff1d(np.arange(len(self.table)), list(rows.values()))
                unmatched = self.table[key].take(unused).to_pylist()
                return replace(self, table=self.table.drop([key]))._at(rows, columns, unmatched)
        if self.needs_key and len(self.table) and names:
            raise InvalidInputError(
                f"no row of the metadata names one of these images: its first key is "
                f"{self.key_values(self.keys[0])[0]!r}, and the first image is {names[0]!r}"
            )
        if self.needs_key:
            return replace(self, table=self.table.drop(self.keys[:1]))._at({}, columns, [])
        if self.shared:
            return self._at(dict.fromkeys(names, 0), columns, [])
        # Dicts go by position, unless each names a file: a folder's order is not the user's.
        for key in _key_columns(self.table, _FILE_COLUMNS) if paths else ():
            if len(values := self.key_values(key)) == len(set(values)):
                rows = rows_by_key(key, values, names, paths)
                if len(rows) == len(values):
                    return self._at(rows, columns, [])
        if len(self.table) != len(names):
            raise InvalidInputError(
                f"metadata has {len(self.table)} rows for {len(names)} sources: give one for "
                "each, or a table with a key column such as id or filename"
            )
        return self._at({name: row for row, name in enumerate(names)}, columns, [])

    def _refuse_coincidence(self, key: str, matches: int, sources: int) -> None:
        """Users' own ids 1, 2, 3, meant by position, must not be taken for the names 0, 1, 2."""
        vague = not self.needs_key and key.strip().casefold() in _VAGUE_COLUMNS
        if vague and matches < sources == len(self.table):
            raise InvalidInputError(
                f"the metadata has a row for each source, but its column {key!r} names only "
                f"{matches} of them: to go by position, pass it as ids= or rename it; to go by "
                "that column, give it as metadata_key="
            )

    def _at(self, rows: dict[str, int], columns: Mapping[str, str], unmatched: list) -> "Matched":
        table = self.table.drop(
            [name for name in self.table.column_names if name in (_POSITION, LABELS)]
        )
        merged = widened(columns, table.schema)
        table = conformed(table, {name: merged[name] for name in table.column_names})
        return Matched(_without_nan(table).combine_chunks(), rows, self.stated, merged, unmatched)


@dataclass(frozen=True)
class Matched:
    """`rows` maps a name to its row of `table`. `columns` are the index's, with these added."""

    table: pa.Table
    rows: Mapping[str, int]
    stated: Mapping[str, np.ndarray]
    columns: dict[str, str]
    unmatched: list[Any]

    def onto(self, items: pa.Table, *, by_id: bool, merge: bool) -> pa.Table:
        """`items` with this metadata merged into their own, or in place of it."""
        import pyarrow.compute as pc

        items = conformed(items, self.columns)
        picks = np.array([self.rows.get(name, -1) for name in items["$source"].to_pylist()])
        if by_id:
            own = np.array([self.rows.get(name, -1) for name in items["$id"].to_pylist()])
            picks = np.where(own >= 0, own, picks)
        found, held = picks >= 0, set(self.table.column_names)
        taken = pa.array(picks, mask=~found)
        result = dict(zip(items.column_names, items.columns, strict=True))
        for name in held if merge else self.columns:
            column = result[name].combine_chunks()
            new = pa.nulls(len(items), column.type)
            if name in held:
                new = self.table[name].take(taken)
            use = found & self.stated[name][picks] if merge and name in self.stated else found
            result[name] = pc.if_else(use, new, column)
        return pa.table(result)


def warn_of_unmatched(keys: Sequence[Any]) -> None:
    if keys:
        _log.warning("metadata rows that name no image: %s, such as %r", f"{len(keys):,}", keys[0])


def arrow_table(given: Any, what: str) -> pa.Table:
    """An Arrow table or a data frame, as Arrow."""
    if hasattr(given, "iloc") and given.ndim == 2:
        given = given.apply(_paths_as_text)
    try:
        table = pa.table(given)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidInputError(f"{what} cannot be read as a table: {error}") from error
    if len(set(table.column_names)) < table.num_columns:
        raise InvalidInputError(f"two columns of {what} have the same name")
    levels = [name for name in table.column_names if name.startswith("__index_level_")]
    if len(levels) == 1 and kind_of_type(table[levels[0]].type) == "text":
        return table.rename_columns({levels[0]: LABELS})
    return table.drop(levels)


def read_metadata(given: Any, columns: Mapping[str, str], key: str | None = None) -> Metadata:
    """From dicts, {name: dict}, one dict, an Arrow or pandas table, or a CSV or Parquet file."""
    if key is not None and not isinstance(key, str):
        raise InvalidInputError(f"metadata_key must be the name of a column, not {key!r:.60}")
    keys = KEY_COLUMNS if key is None else (key,)
    if isinstance(given, str | os.PathLike):
        from wold_index.storage.tables import read_table

        table, found = read_table(given, keys, [n for n, kind in columns.items() if kind == "text"])
        others = [name for name in _key_columns(table, keys) if name != found]
        return Metadata(table, [found, *others], needs_key=True)
    if hasattr(given, "__arrow_c_stream__"):
        table = arrow_table(given, "the metadata")
        return _keyed(Metadata(table, _key_columns(table, [*keys, LABELS])), key)
    if isinstance(given, Mapping):
        if not given or not all(isinstance(value, Mapping) for value in given.values()):
            return replace(_from_dicts([given]), shared=True)
        rows = _from_dicts(list(given.values()))
        table = rows.table.append_column("$id", column_of("id", [str(name) for name in given]))
        return replace(rows, table=table, keys=["$id"], needs_key=True)
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return _keyed(_from_dicts([{} if row is None else row for row in given]), key)
    raise InvalidInputError(
        f"metadata must be dicts, a table or a table file, not {type(given).__name__}"
    )


def _paths_as_text(column: Any) -> Any:
    paths = str(column.dtype) == "object" and any(isinstance(v, os.PathLike) for v in column)
    return column.map(plain_value) if paths else column


def _keyed(metadata: Metadata, key: str | None) -> Metadata:
    """`metadata`, to be matched by `key` alone if one was chosen."""
    if key is None:
        return metadata
    if not (found := _key_columns(metadata.table, [key])):
        raise InvalidInputError(f"the metadata has no key column {key!r}")
    return replace(metadata, keys=found, needs_key=True)


def _from_dicts(rows: list[Any]) -> Metadata:
    for row in rows:
        if not isinstance(row, Mapping) or not all(isinstance(name, str) for name in row):
            raise InvalidInputError(f"metadata must be dicts with text keys, not {row!r:.60}")
    names = dict.fromkeys(name for row in rows for name in row)
    widened({}, pa.schema([(name, pa.null()) for name in names]))  # refuse bad names at once
    columns = {name: column_of(name, [row.get(name) for row in rows]) for name in names}
    stated = {name: np.array([name in row for row in rows]) for name in names}
    return Metadata(pa.table({_POSITION: pa.nulls(len(rows)), **columns}), stated=stated)


def _key_columns(table: pa.Table, keys: Sequence[str]) -> list[str]:
    by_folded = {name.strip().casefold(): name for name in table.column_names}
    return [by_folded[key.casefold()] for key in keys if key.casefold() in by_folded]


def _without_nan(table: pa.Table) -> pa.Table:
    import pyarrow.compute as pc

    for position, column in enumerate(table.columns):
        if column.type == pa.float64():
            known = pc.if_else(pc.is_nan(column), None, column)
            table = table.set_column(position, table.field(position), known)
    return table
