"""Statistics of the ring of eight neighbours round each pixel of one plane.

With d_k the k-th neighbour less the pixel, and m the plane's mean |d_k|, a ring gives:

- sign patterns (Ojala, Pietikäinen and Mäenpää, 2002): which d_k exceed 0, which exceed m/2 and
  which are under −m/2. `signs` sorts them into classes;
- a shape: the circular harmonics of d_k / m. Order 0 is a spot s, order 1 a slope g, order 2 a
  saddle h, order 3 a twist t. The slope's angle is φ, and the energy e² = s² + |g|² + |h|² + |t|².

Only the bearings change when the plane is turned, and nothing changes with gain or offset.
"""

from typing import Any

import numpy as np

from wold_index.compiled import REGISTER, kernel
from wold_index.features.lanes import (
    LANES,
    absolute,
    accumulate,
    aligned_zeros,
    at_least,
    fused,
    load,
    load_register,
    root,
    spread,
    spread_register,
    store,
    total,
)
from wold_index.features.signs import CLASSES, NEIGHBOURS, count_classes
from wold_index.features.windows import WINDOW

# A plane's rows are this far apart, so that lanes may overhang the last column.
PITCH = WINDOW + 2 * LANES
# Columns of one ring's result: signs at dark and bright pixels, rises and falls; shape; the
# bearings' strengths; coherence; then the bearings, as complex numbers.
SIGNS, SHAPE, STRENGTHS, COHERENCE, BEARINGS, RING_WIDTH = 0, 40, 53, 60, 68, 76
# The bearings are the |g|-weighted means of exp(i·order·φ), with y pointing down.
ORDERS = (2, 4, 6, 8)

_NOTED, _SUMS = 11, 30
_CELL = 4
_MAPS = 5
_CELLS = WINDOW // _CELL
_TINY = 1e-9
# Differences under this share of m are ties, which rounding must not turn into signs.
_TIE = 1e-3
# The bit planes of a ring: signs, rises and falls by neighbour, then which pixels are which.
_RISES, _FALLS = NEIGHBOURS, 2 * NEIGHBOURS
_DARK, _BRIGHT, _ALL, _PLANES = range(3 * NEIGHBOURS, 3 * NEIGHBOURS + 4)
# A plane has a run of bits for each register, and a cache line spare: planes that were a power of
# two apart would compete for the same lines.
_RUN, _RUNS = np.dtype(f"uint{REGISTER}").type, (WINDOW * WINDOW + 512) // REGISTER
_INSIDE = np.repeat(np.array([1, 0], np.float32), WINDOW)


@kernel(forceinline=True)
def _ring(plane: np.ndarray, at: int, radius: int, gain: Any) -> tuple:
    """gain × d_k, from the right-hand neighbour on, clockwise."""
    step, centre = min(radius, 2), load_register(plane, at)
    right, left = (
        load_register(plane, at + radius) - centre,
        load_register(plane, at - radius) - centre,
    )
    down = load_register(plane, at + radius * PITCH) - centre
    up = load_register(plane, at - radius * PITCH) - centre
    a = load_register(plane, at + step * (PITCH + 1)) - centre
    b = load_register(plane, at + step * (PITCH - 1)) - centre
    c = load_register(plane, at - step * (PITCH + 1)) - centre
    d = load_register(plane, at - step * (PITCH - 1)) - centre
    if radius == 1:  # interpolate onto the circle; at radius 3, (2, 2) is near enough to it
        far, near = spread_register(0.5), spread_register(0.2071)
        a, b = fused(near, right + down, far * a), fused(near, down + left, far * b)
        c, d = fused(near, left + up, far * c), fused(near, up + right, far * d)
    return right * gain, a * gain, down * gain, b * gain, left * gain, c * gain, up * gain, d * gain


@kernel(forceinline=True)
def _note_signs(d: tuple, level: Any, inside: Any, bits: np.ndarray, run: int) -> None:
    for k in range(NEIGHBOURS):
        bits[np.uintp(k * _RUNS + run)] = at_least(d[k], spread_register(_TIE))
        bits[np.uintp((_RISES + k) * _RUNS + run)] = at_least(d[k], spread_register(0.5))
        bits[np.uintp((_FALLS + k) * _RUNS + run)] = at_least(spread_register(-0.5), d[k])
    every, dark = at_least(inside, spread_register(1.0)), at_least(spread_register(_TIE), level)
    bits[np.uintp(_DARK * _RUNS + run)] = every & dark
    bits[np.uintp(_BRIGHT * _RUNS + run)] = every & ~dark
    bits[np.uintp(_ALL * _RUNS + run)] = every


@kernel(forceinline=True)
def _note_harmonics(d: tuple, level: Any, row: np.ndarray, at: int) -> None:
    """Keep the pixels' levels, in deviations, and their harmonics, for `_shape_terms`."""
    quarter, oblique, tiny = (
        spread_register(0.25),
        spread_register(0.25 * 0.70710678),
        spread_register(_TINY**2),
    )
    pairs = d[0] + d[4], d[1] + d[5], d[2] + d[6], d[3] + d[7]
    s = ((pairs[0] + pairs[2]) + (pairs[1] + pairs[3])) * spread_register(0.125)
    hx, hy = (pairs[0] - pairs[2]) * quarter, (pairs[1] - pairs[3]) * quarter
    across, along = (d[0] - d[4]) * quarter, (d[2] - d[6]) * quarter
    falling, rising = d[1] - d[5], d[3] - d[7]
    p, q = (falling - rising) * oblique, (falling + rising) * oblique
    gx, gy, tx, ty = across + p, along + q, across - p, q - along
    gg, hh = fused(gx, gx, fused(gy, gy, tiny)), fused(hx, hx, fused(hy, hy, tiny))
    energy = (gg + hh) + fused(s, s, fused(tx, tx, ty * ty))
    for i, lanes in enumerate((level, s, gx, gy, hx, hy, tx, ty)):
        store(row, at + i * WINDOW, lanes)
    for i, lanes in enumerate((root(gg), root(hh), root(energy))):
        store(row, at + (8 + i) * WINDOW, lanes)


