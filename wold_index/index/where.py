"""Which rows a `where` and a `within` let through."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.checks import real_number
from wold_index.errors import InvalidInputError, MissingFeatureError
from wold_index.index.conditions import Condition, parse_where
from wold_index.index.listing import builtin_columns
from wold_index.index.segment import Segment
from wold_index.index.snapshot import Snapshot
from wold_index.storage.converting import as_floats
from wold_index.storage.kinds import EMPTY, kind_of_type

_REMEMBERED = 16
_remembering = threading.Lock()


class Selection:
    """For each segment, one bool a row, or None where every row passes."""

    def __init__(self, snapshot: Snapshot, masks: list[np.ndarray | None]) -> None:
        self._segments, self.masks = snapshot.segments, masks
        self.counts = [
            segment.entry.rows if mask is None else int(np.count_nonzero(mask))
            for segment, mask in zip(self._segments, masks, strict=True)
        ]
        self.count = sum(self.counts)

    @cached_property
    def allow_lists(self) -> list[np.ndarray | None]:
        """The masks in the order of each segment's backend."""
        return [
            None if count == segment.entry.rows or mask is None else mask.take(segment.view.by_id)
            for segment, mask, count in zip(self._segments, self.masks, self.counts, strict=True)
        ]

    def rows(self) -> np.ndarray:
        parts = [
            segment.start + (np.arange(segment.entry.rows) if mask is None else mask.nonzero()[0])
            for segment, mask in zip(self._segments, self.masks, strict=True)
        ]
        return np.concatenate([np.empty(0, np.int64), *parts])

    def has(self, row: int, snapshot: Snapshot) -> bool:
        segment, local = snapshot.locate(row)
        mask = self.masks[self._segments.index(segment)]
        return mask is None or bool(mask[local])

    def without(self, rows: np.ndarray, snapshot: Snapshot) -> "Selection":
        masks = list(self.masks)
        for segment, _, local in snapshot.split(rows):
            number = self._segments.index(segment)
            old = masks[number]
            mask = masks[number] = np.ones(segment.entry.rows, bool) if old is None else old.copy()
            mask[local] = False
        return Selection(snapshot, masks)


def select(snapshot: Snapshot, where: Any = None, within: Any = None) -> Selection:
    """The live rows that pass. A snapshot remembers its latest few selections."""
    conditions = [] if where is None else parse_where(where, _kinds(snapshot, where))
    box = None if within is None else _checked_box(snapshot, within)
    key = (box, *conditions)
    selection = snapshot.selections.get(key)
    if selection is None:
        selection = Selection(snapshot, [_mask(s, conditions, box) for s in snapshot.segments])
        with _remembering:
            if len(snapshot.selections) >= _REMEMBERED:
                del snapshot.selections[next(iter(snapshot.selections))]
            snapshot.selections[key] = selection
    return selection


def _kinds(snapshot: Snapshot, where: Any) -> dict[str, str]:
    metadata = snapshot.manifest.columns
    if isinstance(where, dict) and all(name in metadata for name in where):
        return metadata
    if not snapshot.segments and isinstance(where, dict):  # no row says which measures it has
        metadata = metadata | {name: EMPTY for name in where if str(name).startswith("$")}
    return metadata | {n: str(kind_of_type(kind)) for n, kind in builtin_columns(snapshot).items()}


def _mask(segment: Segment, conditions: list[Condition], box: Any) -> np.ndarray | None:
    masks = [_passing(segment, condition) for condition in conditions]
    if box is not None:
        masks.append(_inside(segment.view.items, *box))
    if segment.live is not None:
        masks.append(segment.live)
    return np.logical_and.reduce(masks) if masks else None


def _passing(segment: Segment, condition: Condition) -> np.ndarray:
    view, (name, operator, values) = segment.view, condition
    of_source = name in view.sources.column_names
    table = view.sources if of_source else view.items
    if name in ("$id", "$source") and operator in ("eq", "in"):
        names = view.source_names if of_source else view.ids
        passed = np.zeros(len(table), bool)
        passed[names.find(list(set(values) - {None}))[0]] = True
    else:
        held = name in table.column_names
        passed = condition.test(table[name].chunk(0) if held else pa.nulls(len(table)))
    return np.repeat(passed, np.diff(view.run_starts)) if of_source else passed


def _checked_box(snapshot: Snapshot, within: Any) -> tuple[float, ...]:
    try:
        west, south, east, north = (real_number("within", edge, -180, 180) for edge in within)
    except (TypeError, ValueError):
        south, north = 1, 0
    if not -90 <= south <= north <= 90:
        raise InvalidInputError(
            f"within must be (west, south, east, north) in degrees, not {within!r:.80}"
        )
    require_places(snapshot, "within")
    return west, south, east, north


def require_places(snapshot: Snapshot, what: str) -> None:
    if snapshot.manifest.ground_resolution is None:
        raise MissingFeatureError(
            f"{what} needs places, but this index has none: build it from GeoTIFFs, with the "
            "'geo' extra installed"
        )


def centres(items: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Each item's longitude, from -180 to 180, and latitude. NaN where it has no place."""
    if "$lon" not in items.column_names:
        return np.full(len(items), np.nan), np.full(len(items), np.nan)
    return as_floats(items["$lon"].chunk(0)), as_floats(items["$lat"].chunk(0))


def _inside(items: pa.Table, west: float, south: float, east: float, north: float) -> np.ndarray:
    """Whether each item's centre is in the box, which crosses the 180th meridian if west > east."""
    lon, lat = centres(items)
    across = (lon >= west) & (lon <= east) if west <= east else (lon >= west) | (lon <= east)
    return across & (lat >= south) & (lat <= north)
