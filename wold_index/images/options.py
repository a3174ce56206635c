"""How pixels are read. An index stores these, so that queries are read as its items were."""

import math
from dataclasses import dataclass
from typing import Any

from wold_index.checks import real_number, whole_number
from wold_index.errors import InvalidInputError, LimitError
from wold_index.images.picture import MIN_SIDE

MAX_PIXELS = 250_000_000  # held in memory at once: above the 200 megapixels of the largest phones
MAX_SIDE = 2_000_000  # resizing takes memory in proportion to a side, however thin the picture
MAX_WINDOWED_PIXELS = 20_000_000_000  # of a TIFF that is read a window at a time


@dataclass(frozen=True)
class ReadOptions:
    """
    band: the one band to read, counted from 1 as in GDAL.
    max_side: shrink a picture whose longer side is above this.
    value_range: the values that are black and white, in data of more than 8 bits.
    max_pixels: the most pixels that may be decoded at once.
    resolution: resample georeferenced rasters to this many ground metres a pixel.
    """

    band: int | None = None
    max_side: int | None = None
    value_range: tuple[float, float] | None = None
    max_pixels: int = MAX_PIXELS
    resolution: float | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "max_pixels": whole_number("max_pixels", self.max_pixels),
            "value_range": check_value_range(self.value_range),
        }
        if self.band is not None:
            checked["band"] = whole_number("band", self.band)
        if self.max_side is not None:
            checked["max_side"] = whole_number("max_side", self.max_side, MIN_SIDE)
        if self.resolution is not None:
            checked["resolution"] = real_number("resolution", self.resolution, 1e-6, 1e6)
            if self.max_side is not None:
                raise InvalidInputError("max_side and resolution both set the scale: give only one")
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def check_value_range(value_range: Any) -> tuple[float, float] | None:
    """`value_range` as two finite, rising floats."""
    if value_range is None:
        return None
    try:
        low, high = (real_number("value_range", end, -math.inf) for end in value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise InvalidInputError(
            f"value_range must be two finite numbers (low, high), low first, not {value_range!r}"
        )
    return low, high


def check_pixels(width: int, height: int, limit: int, advice: str) -> None:
    if max(width, height) > MAX_SIDE:
        raise LimitError(f"{width}×{height} pixels is past the limit of {MAX_SIDE:,} a side")
    if width * height > limit:
        raise LimitError(f"{width}×{height} pixels is past the limit of {limit:,}: {advice}")
