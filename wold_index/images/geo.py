"""Where a raster's pixels lie on the Earth. rasterio does every change of coordinate system."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError, import_extra

_WGS84 = "EPSG:4326"
_EARTH_CENTRED = "EPSG:4978"  # x, y and z in metres: straight distances are ground distances
# Anticlockwise on a north-up map, as GeoJSON wants: top left, bottom left, bottom right, top right.
_CORNERS = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
# Textures this close in scale still compare, and a geographic grid varies so much in a country.
_SCALE_SPREAD = 1.1


def same_scale(pixel_size: Any, other: Any) -> bool:
    """Whether textures compare between pixels of these ground sizes (across, down)."""
    return bool(np.abs(np.log(np.divide(pixel_size, other))).max() <= np.log(_SCALE_SPREAD))


@dataclass(frozen=True)
class Georeference:
    """
    crs: anything rasterio takes as text, such as "EPSG:32618" or WKT.
    transform: (a, b, c, d, e, f), with X = a·x + b·y + c and Y = d·x + e·y + f, where (x, y) counts
        pixels from the outer corner of the first one.
    size: the raster's (width, height). Ground sizes are measured at its centre.
    """

    crs: str
    transform: tuple[float, ...]
    size: tuple[int, int] = (0, 0)

    def __post_init__(self) -> None:
        numbers = tuple(map(float, self.transform))[:6]
        usable = len(numbers) == 6 and np.isfinite(numbers).all()
        if not usable or numbers[0] * numbers[4] == numbers[1] * numbers[3]:
            raise InvalidInputError(
                f"transform must be the six numbers of an invertible map, not {self.transform!r}"
            )
        object.__setattr__(self, "transform", numbers)
        object.__setattr__(self, "size", tuple(self.size))

    @cached_property
    def pixel_size(self) -> tuple[float, float]:
        """Ground metres of one step along a row, and of one down a column."""
        steps = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)]) + np.divide(self.size, 2)
        lon_lat = _reproject(self.crs, _WGS84, self._to_crs(steps))
        points = _reproject(_WGS84, _EARTH_CENTRED, np.column_stack([lon_lat, np.zeros(4)]))
        across, down = np.linalg.norm(points[1::2] - points[::2], axis=1)
        return float(across), float(down)

    @property
    def resolution(self) -> float:
        """Ground metres a pixel: the geometric mean of its two sides."""
        return float(np.sqrt(np.prod(self.pixel_size)))

    def footprints(self, boxes: Any, steps: int = 1) -> np.ndarray:
        """(n, 4·steps, 2): the outline of each (x, y, width, height) in WGS 84 degrees.

        It runs from the top left to the bottom left, and on round, in `steps` from corner to
        corner. Longitudes are from −180 to 180. A point off the Earth is NaN.
        """
        corners = self._corners(boxes)
        points = np.linspace(corners, np.roll(corners, -1, 1), steps, endpoint=False, axis=2)
        lon, lat = _reproject(self.crs, _WGS84, points.reshape(-1, 2)).T
        lon = np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)
        # A grid whose cells are centred on a pole reaches half a cell past it.
        return np.column_stack([lon, lat.clip(-90, 90)]).reshape(-1, 4 * steps, 2)

    def bounds(self, boxes: Any) -> np.ndarray:
        """(n, 4): left, bottom, right and top of each box, in the raster's own CRS."""
        corners = self._corners(boxes)
        return np.hstack([corners.min(axis=1), corners.max(axis=1)])

    def pixel_of(self, lon: Any, lat: Any) -> tuple[Any, Any]:
        """The fractional pixel (x, y) at a place or at arrays of them; NaN outside the CRS."""
        places = np.stack(np.broadcast_arrays(lon, lat), axis=-1).astype(np.float64)
        if not (np.abs(places) <= (360, 90)).all():
            raise InvalidInputError(f"({lon}, {lat}) is not a longitude and a latitude in degrees")
        matrix = np.reshape(self.transform, (2, 3))
        offsets = _reproject(_WGS84, self.crs, places.reshape(-1, 2)) - matrix[:, 2]
        inverse = np.linalg.inv(matrix[:, :2])
        # A grid may run on past the 180th meridian: of a place's aliases, take the first in it.
        turns = np.array([0, 1, -1])[:, None, None] * _turn_of_the_globe(self.crs) * inverse[:, 0]
        aliases = offsets @ inverse.T + turns
        away = np.where((aliases >= -1).all(axis=2), aliases.sum(axis=2), np.inf)
        pixels = aliases[away.argmin(axis=0), np.arange(len(offsets))]
        x, y = pixels.T.reshape(2, *places.shape[:-1])
        return x, y

    def resized(self, width: int, height: int) -> "Georeference":
        """The same ground, covered by that many pixels."""
        return self.regridded((0, 0), np.divide(self.size, (width, height)), (width, height))

    def regridded(self, corner: Any, step: Any, size: Any) -> "Georeference":
        """A grid of `size` cells from the pixel `corner` on, each `step` pixels across and down."""
        scaled = np.reshape(self.transform, (2, 3))[:, :2] * step
        matrix = np.column_stack([scaled, self._to_crs(np.asarray(corner))])
        return Georeference(self.crs, tuple(matrix.flat), size)

    def _corners(self, boxes: Any) -> np.ndarray:
        rows = np.asarray(boxes, np.float64).reshape(-1, 1, 4)
        return self._to_crs(rows[..., :2] + rows[..., 2:] * _CORNERS)

    def _to_crs(self, pixels: np.ndarray) -> np.ndarray:
        a, b, c, d, e, f = self.transform
        x, y = pixels[..., 0], pixels[..., 1]
        return np.stack([a * x + b * y + c, d * x + e * y + f], axis=-1)


@lru_cache
def _turn_of_the_globe(crs: str) -> float:
    """After how much of its X a CRS repeats, as a geographic or a Mercator one does; else 0."""
    if import_extra("rasterio.crs", "geo").CRS.from_user_input(crs).is_geographic:
        return 360.0
    seam = _reproject(_WGS84, crs, np.array([(-180.0, 0), (180, 0), (-180, 45), (180, 45)]))[:, 0]
    at_equator, further_north = seam[1::2] - seam[::2]
    return float(at_equator) if np.isclose(at_equator, further_north) else 0.0


def _reproject(source: str, target: str, points: np.ndarray) -> np.ndarray:
    """(n, 2) or (n, 3) points in another CRS. Those that it cannot hold become NaN."""
    if source == target or not len(points):
        return points
    warp = import_extra("rasterio.warp", "geo")
    from rasterio._err import CPLE_AppDefinedError, CPLE_NotSupportedError
    from rasterio.errors import CRSError

    try:
        moved = np.array(warp.transform(source, target, *points.T.tolist())).T
    except (CRSError, CPLE_NotSupportedError) as error:
        raise InvalidInputError(f"this CRS cannot be placed on the Earth: {error}") from error
    except CPLE_AppDefinedError:  # GDAL fails all the points for one that is out of range
        if len(points) == 1:
            return np.full_like(points, np.nan)
        return np.vstack([_reproject(source, target, half) for half in np.array_split(points, 2)])
    return np.where(np.isfinite(moved), moved, np.nan)
