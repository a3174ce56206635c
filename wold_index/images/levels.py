"""Samples of any type as grey levels from 0 to 255, the same for the same picture."""

from typing import Any

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.errors import ImageError
from wold_index.images.picture import STRIP_PIXELS, Picture, strips
from wold_index.images.source import Samples, both

ValueRange = tuple[float, float] | None

_RED, _BLUE = np.float32(0.299), np.float32(0.114)
# Dividing by 255 or 65535 in float32, however it was done, is off by less than this share.
_ROUNDING = 2.0**-22
# How far a sum of weights that should be 1 may stray: not a sign of data on another scale.
_UNIT_SLACK = 1e-4


def _luma(red: Any, green: Any, blue: Any) -> Any:
    """ITU-R BT.601, Y = 0.299 R + 0.587 G + 0.114 B, arranged to be exact when R = G = B."""
    return green + _RED * (red - green) + _BLUE * (blue - green)


_pixel_luma = kernel(inline="always")(_luma)


@kernel()
def _luma_of_bytes(rgb: np.ndarray, grey: np.ndarray) -> None:
    for i in range(grey.size):
        red, green, blue = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        grey[i] = _pixel_luma(np.float32(red), np.float32(green), np.float32(blue))


def to_picture(samples: Samples, value_range: ValueRange, white: int | None = None) -> Picture:
    """Grey levels and colour. Invalid pixels are finite, but not yet filled."""
    values, valid = samples
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        valid = both(valid, np.isfinite(values).all(axis=2))
    if valid is not None and valid.all():
        valid = None
    height, width, bands = values.shape
    if values.dtype == np.uint8 and white is None:
        if bands == 1:
            return Picture(values[:, :, 0].astype(np.float32, order="C"), valid)
        return _from_rgb_bytes(values, valid)

    grey = np.empty((height, width), np.float32)
    rgb = np.empty((height, width, 3), np.uint8) if bands == 3 else None
    for rows, _ in strips((0, 0, width, height), STRIP_PIXELS // 8):
        part = values[rows]
        if valid is not None:
            part = np.where(valid[rows, :, None], part, part.dtype.type(0))
        levels = to_levels(part, value_range, white)
        if rgb is None:
            grey[rows] = levels[:, :, 0]
        else:
            grey[rows] = _luma(levels[:, :, 0], levels[:, :, 1], levels[:, :, 2])
            rgb[rows] = np.rint(levels)
    return Picture(grey, valid, rgb)


def to_levels(values: np.ndarray, value_range: ValueRange, white: int | None = None) -> np.ndarray:
    """Finite samples as float32 from 0 to 255. Data of up to 8 bits is on that scale already."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return np.where(values, np.float32(255), np.float32(0))
    if value_range is not None and (kind, size) != ("u", 1):
        low, high = value_range
        scaled = values.astype(np.float64).clip(low, high)
        return ((scaled - low) * 255 / (high - low)).astype(np.float32)
    if kind == "f":
        return _from_unit_floats(values)
    if kind == "i" or size > 2:
        raise _needs_range(values, f"{values.dtype.name} pixels have no natural black and white")
    levels = values.astype(np.float32)
    if white is not None:
        return np.minimum(levels, white) * np.float32(255) / np.float32(white)
    if size == 2:
        levels /= np.float32(257)
    return levels


def _from_rgb_bytes(values: np.ndarray, valid: np.ndarray | None) -> Picture:
    if values.strides[1:] == (3, 1):
        rgb = np.ascontiguousarray(values)
    else:  # NumPy copies a band at a time several times faster than a pixel at a time
        rgb = np.stack([values[:, :, band] for band in range(3)], 2, np.empty(values.shape, "u1"))
    grey = np.empty(values.shape[:2], np.float32)
    _luma_of_bytes(read_only(rgb).reshape(-1), grey.reshape(-1))
    return Picture(grey, valid, rgb)


def _from_unit_floats(values: np.ndarray) -> np.ndarray:
    """255·x. A value within float32 rounding of a 16-bit level is that level, to the bit."""
    if float(values.min()) < -_UNIT_SLACK or float(values.max()) > 1 + _UNIT_SLACK:
        raise _needs_range(values, "float pixels must lie in [0, 1]")
    exact = np.ascontiguousarray(values, np.float64)
    levels = np.empty(values.shape, np.float32)
    _scale_unit_floats(read_only(exact).reshape(-1), levels.reshape(-1))
    return levels


@kernel()
def _scale_unit_floats(values: np.ndarray, levels: np.ndarray) -> None:
    for i in range(values.size):
        steps = min(max(values[i], 0.0), 1.0) * 65535
        nearest = np.rint(steps)
        levels[i] = (nearest if abs(steps - nearest) <= _ROUNDING * nearest else steps) / 257


def _needs_range(values: np.ndarray, reason: str) -> ImageError:
    return ImageError(
        f"{reason}, and these include {values.min():g} to {values.max():g}: give "
        "value_range=(low, high), such as value_range=(0, 255) for 8-bit levels"
    )
