"""Statistics of the ring of eight neighbours round each pixel of one plane.

With d_k the k-th neighbour less the pixel, and m the plane's mean |d_k|, a ring gives:

- sign patterns (Ojala, Pietikäinen and Mäenpää, 2002): which d_k exceed 0, which exceed m/2 and
  which are under −m/2. A pattern's class is the length of its one arc, or 9 if it has several;
- a shape: the circular harmonics of d_k / m. Order 0 is a spot s, order 1 a slope g, order 2 a
  saddle h, order 3 a twist t. The slope's angle is φ, and the energy e² = s² + |g|² + |h|² + |t|².

Only the bearings change when the plane is turned, and nothing changes with gain or offset.
"""

from typing import Any

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.lanes import (
    LANES,
    aligned_zeros,
    choose,
    larger,
    load,
    root,
    spread,
    store,
    total,
)
from wold_index.features.windows import WINDOW

# A plane's rows are this far apart, so that lanes may overhang the last column.
PITCH = WINDOW + 2 * LANES
CLASSES = 10
# Columns of one ring's result: signs at dark and bright pixels, rises and falls; shape; the
# bearings' strengths; coherence; then the bearings, as complex numbers.
SIGNS, SHAPE, STRENGTHS, COHERENCE, BEARINGS, RING_WIDTH = 0, 40, 53, 60, 68, 76
# The bearings are the |g|-weighted means of exp(i·order·φ), with y pointing down.
ORDERS = (2, 4, 6, 8)

_SUMS = 30
_CELL = 4
_MAPS = 5
_CELLS = WINDOW // _CELL
_TINY = 1e-9
# Differences under this share of m are ties, which rounding must not turn into signs.
_TIE = 1e-3
_PATTERNS = 256
_BITS = np.unpackbits(np.arange(_PATTERNS, dtype=np.uint8)[:, None], axis=1)
_ARCS = np.greater(_BITS, np.roll(_BITS, 1, axis=1)).sum(axis=1)
_CLASS = np.where(_ARCS > 1, CLASSES - 1, _BITS.sum(axis=1, dtype=int))
# The column of each pattern, in the four histograms. Falls are the bits that are not set.
_COLUMN = np.concatenate(
    [_CLASS, _CLASS + CLASSES, _CLASS + 2 * CLASSES, _CLASS[::-1] + 3 * CLASSES]
)
_INSIDE = np.repeat(np.array([1, 0], np.float32), WINDOW)


@kernel(forceinline=True)
def _size(lanes: Any) -> Any:
    return larger(lanes, spread(0.0) - lanes)


@kernel(forceinline=True)
def _ring(plane: np.ndarray, at: int, radius: int, gain: Any) -> tuple:
    """gain × d_k, from the right-hand neighbour on, clockwise."""
    step, centre = min(radius, 2), load(plane, at)
    right, left = load(plane, at + radius) - centre, load(plane, at - radius) - centre
    down = load(plane, at + radius * PITCH) - centre
    up = load(plane, at - radius * PITCH) - centre
    a = load(plane, at + step * (PITCH + 1)) - centre
    b = load(plane, at + step * (PITCH - 1)) - centre
    c = load(plane, at - step * (PITCH + 1)) - centre
    d = load(plane, at - step * (PITCH - 1)) - centre
    if radius == 1:  # interpolate onto the circle; at radius 3, (2, 2) is near enough to it
        far, near = spread(0.5), spread(0.2071)
        a, b = far * a + near * (right + down), far * b + near * (down + left)
        c, d = far * c + near * (left + up), far * d + near * (up + right)
    return right * gain, a * gain, down * gain, b * gain, left * gain, c * gain, up * gain, d * gain


@kernel(forceinline=True)
def _pattern(d: tuple, threshold: float, start: Any) -> Any:
    """`start`, plus 2^k for each d_k above the threshold."""
    for k in range(8):
        start = choose(spread(threshold), d[k], start + spread(1 << k), start)
    return start


