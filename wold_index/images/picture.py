"""Pixels as the features take them, and the boxes that name parts of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wold_index.checks import whole_number
from wold_index.errors import ImageError, InvalidInputError

MIN_SIDE = 32  # the smallest region that can be described
STRIP_PIXELS = 1 << 19  # large pictures are worked on in strips that stay in the cache

Box = tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True, eq=False)
class Picture:
    """
    grey: (h, w) float32 from 0 to 255, always finite.
    valid: (h, w) bool, False at nodata and transparent pixels; None when all are valid.
    rgb: (h, w, 3) uint8; None for grey data.
    """

    grey: np.ndarray
    valid: np.ndarray | None = None
    rgb: np.ndarray | None = None

    def crop(self, box: Box) -> "Picture":
        """That part of the picture, in contiguous arrays."""
        part = slices(box)
        valid = None if self.valid is None or self.valid[part].all() else self.valid[part].copy()
        rgb = None if self.rgb is None else np.ascontiguousarray(self.rgb[part])
        return Picture(np.ascontiguousarray(self.grey[part]), valid, rgb)


def slices(box: Box) -> tuple[slice, slice]:
    """The rows and columns of `box`."""
    x, y, width, height = box
    return slice(y, y + height), slice(x, x + width)


def strips(box: Box, pixels: int = STRIP_PIXELS) -> Iterator[tuple[slice, Box]]:
    """`box` from top to bottom in parts of about `pixels`: each one's rows in it, and its box."""
    x, y, width, height = box
    step = max(1, pixels // width)
    for top in range(0, height, step):
        rows = min(step, height - top)
        yield slice(top, top + rows), (x, y + top, width, rows)


def check_box(box: Any, width: int, height: int) -> Box:
    """`box` as four ints, inside a picture of that size."""
    try:
        x, y, across, down = (whole_number("box", number, 0) for number in box)
    except (TypeError, ValueError):
        raise InvalidInputError(
            f"box must be four whole numbers (x, y, width, height), none negative, not {box!r}"
        ) from None
    if not (0 < across <= width - x and 0 < down <= height - y):
        raise InvalidInputError(
            f"box (x={x}, y={y}, width={across}, height={down}) must have an area and lie inside "
            f"the {width}×{height} image"
        )
    return x, y, across, down


def check_describable(what: str, width: int, height: int) -> None:
    if width < MIN_SIDE or height < MIN_SIDE:
        raise ImageError(
            f"{what} is {width}×{height} pixels, too small to hold a texture: "
            f"the least is {MIN_SIDE}×{MIN_SIDE}"
        )
