"""Any window of a resized picture, without ever holding the whole of the original.

Each pixel is Σ w·x / Σ w over the valid pixels near it, with the cubic of Keys (1981, a = −1/2)
widened by the shrink factor against aliasing. The weights depend only on the pixel's place in the
whole picture, so every window agrees to the bit with the whole.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.images.picture import STRIP_PIXELS, Box, Picture, strips

# Neighbouring chunks both read the three or four rows between them: keep that a small share.
_LEAST_CHUNK_ROWS = 48


class _Taps(NamedTuple):
    """New pixel i weighs the old pixels from `start + first[i]` on by `weights[i]`."""

    start: int
    length: int
    first: np.ndarray
    weights: np.ndarray


def resample(
    read: Callable[[Box], Picture], old: tuple[int, int], new: tuple[int, int], box: Box
) -> Picture:
    """`box` of the picture that `read` gives, resized from `old` to `new` (width, height)."""
    x, _, width, height = box
    across = _taps(x, width, old[0], new[0])
    grey = np.empty((height, width), np.float32)
    valid = rgb = None
    chunk_rows = max(_LEAST_CHUNK_ROWS, STRIP_PIXELS // 2 // across.length)
    for rows, (_, top, _, count) in strips(box, chunk_rows * width):
        sums = _weighted_sums(read, across, _taps(top, count, old[1], new[1]))
        if "missing" in sums:
            share = 1 - sums.pop("missing")
            valid = np.ones((height, width), bool) if valid is None else valid
            valid[rows] = share[:, :, 0] >= 0.5
            sums = {name: plane / np.maximum(share, 0.5) for name, plane in sums.items()}
        grey[rows] = sums["grey"][:, :, 0].clip(0, 255)
        if "rgb" in sums:
            rgb = np.empty((height, width, 3), np.uint8) if rgb is None else rgb
            rgb[rows] = np.rint(sums["rgb"].clip(0, 255))
    return Picture(grey, None if valid is None or valid.all() else valid, rgb)


def _taps(start: int, count: int, old: int, new: int) -> _Taps:
    step = old / new
    stretch = max(step, 1.0)
    taps = min(int(np.ceil(4 * stretch)) + 1, old)
    centres = (np.arange(start, start + count) + 0.5) * step - 0.5
    first = np.ceil(centres - 2 * stretch).astype(np.int64).clip(0, old - taps)
    t = np.abs(first[:, None] + np.arange(taps) - centres[:, None]) / stretch
    weights = np.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((-0.5 * t + 2.5) * t - 4) * t + 2)
    weights[t >= 2] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    return _Taps(int(first[0]), int(first[-1] - first[0]) + taps, first - first[0], weights)


def _weighted_sums(
    read: Callable[[Box], Picture], across: _Taps, down: _Taps
) -> dict[str, np.ndarray]:
    """Σ w·x for grey, colour and missing pixels, each (h, w, bands). Float64 keeps flat flat."""
    columns: dict[str, np.ndarray] = {}
    for rows, strip in strips((across.start, down.start, across.length, down.length)):
        for name, plane in _planes(read(strip)).items():
            flat = read_only(plane).reshape(len(plane), -1)
            if name not in columns:
                columns[name] = np.zeros((len(down.first), flat.shape[1]))
            _add_rows(flat, down.first - rows.start, down.weights, columns[name])
    sums = {}
    for name, plane in columns.items():
        bands = plane.shape[1] // across.length
        sums[name] = np.empty((len(plane), len(across.first), bands))
        _sum_columns(plane, across.first, across.weights, sums[name])
    return sums


def _planes(picture: Picture) -> dict[str, np.ndarray]:
    """What is summed, with zeros at invalid pixels."""
    grey, valid, rgb = picture.grey, picture.valid, picture.rgb
    planes = {"grey": grey if valid is None else grey * valid}
    if rgb is not None:
        planes["rgb"] = rgb if valid is None else rgb * valid[:, :, None]
    if valid is not None:
        planes["missing"] = (~valid).view(np.uint8)
    return planes


@kernel()
def _add_rows(strip: np.ndarray, first: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out[i] += Σ_t weights[i, t] · strip[first[i] + t], over the rows that the strip has."""
    for i in range(len(first)):
        for t in range(max(0, -first[i]), min(weights.shape[1], len(strip) - first[i])):
            weight, row, total = weights[i, t], strip[first[i] + t], out[i]
            for x in range(row.size):
                total[x] += weight * row[x]


@kernel()
def _sum_columns(rows: np.ndarray, first: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out[y, i] = Σ_t weights[i, t] · pixel first[i] + t of row y, for one band or three."""
    for y in range(out.shape[0]):
        for i in range(out.shape[1]):
            a = b = c = 0.0
            if out.shape[2] == 1:
                row = rows[y, first[i] :]
                for t in range(weights.shape[1]):
                    a += weights[i, t] * row[t]
            else:
                row = rows[y, 3 * first[i] :]
                for t in range(weights.shape[1]):
                    a += weights[i, t] * row[3 * t]
                    b += weights[i, t] * row[3 * t + 1]
                    c += weights[i, t] * row[3 * t + 2]
                out[y, i, 1], out[y, i, 2] = b, c
            out[y, i, 0] = a
