"""Hits as GeoJSON (RFC 7946)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wold_index.errors import MissingFeatureError
from wold_index.images.geo import Georeference

# A straight edge of a raster is a curve in longitude and latitude. It is followed in this many
# steps, unless the line between its corners strays by less than this many pixels.
_STEPS = 64
_STRAY = 0.25
_SPREAD_OUT = {"box": ("x", "y", "width", "height"), "bounds": ("left", "bottom", "right", "top")}


def feature_collection(
    hits: Sequence[tuple[dict[str, Any], Georeference | None]],
) -> dict[str, Any]:
    """One feature for each hit's plain values. A hit with no place has no geometry."""
    if hits and all(place is None for _, place in hits):
        raise MissingFeatureError(
            "none of these hits has a place: build the index from GeoTIFFs, with the 'geo' extra"
        )
    own = [{"rank": rank, **_flat(hit)} for rank, (hit, _) in enumerate(hits, 1)]
    columns = _column_names(
        {name for values in own for name in values},
        [name for hit, _ in hits for name in hit["metadata"]],
    )
    features = [
        {
            "type": "Feature",
            "geometry": None if place is None else _geometry(place, hit["box"]),
            "properties": values | {columns[n]: value for n, value in hit["metadata"].items()},
        }
        for values, (hit, place) in zip(own, hits, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _flat(hit: dict[str, Any]) -> dict[str, Any]:
    """One number or text a column, which is all that most GIS formats hold."""
    flat: dict[str, Any] = {}
    for name, value in hit.items():
        if name in _SPREAD_OUT:
            flat.update(zip(_SPREAD_OUT[name], value, strict=True))
        elif name == "components":
            flat |= {f"{kind}_distance": distance for kind, distance in value.items()}
        elif name != "metadata":
            flat[name] = value
    return flat


def _column_names(own: set[str], metadata: list[str]) -> dict[str, str]:
    """Users' names give way to ours and to each other: a GIS does not tell "ID" from "id"."""
    taken, columns = set(own), {}
    for name in dict.fromkeys(metadata):
        column = name
        while column.casefold() in taken:
            column = f"metadata_{column}"
        columns[name] = column
        taken.add(column.casefold())
    return columns


def _geometry(place: Georeference, box: Any) -> dict[str, Any] | None:
    """Anticlockwise rings: one, or one on each side of the 180th meridian."""
    outline = place.footprints(box, _STEPS)[0]
    if not np.isfinite(outline).all():
        return None
    rings = []
    for ring in _sheets(outline, max(box[2:])):
        ring = _west_of_180(_west_of_180(ring * (-1, 1)) * (-1, 1))
        if len(ring) and np.ptp(ring[:, 0]) > 1e-10:
            closed = np.vstack([ring, ring[:1]])
            east, north = (closed - closed[0]).T
            clockwise = east[:-1] @ north[1:] < east[1:] @ north[:-1]
            rings.append((closed[::-1] if clockwise else closed).tolist())
    if len(rings) == 1:
        return {"type": "Polygon", "coordinates": rings}
    return {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}


def _sheets(outline: np.ndarray, side: int) -> list[np.ndarray]:
    """The outline with no jump in longitude, at each turn of the globe where it may show."""
    path = _unwrapped(np.vstack([outline, outline[:1]]))
    (at_pole,) = np.nonzero(np.abs(outline[:, 1]) > 90 - 1e-9)
    (over_pole,) = np.nonzero(np.abs(np.diff(path[:, 0])) > 180 - 1e-6)
    turn = path[-1, 0] - path[0, 0]
    # A pole has no longitude, so an outline through one leaves and reaches it along meridians.
    if len(at_pole) == 1:
        ring = _closed_over_pole(_unwrapped(np.roll(outline, -at_pole[0], axis=0)[1:]))
    elif len(over_pole):
        ring = _closed_over_pole(_unwrapped(np.roll(outline, -over_pole[0] - 1, axis=0)))
    elif abs(turn) > 180:  # it goes round a pole
        laps = [path[:-1] + np.array([lap * turn, 0]) for lap in (-2, -1, 0, 1)]
        return [_closed_over_pole(np.vstack(laps))]
    else:
        ring = path[:-1:_STEPS] if _is_straight(path, side) else path[:-1]
    return [ring + np.array([shift, 0]) for shift in (-360, 0, 360)]


def _unwrapped(path: np.ndarray) -> np.ndarray:
    return np.column_stack([np.unwrap(path[:, 0], period=360), path[:, 1]])


def _closed_over_pole(path: np.ndarray) -> np.ndarray:
    pole = np.copysign(90, path[:, 1].mean())
    return np.vstack([path, (path[-1, 0], pole), (path[0, 0], pole)])


def _is_straight(path: np.ndarray, side: int) -> bool:
    corners = path[::_STEPS]
    lines = np.linspace(corners[:-1], corners[1:], _STEPS, endpoint=False, axis=1)
    ground = np.array([np.cos(np.radians(path[:, 1].mean())), 1])
    pixel = np.linalg.norm(np.diff(corners, axis=0) * ground, axis=1).min() / side
    strays = np.linalg.norm((lines.reshape(-1, 2) - path[:-1]) * ground, axis=1)
    return bool(strays.max() <= _STRAY * pixel + 1e-12)


def _west_of_180(ring: np.ndarray) -> np.ndarray:
    """The part of a ring up to longitude 180 (Sutherland and Hodgman's clipping)."""
    beyond = ring[:, 0] > 180
    if beyond.all() or not beyond.any():
        return ring[~beyond]
    kept = []
    for (lon, lat), (next_lon, next_lat) in zip(ring, np.roll(ring, -1, axis=0), strict=True):
        if lon <= 180:
            kept.append((lon, lat))
        if (lon - 180) * (next_lon - 180) < 0:
            kept.append((180, lat + (next_lat - lat) * (180 - lon) / (next_lon - lon)))
    return np.array(kept)
