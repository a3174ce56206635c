"""Put new rows in place of all that their sources had, and give them their metadata."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.index.listing import listed
from wold_index.index.segment import BATCH_ROWS
from wold_index.index.snapshot import Snapshot
from wold_index.index.writer import Change
from wold_index.storage.columns import in_batches
from wold_index.storage.kinds import conformed
from wold_index.storage.metadata import Matched


def upsert(
    snapshot: Snapshot,
    described: Callable[[], Iterable[pa.Table]],
    counts: dict[str, int],
    matched: Matched | None,
    unchanged: list[str],
) -> tuple[Change, int]:
    """The change, and how many of the `described` rows have an id that the index held."""
    columns = snapshot.manifest.columns if matched is None else matched.columns
    old = snapshot.find_sources(list(counts))[0] if len(snapshot) else np.empty(0, np.int64)
    count, replaced, inherited = sum(counts.values()), 0, None
    if len(old):
        before = listed(snapshot, old)
        by_id = {name: row for row, name in enumerate(before["$id"].to_pylist())}
        grown: set[str] = set()
        for table in described():
            held = np.array([name in by_id for name in table["$id"].to_pylist()])
            replaced += int(held.sum())
            grown.update(table["$source"].filter(~held).unique().to_pylist())
        if snapshot.manifest.columns:
            inherited = _inheritance(conformed(before, columns), by_id, grown, columns)
    amended = _with_other_metadata(snapshot, unchanged, matched)

    def tables() -> Iterator[pa.Table]:
        for table in in_batches(described(), BATCH_ROWS):
            table = table if inherited is None else inherited.onto(table, by_id=True, merge=False)
            yield table if matched is None else matched.onto(table, by_id=False, merge=False)
        if matched is not None and len(amended):
            yield from (matched.onto(t, by_id=False, merge=False) for t in snapshot.tables(amended))

    manifest = replace(snapshot.manifest, columns=columns)
    dead = np.concatenate([old, amended])
    return Change(manifest, tables, count + len(amended), count, dead), replaced


def _inheritance(
    before: pa.Table, by_id: dict[str, int], grown: set[str], columns: dict[str, str]
) -> Matched:
    """An item keeps its own metadata. A new one takes what is usual in its source."""
    own = before.select(list(columns)).combine_chunks()
    rows: dict[str, list[int]] = {}
    for row, source in enumerate(before["$source"].to_pylist()):
        if source in grown:
            rows.setdefault(source, []).append(row)
    usual = [
        {name: _commonest(values) for name, values in own.take(some).to_pydict().items()}
        for some in rows.values()
    ]
    by_source = {source: row for row, source in enumerate(rows, len(own))}
    table = pa.concat_tables([own, pa.Table.from_pylist(usual, own.schema)])
    return Matched(table.combine_chunks(), by_source | by_id, {}, columns, [])


def _commonest(values: list[Any]) -> Any:
    """Of equals, no value comes first, and then the one that was written first."""
    counts = Counter(tuple(value) if isinstance(value, list) else value for value in values)
    return max(counts, key=lambda value: (counts[value], value is None))


def _with_other_metadata(snapshot: Snapshot, names: list[str], new: Matched | None) -> np.ndarray:
    """The rows of those sources, if the new metadata would change any of them."""
    rows = snapshot.find_sources([] if new is None else [n for n in names if n in new.rows])[0]
    if new is None or not len(rows):
        return rows
    before = conformed(listed(snapshot, rows), new.columns)
    after, wanted = new.onto(before, by_id=False, merge=False), list(new.columns)
    return rows[:0] if after.select(wanted).equals(before.select(wanted)) else rows
