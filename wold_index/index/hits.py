"""What a search returns."""

import datetime
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import pyarrow as pa

from wold_index.images.geo import Georeference
from wold_index.images.picture import Box
from wold_index.index.listing import for_users, shown
from wold_index.index.snapshot import Snapshot
from wold_index.ranking.rank import Ranked

if TYPE_CHECKING:
    from PIL.Image import Image

_SHOWN_IN_NOTEBOOK = 48
# Hits that wait to explain themselves keep every candidate's score alive, but no more than this.
_KEPT_CANDIDATES = 2048


@dataclass(frozen=True)
class Hit:
    """
    box: (x, y, width, height) in the source's own pixels; None for a vector.
    components: the distances that went into `distance`.
    angle, scale: the turn and zoom of the query that matched best, if those were searched.
    georeference: where the source's pixels lie on the Earth, if it says.
    """

    id: str
    distance: float
    source: str
    box: Box | None
    metadata: dict[str, Any]
    components: dict[str, float] = field(default_factory=dict)
    angle: float | None = None
    scale: float | None = None
    georeference: Georeference | None = None

    @property
    def crs(self) -> str | None:
        return None if self.georeference is None else self.georeference.crs

    @property
    def bounds(self) -> tuple[float, ...] | None:
        """Left, bottom, right and top, in `crs`."""
        if self.georeference is None:
            return None
        return tuple(self.georeference.bounds(self.box)[0].tolist())

    def to_json(self) -> dict[str, Any]:
        """Plain values. What does not apply is left out."""
        names = "id", "distance", "source", "box", "components", "angle", "scale", "crs", "bounds"
        known = {name: value for name in names if (value := getattr(self, name)) is not None}
        return known | {"metadata": json_value(self.metadata)}


def json_value(value: Any) -> Any:
    """Dates as ISO 8601 text, and infinities, which JSON lacks, as text too."""
    if isinstance(value, dict):
        return {name: json_value(member) for name, member in value.items()}
    if isinstance(value, list):
        return [json_value(member) for member in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.isoformat() if isinstance(value, datetime.date) else value


class Hits(Sequence[Hit]):
    """The hits of one query, nearest first. Beyond distances, nothing is read until asked for.

    `rows` are the hits' numbers in the snapshot, for this package's own layers.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        rows: np.ndarray | None = None,
        distances: np.ndarray | None = None,
        details: Callable[[], dict[str, np.ndarray]] = dict,
    ) -> None:
        self._snapshot, self._details = snapshot, details
        self.rows = np.empty(0, np.int64) if rows is None else rows
        self.distances: np.ndarray = np.empty(0, np.float32) if distances is None else distances

    @classmethod
    def chosen(cls, snapshot: Snapshot, ranked: Ranked, positions: np.ndarray) -> Self:
        details = partial(_details, ranked, positions)
        if len(ranked.rows) > _KEPT_CANDIDATES + len(positions):
            details = partial(dict, details())
        return cls(snapshot, ranked.rows[positions], ranked.distances[positions], details)

    @cached_property
    def ids(self) -> list[str]:
        return self._snapshot.ids(self.rows)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(n, 4): x, y, width and height."""
        return self._snapshot.places(self.rows)[:, 1:]

    def __len__(self) -> int:
        return len(self.distances)

    @overload
    def __getitem__(self, position: int) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> list[Hit]: ...
    def __getitem__(self, position: int | slice) -> Hit | list[Hit]:
        return self._hits[position]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self._hits)

    def __repr__(self) -> str:
        first = zip(self.ids[:5], self.distances, strict=False)
        listed = ", ".join(f"{id_!r}: {distance:.4g}" for id_, distance in first)
        return f"Hits({listed}{f', … {len(self)} in all' if len(self) > 5 else ''})"

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the pixels, so that hits can pass between processes."""
        read = "distances", "ids", "boxes", "_hits", "_table"
        return {name: getattr(self, name) for name in read} | {"_snapshot": None}

    def to_arrow(self) -> pa.Table:
        """One row a hit: id, distance, where it lies, its metadata and its component distances."""
        return self._table

    def to_geojson(self) -> dict[str, Any]:
        """A feature collection in WGS 84: one polygon a hit, nearest first."""
        from wold_index.index.geojson import feature_collection

        return feature_collection([(hit.to_json(), hit.georeference) for hit in self])

    def sheet(self, query: "Image | None" = None) -> "Image":
        """A contact sheet of the hits, after the `query` if one is given."""
        from wold_index.index.pixels import hits_sheet

        return hits_sheet(self._snapshot, self.ids, self.distances, query)

    def _repr_png_(self) -> bytes | None:
        from wold_index.images.display import png_bytes
        from wold_index.index.pixels import hits_sheet

        some = slice(_SHOWN_IN_NOTEBOOK)
        if not len(self):
            return None
        return png_bytes(hits_sheet(self._snapshot, self.ids[some], self.distances[some], None))

    @cached_property
    def _table(self) -> pa.Table:
        table = shown(self._snapshot, self.rows).add_column(1, "$distance", [self.distances])
        if "$crs" in table.column_names:
            bounds = pa.array([hit.bounds for hit in self], pa.list_(pa.float64()))
            table = table.append_column("$bounds", bounds)
        for name, values in self._details().items():
            suffix = "" if name in ("angle", "scale") else "_distance"
            table = table.append_column(f"${name}{suffix}", [values])
        return for_users(table)

    @cached_property
    def _hits(self) -> list[Hit]:
        details = {name: values.tolist() for name, values in self._details().items()}
        nothing = [None] * len(self)
        angles, scales = details.pop("angle", nothing), details.pop("scale", nothing)
        hits = []
        listed = zip(self.rows.tolist(), self.ids, self.distances.tolist(), strict=True)
        for position, ((row, id_, distance), box) in enumerate(
            zip(listed, self.boxes.tolist(), strict=True)
        ):
            segment, local = self._snapshot.locate(row)
            view = segment.view
            run = int(view.runs_of(local))
            hits.append(
                Hit(
                    id_,
                    distance,
                    view.source_names[run],
                    tuple(box) if box[2] else None,
                    view.metadata(local),
                    {name: values[position] for name, values in details.items()},
                    angles[position],
                    scales[position],
                    view.georeference(run),
                )
            )
        return hits


def _details(ranked: Ranked, positions: np.ndarray) -> dict[str, np.ndarray]:
    turned = {"angle": ranked.angles, "scale": ranked.scales}
    known = {name: values[positions] for name, values in turned.items() if values is not None}
    return (ranked.components(positions) if len(positions) else {}) | known