@kernel(forceinline=True)
def _shape_terms(d: tuple, level: Any) -> tuple:
    """The terms whose means `_summarize` names. `level` is the pixel's own, in deviations."""
    quarter, oblique = spread(0.25), spread(0.25 * 0.70710678)
    s = (d[0] + d[1] + d[2] + d[3] + d[4] + d[5] + d[6] + d[7]) * spread(0.125)
    across, along = (d[0] - d[4]) * quarter, (d[2] - d[6]) * quarter
    p, q = (d[1] - d[5] - d[3] + d[7]) * oblique, (d[1] - d[5] + d[3] - d[7]) * oblique
    gx, gy, tx, ty = across + p, along + q, across - p, q - along
    hx, hy = (d[0] + d[4] - d[2] - d[6]) * quarter, (d[1] + d[5] - d[3] - d[7]) * quarter
    gg, hh = gx * gx + gy * gy + spread(_TINY**2), hx * hx + hy * hy + spread(_TINY**2)
    energy = s * s + gg + hh + tx * tx + ty * ty
    g, h, e = root(gg), root(hh), root(energy)
    damp, per_gg = spread(1.0) / (e + spread(0.1)), spread(1.0) / gg
    x2, y2 = (gx * gx - gy * gy) * per_gg, (gx + gx) * gy * per_gg
    x4, y4 = x2 * x2 - y2 * y2, (x2 + x2) * y2
    spot, ridge = s * damp, x2 * hx + y2 * hy
    edge = ((x2 * gx - y2 * gy) * tx + (x2 * gy + y2 * gx) * ty) * damp
    return (
        g, h, e, energy, root(e), s * _size(s), s * e, spot, level * e, _size(level) * e,
        ridge, ridge * spot, _size(x2 * hy - y2 * hx), _size(spot) * h, spot * h, edge,
        g * x2, g * y2, g * x4, g * y4, g * (x4 * x2 - y4 * y2), g * (x4 * y2 + y4 * x2),
        g * (x4 * x4 - y4 * y4), g * (x4 + x4) * y4,
        hx * spot, hy * spot, (hx * hx - hy * hy) / h, (hx + hx) * hy / h,
        gx * g * damp, gy * g * damp,
    )  # fmt: skip


