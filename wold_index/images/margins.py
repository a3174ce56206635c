"""A plain margin round a query is not texture.

A margin is a run of lines of one colour that starts at a side and ends abruptly. Every test is a
ratio of mean absolute deviations, so dim pictures are treated as bright ones are.
"""

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.images.picture import MIN_SIDE, Picture

# A margin's lines vary by less than this share of what the lines inside it do: room for the noise
# of a scanner or of JPEG, and less than the calm parts of real textures show.
_PLAIN_SHARE = 0.2
# It ends at the first line that is this share of the way from its colour to the picture's, which
# is past JPEG's ringing.
_END_SHARE = 0.3
# Within two lines of that, the difference has reached this share. Sky and water fade more slowly.
_ABRUPT_SHARE = 0.6
# It is this much wider than any such run further in, which would make it a part of the pattern.
_PATTERN_FACTOR = 1.5
_LEAST_LINES = 2
_SAMPLES_A_LINE = 256
_QUICK_SAMPLES = 32


def trim_margin(picture: Picture) -> Picture:
    """The picture inside a plain or transparent margin on any of its sides, or else itself."""
    if picture.valid is not None and picture.valid.any():
        rows, columns = (np.flatnonzero(picture.valid.any(axis=axis)) for axis in (1, 0))
        height, width = picture.valid.shape
        picture = _inset(
            picture, rows[0], height - 1 - rows[-1], columns[0], width - 1 - columns[-1]
        )
    for _ in range(2):  # a side's margin may be plain only between those of its neighbours
        grey = read_only(picture.grey)
        if not _has_plain_side(grey):
            break
        depths = [_depth(lines) for lines in (grey, grey[::-1], grey.T, grey.T[::-1])]
        if not any(depths):
            break
        picture = _inset(picture, *depths)
    return picture


@kernel()
def _has_plain_side(grey: np.ndarray) -> bool:
    """A quick test, on a few pixels of each side, against the variation along the diagonals."""
    last_y, last_x, last = grey.shape[0] - 1, grey.shape[1] - 1, _QUICK_SAMPLES - 1
    lines = np.empty((6, _QUICK_SAMPLES), np.float32)
    for i in range(_QUICK_SAMPLES):
        y, x = i * last_y // last, i * last_x // last
        lines[0, i], lines[1, i] = grey[0, x], grey[last_y, x]
        lines[2, i], lines[3, i] = grey[y, 0], grey[y, last_x]
        lines[4, i], lines[5, i] = grey[y, x], grey[y, last_x - x]
    calmest_side, diagonals = np.inf, 0.0
    for line in range(6):
        mean = deviation = 0.0
        for value in lines[line]:
            mean += value / _QUICK_SAMPLES
        for value in lines[line]:
            deviation += abs(value - mean)
        if line < 4:
            calmest_side = min(calmest_side, deviation)
        else:
            diagonals = max(diagonals, deviation)
    return calmest_side <= _PLAIN_SHARE * diagonals


def _depth(lines: np.ndarray) -> int:
    """How many of the first rows are a margin."""
    lines = lines[:, :: (lines.shape[1] // _SAMPLES_A_LINE) | 1]
    away = np.abs(lines - lines[0].mean(dtype=np.float64).astype(np.float32)).mean(axis=1)
    typical = away[away >= _END_SHARE * away.max()].mean()
    inside = away > _END_SHARE * typical
    depth = int(inside.argmax())
    if depth < _LEAST_LINES or away[depth : depth + 2].max() < _ABRUPT_SHARE * typical:
        return 0
    inner = np.flatnonzero(inside)
    if depth <= _PATTERN_FACTOR * (np.diff(inner).max(initial=1) - 1):
        return 0
    # Stripes along the side are as plain as the margin, and so fail this too.
    rest = lines[inner[:: len(inner) // _QUICK_SAMPLES + 1]].astype(np.float64)
    variation = np.median(np.abs(rest - rest.mean(axis=1, keepdims=True)).mean(axis=1))
    return depth if np.median(away[:depth]) < _PLAIN_SHARE * variation else 0


def _inset(picture: Picture, top: int, bottom: int, left: int, right: int) -> Picture:
    full_height, full_width = picture.grey.shape
    y, height = _span(top, bottom, full_height)
    x, width = _span(left, right, full_width)
    if (height, width) == (full_height, full_width):
        return picture
    return picture.crop((x, y, width, height))


def _span(before: int, after: int, length: int) -> tuple[int, int]:
    """The start and length of what lies between two margins, widened to the least size."""
    inner = length - before - after
    if inner <= 0:
        return 0, length
    kept = min(max(inner, MIN_SIDE), length)
    return int(min(max(before - (kept - inner) // 2, 0), length - kept)), int(kept)