@kernel(forceinline=True)
def _shape_terms(row: np.ndarray, at: int) -> tuple:
    """The terms whose means `_summarize` names."""
    level, s = load_register(row, at), load_register(row, at + WINDOW)
    gx, gy = load_register(row, at + 2 * WINDOW), load_register(row, at + 3 * WINDOW)
    hx, hy = load_register(row, at + 4 * WINDOW), load_register(row, at + 5 * WINDOW)
    tx, ty = load_register(row, at + 6 * WINDOW), load_register(row, at + 7 * WINDOW)
    g, h, e = (
        load_register(row, at + 8 * WINDOW),
        load_register(row, at + 9 * WINDOW),
        load_register(row, at + 10 * WINDOW),
    )
    one = spread_register(1.0)
    damp, per_gg, per_h = one / (e + spread_register(0.1)), one / (g * g), one / h
    x2, y2 = (gx * gx - gy * gy) * per_gg, (gx + gx) * gy * per_gg
    x4, y4 = x2 * x2 - y2 * y2, (x2 + x2) * y2
    spot, ridge = s * damp, fused(x2, hx, y2 * hy)
    edge = fused(x2 * gx - y2 * gy, tx, fused(x2, gy, y2 * gx) * ty) * damp
    return (
        g, h, e, e * e, root(e), s * absolute(s), s * e, spot, level * e, absolute(level) * e,
        ridge, ridge * spot, absolute(x2 * hy - y2 * hx), absolute(spot) * h, spot * h, edge,
        g * x2, g * y2, g * x4, g * y4, g * (x4 * x2 - y4 * y2), g * fused(x4, y2, y4 * x2),
        g * (x4 * x4 - y4 * y4), g * (x4 + x4) * y4,
        hx * spot, hy * spot, (hx * hx - hy * hy) * per_h, (hx + hx) * hy * per_h,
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
    padded, sizes = (columns + LANES - 1) // LANES * LANES, np.empty(LANES, np.float32)
    for lane in range(0, LANES, REGISTER):
        part = spread_register(0.0)
        for y in range(0, rows, skip):
            for x in range(lane, padded, LANES):
                d = _ring(plane, first + y * PITCH + x, radius, spread_register(1.0))
                size = absolute(d[0])
                for k in range(1, 8):
                    size = size + absolute(d[k])
                part = part + size * load_register(_INSIDE, WINDOW - columns + x)
        store(sizes, lane, part)
    mean_size = total(load(sizes, 0)) / (8 * pixels)
    gain = spread_register(1 / mean_size if mean_size > 1e-5 else 0.0)

    sums, band = aligned_zeros(_SUMS * LANES), aligned_zeros(_MAPS * WINDOW)
    cells = aligned_zeros((rows // _CELL + 1) * _MAPS * _CELLS)
    bits, run = np.empty(_PLANES * _RUNS, _RUN), 0
    row = aligned_zeros(_NOTED * WINDOW)
    for y in range(0, rows, skip):
        for x in range(0, padded, REGISTER):
            at, inside = first + y * PITCH + x, load_register(_INSIDE, WINDOW - columns + x)
            d, level = _ring(plane, at, radius, gain * inside), load_register(plane, at)
            _note_signs(d, level, inside, bits, run)
            run += 1
            _note_harmonics(d, level, row, x)
        # A loop of its own is short enough for the processor to overlap its slow quotients.
        for x in range(0, padded, REGISTER):
            terms = _shape_terms(row, x)
            accumulate(sums, x & (LANES - 1), LANES, terms)
            # |g|, and the bearings of orders 2 and 4, by column.
            accumulate(band, x, WINDOW, (terms[0], terms[16], terms[17], terms[18], terms[19]))
        if (y + skip) % _CELL == 0 or y + skip >= rows:
            start = y // _CELL * _MAPS * _CELLS
            for i in range(_MAPS * _CELLS):
                pairs = (band[4 * i] + band[4 * i + 1]) + (band[4 * i + 2] + band[4 * i + 3])
                cells[np.uintp(start + i)] = pairs
            band[:] = 0

    _add_histograms(bits.reshape(_PLANES, _RUNS), run, pixels, out)
    if mean_size > 1e-5:
        _summarize(sums, pixels, out)
        _add_coherence(cells, max(rows // _CELL, 1), max(columns // _CELL, 1), out)


@kernel()
def _add_histograms(bits: np.ndarray, runs: int, pixels: int, out: np.ndarray) -> None:
    """Square roots of the shares, which evens out their sampling noise."""
    words = (runs * REGISTER + 63) // 64
    bits[_DARK:, runs : words * 64 // REGISTER] = 0
    planes, counts = bits.view(np.uint64), np.empty(CLASSES, np.int64)
    for i, (first, chosen) in enumerate(((0, _DARK), (0, _BRIGHT), (_RISES, _ALL), (_FALLS, _ALL))):
        count_classes(planes[first : first + NEIGHBOURS], planes[chosen, :words], counts)
        for c in range(CLASSES):
            out[SIGNS + i * CLASSES + c] += np.sqrt(counts[c] / pixels)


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