@kernel()
def measure_ring(
    plane: np.ndarray, height: int, width: int, radius: int, skip: int, out: np.ndarray
) -> None:
    """Add RING_WIDTH numbers to `out`, from every `skip`-th row of a standardized plane."""
    rows, columns = height - 2 * radius, width - 2 * radius
    pixels = (rows + skip - 1) // skip * columns
    first = radius * (PITCH + 1)
    sizes = spread(0.0)
    for y in range(0, rows, skip):
        for x in range(0, columns, LANES):
            d = _ring(plane, first + y * PITCH + x, radius, load(_INSIDE, WINDOW - columns + x))
            size = _size(d[0])
            for k in range(1, 8):
                size = size + _size(d[k])
            sizes = sizes + size
    mean_size = total(sizes) / (8 * pixels)
    gain = spread(1 / mean_size if mean_size > 1e-5 else 0.0)

    sums, band = aligned_zeros(_SUMS * LANES), aligned_zeros(_MAPS * WINDOW)
    cells = aligned_zeros((rows // _CELL + 1) * _MAPS * _CELLS)
    codes, counts = aligned_zeros(3 * WINDOW), np.zeros(4 * _PATTERNS, np.int32)
    for y in range(0, rows, skip):
        for x in range(0, columns, LANES):
            at = first + y * PITCH + x
            d = _ring(plane, at, radius, gain * load(_INSIDE, WINDOW - columns + x))
            level = load(plane, at)
            bright = choose(spread(_TIE), level, spread(_PATTERNS), spread(0.0))
            store(codes, x, _pattern(d, _TIE, bright))
            store(codes, WINDOW + x, _pattern(d, 0.5, spread(2 * _PATTERNS)))
            store(codes, 2 * WINDOW + x, _pattern(d, -0.5, spread(3 * _PATTERNS)))
            terms = _shape_terms(d, level)
            for i in range(_SUMS):
                store(sums, i * LANES, load(sums, i * LANES) + terms[i])
            for i in range(_MAPS):  # |g|, and the bearings of orders 2 and 4, by column
                to = i * WINDOW + x
                store(band, to, load(band, to) + terms[15 + i if i else 0])
        for x in range(columns):
            for which in range(3):
                counts[np.uint32(codes[which * WINDOW + x])] += 1
        if (y + skip) % _CELL == 0 or y + skip >= rows:
            start = y // _CELL * _MAPS * _CELLS
            for i in range(_MAPS * _CELLS):
                pairs = (band[4 * i] + band[4 * i + 1]) + (band[4 * i + 2] + band[4 * i + 3])
                cells[np.uintp(start + i)] = pairs
            band[:] = 0

    _add_histograms(counts, pixels, out)
    if mean_size > 1e-5:
        _summarize(sums, pixels, out)
        _add_coherence(cells, max(rows // _CELL, 1), max(columns // _CELL, 1), out)


@kernel()
def _add_histograms(counts: np.ndarray, pixels: int, out: np.ndarray) -> None:
    """Square roots of the shares, which evens out their sampling noise."""
    totals = np.zeros(SHAPE, np.int32)
    for pattern in range(4 * _PATTERNS):
        totals[_COLUMN[pattern]] += counts[pattern]
    for i in range(SHAPE):
        out[SIGNS + i] += np.sqrt(totals[i] / pixels)


@kernel()
def _summarize(sums: np.ndarray, pixels: int, out: np.ndarray) -> None:
    mean = np.empty(_SUMS)
    for i in range(_SUMS):
        mean[i] = total(load(sums, i * LANES)) / pixels
    # The floors keep the ratios still where a pattern, such as stripes, lacks a harmonic.
    g, h, e, energy = mean[0] + 0.01, mean[1] + 0.01, mean[2] + 0.01, mean[3] + 1e-4
    out[SHAPE] += np.log(energy / e**2)  # how sparse the detail is, in two ways
    out[SHAPE + 1] += np.log((mean[4] ** 2 + 0.01) / e)
    out[SHAPE + 2] += mean[5] / energy  # whether spots are dark or bright, in three
    out[SHAPE + 3] += mean[6] / energy
    out[SHAPE + 4] += mean[7]
    for i in range(8, 16):  # at which levels detail lies; then lines, corners, bends and edges
        out[SHAPE + i - 3] += mean[i] / e
    for i in range(COHERENCE - STRENGTHS):
        scale = g if i < len(ORDERS) else h if i == 5 else e
        real, imaginary = mean[16 + 2 * i] / scale, mean[17 + 2 * i] / scale
        out[STRENGTHS + i] += np.sqrt(real**2 + imaginary**2)
        if i < len(ORDERS):
            out[BEARINGS + 2 * i] += real
            out[BEARINGS + 2 * i + 1] += imaginary


@kernel()
def _add_coherence(cells: np.ndarray, down: int, across: int, out: np.ndarray) -> None:
    """In cells of 4 and of 12 pixels: how parallel the slopes are, how square, and how uneven."""
    _add_cell_statistics(cells, down, across, out[COHERENCE:])
    block_rows, block_columns = max(down // 3, 1), max(across // 3, 1)
    blocks = aligned_zeros(block_rows * _MAPS * _CELLS)
    for y in range(min(down, 3 * block_rows)):
        for i in range(_MAPS):
            source, target = (y * _MAPS + i) * _CELLS, (y // 3 * _MAPS + i) * _CELLS
            for x in range(block_columns):
                at = np.uintp(source + 3 * x)
                blocks[np.uintp(target + x)] += cells[at] + cells[at + 1] + cells[at + 2]
    _add_cell_statistics(blocks, block_rows, block_columns, out[COHERENCE + 4 :])


@kernel()
def _add_cell_statistics(cells: np.ndarray, down: int, across: int, out: np.ndarray) -> None:
    slopes = roots = parallel = square = shares = spread(0.0)
    for y in range(down):
        for x in range(0, across, LANES):
            at, inside = y * _MAPS * _CELLS + x, load(_INSIDE, WINDOW - across + x)
            g = load(cells, at) * inside
            x2, y2 = load(cells, at + _CELLS), load(cells, at + 2 * _CELLS)
            x4, y4 = load(cells, at + 3 * _CELLS), load(cells, at + 4 * _CELLS)
            second = root(x2 * x2 + y2 * y2) * inside
            slopes, roots, parallel = slopes + g, roots + root(g), parallel + second
            square = square + root(x4 * x4 + y4 * y4) * inside
            shares = shares + second / (g + spread(0.01))
    count, slope = down * across, total(slopes) + 0.01
    out[0] += total(parallel) / slope
    out[1] += total(square) / slope
    out[2] += total(shares) / count
    out[3] += np.sqrt(max(1 - (total(roots) ** 2 / count + 0.01) / slope, 0.0))
