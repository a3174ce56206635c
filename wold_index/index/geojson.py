"""Hits as GeoJSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wold_index.errors import MissingFeatureError, import_extra
from wold_index.images.geo import Georeference


def feature_collection(
    hits: Sequence[tuple[dict[str, Any], Georeference | None]],
) -> dict[str, Any]:
    """One feature for each hit's plain values. A hit with no place has no geometry."""
    if hits and all(place is None for _, place in hits):
        raise MissingFeatureError(
            "none of these hits has a place: build the index from GeoTIFFs, with the 'geo' extra"
        )
    features = []
    for rank, (hit, place) in enumerate(hits, 1):
        own = {
            "rank": rank,
            **{n: v for n, v in hit.items() if n not in ("metadata", "components")},
        }
        # A GIS wants a flat table, in which our names win and users' give way.
        metadata = {f"metadata_{n}" if n in own else n: v for n, v in hit["metadata"].items()}
        geometry = None if place is None else _polygon(place.footprints(hit["box"])[0])
        features.append({"type": "Feature", "geometry": geometry, "properties": own | metadata})
    return {"type": "FeatureCollection", "features": features}


def _polygon(corners: np.ndarray) -> dict[str, Any] | None:
    """An anticlockwise ring, cut in two if it crosses the 180th meridian, as RFC 7946 asks."""
    if not np.isfinite(corners).all():
        return None
    lon, lat = np.unwrap(corners[:, 0], period=360), corners[:, 1]
    lon -= 360 * np.round(lon.mean() / 360)
    ring = np.column_stack([lon, lat])[[0, 1, 2, 3, 0]]
    across, up = (ring - ring[0]).T
    if across[:-1] @ up[1:] < across[1:] @ up[:-1]:
        ring = ring[::-1]
    polygon = {"type": "Polygon", "coordinates": [ring.tolist()]}
    if np.abs(lon).max() <= 180:
        return polygon
    warp = import_extra("rasterio.warp", "geo")
    # GDAL cuts at the meridian only on the way from another CRS: this one is centred on it.
    shifted = {**polygon, "coordinates": [(ring - (np.copysign(180, lon.mean()), 0)).tolist()]}
    return warp.transform_geom("+proj=longlat +datum=WGS84 +pm=180", "EPSG:4326", shifted)
