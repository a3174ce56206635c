"""Delete items, and change their metadata."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError, UnknownIdError
from wold_index.index.inputs import checked_ids
from wold_index.index.listing import builtin_columns
from wold_index.index.snapshot import Snapshot
from wold_index.index.where import select
from wold_index.index.writer import Change
from wold_index.storage.columns import public_names
from wold_index.storage.metadata import Metadata, read_metadata, warn_of_unmatched


def deletion(snapshot: Snapshot, ids: Any, where: Any) -> Change:
    if (ids is None) == (where is None):
        raise InvalidInputError("delete needs either ids or where")
    if ids is not None:
        rows = snapshot.find_either(list(dict.fromkeys(checked_ids(ids))))[0]
        return Change(snapshot.manifest, dead=np.unique(rows))
    if isinstance(where, Mapping) and not where:
        raise InvalidInputError("where={} would delete everything: give a condition")
    return Change(snapshot.manifest, dead=select(snapshot, where).rows())


def amendment(snapshot: Snapshot, ids: Any, metadata: Any, key: str | None) -> Change:
    """Merge `metadata` into that of the items or sources named by `ids`, or by its own keys."""
    columns = snapshot.manifest.columns
    given = _without_builtin_columns(snapshot, read_metadata(metadata, columns, key))
    if ids is not None:
        names = checked_ids(ids, distinct=True)
        known = snapshot.find_either(names)[1]
        if len(missing := np.setdiff1d(np.arange(len(names)), known)):
            raise UnknownIdError(f"no item or source has the id {names[missing[0]]!r}")
    elif given.keys:
        # A file may spell a name in several ways, so it is matched against all of them.
        given = replace(given, needs_key=True)
        names = list(
            dict.fromkeys(
                name
                for segment in snapshot.segments
                for column in (segment.view.sources["$source"], segment.view.items["$id"])
                for name in column.to_pylist()
            )
        )
    else:
        raise InvalidInputError("give ids, or metadata with a key column such as id or filename")
    sources = {names[position] for position in snapshot.find_sources(names)[1].tolist()}
    matched = given.match(names, {name: name for name in sources}, columns)
    warn_of_unmatched(matched.unmatched)
    rows = np.unique(snapshot.find_either(list(matched.rows))[0])
    return Change(
        replace(snapshot.manifest, columns=matched.columns),
        lambda: (matched.onto(table, by_id=True, merge=True) for table in snapshot.tables(rows)),
        rows=len(rows),
        dead=rows,
    )


def _without_builtin_columns(snapshot: Snapshot, given: Metadata) -> Metadata:
    """A table that came from `scan` or `get` goes by its ids, and sets only the users' columns."""
    builtin = builtin_columns(snapshot)
    key, *others = public_names([*builtin, *snapshot.manifest.columns])[: len(builtin)]
    if not others or not {key, *others} <= set(given.table.column_names):
        return given
    return replace(given, table=given.table.drop(others), keys=[key], needs_key=True)
