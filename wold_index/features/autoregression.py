"""Least-squares fits of the symmetric autoregressive model in every window of a picture.

At neighbour distance d, with the window's mean removed (Mao and Jain; Liu and Picard, 3.4),

    I(p) = Σ_k θ_k s_k(p) + e(p),    s_k(p) = I(p + o_k) + I(p − o_k),

for the offsets o = (x, y) = (d, 0), (0, d), (d, d), (d, −d). A fit gives the four θ and the RMS
of e. A slight ridge draws θ towards 1/8, the plain mean of the neighbours, which settles the flat
and striped windows that have no single solution.

The picture is dealt into step × step *phases*, each holding one pixel of every step × step *cell*.
Lanes then run along the cells, and each product is formed once.
"""

import numpy as np

from wold_index.compiled import REGISTER, kernel
from wold_index.features.lanes import (
    LANES,
    accumulate,
    added,
    aligned_zeros,
    load,
    load_register,
    store,
)

# As a share of the second differences' energy: a thousand times float32's rounding error.
RIDGE = 1e-4
# float32 sums know a window's variance to no better than this share of its mean square.
_ROUNDING = 1e-6
# Windows solved at a time. As a constant, it shows the compiler that the rows of sums are disjoint.
_RUN = 256
_SUMS = 20
_FUSE = {"contract"}


@kernel()
def _deal(block: np.ndarray, step: int, columns: int, plane: int) -> np.ndarray:
    """phases[y % step, x % step, y // step, x // step] = block[y, x] − a typical level, flat."""
    height, width = block.shape
    level = 0.0
    for y in range(height):
        level += block[y, y * width // height]
    centre = np.float32(level / height)
    phases = aligned_zeros((step * step + 2) * plane)
    at_x = np.empty(width, np.uintp)
    for x in range(width):
        at_x[x] = x % step * plane + x // step
    for y in range(height):
        at_y = np.uintp(y % step * step * plane + y // step * columns)
        for x in range(width):
            phases[at_y + at_x[x]] = block[y, x] - centre
    return phases


@kernel(forceinline=True)
def _products(phases: np.ndarray, ys: tuple, xs: tuple) -> tuple:
    """c, u_k and their products in pairs, for one pixel of REGISTER cells.

    c is the pixel and u_k = s_k − 2c. Second differences are small, so float32 holds their sums.
    """
    (above, level, below), (left, x, right) = ys, xs
    c = load_register(phases, level + x)
    u0 = load_register(phases, level + right) + load_register(phases, level + left) - (c + c)
    u1 = load_register(phases, below + x) + load_register(phases, above + x) - (c + c)
    u2 = load_register(phases, below + right) + load_register(phases, above + left) - (c + c)
    u3 = load_register(phases, above + right) + load_register(phases, below + left) - (c + c)
    return (
        c, u0, u1, u2, u3, c * c, c * u0, c * u1, c * u2, c * u3,
        u0 * u0, u0 * u1, u0 * u2, u0 * u3, u1 * u1, u1 * u2, u1 * u3, u2 * u2, u2 * u3, u3 * u3,
    )  # fmt: skip


@kernel(forceinline=True)
def _in_lanes(count: int) -> int:
    """Room for `count` numbers, in an odd number of lines so that rows share no cache set."""
    return ((count + LANES - 1) // LANES | 1) * LANES


@kernel(forceinline=True)
def _copy(source: np.ndarray, start: int, target: np.ndarray, to: int, count: int) -> None:
    for i in range(0, count, LANES):
        store(target, to + i, load(source, start + i))


@kernel(forceinline=True)
def _add(source: np.ndarray, start: int, target: np.ndarray, to: int, count: int) -> None:
    for i in range(0, count, LANES):
        store(target, to + i, load(target, to + i) + load(source, start + i))


@kernel()
def _reciprocal(pivot: float, ridge: float) -> float:
    """Only rounding takes a pivot under the ridge: that neighbour pair then keeps θ = 1/8."""
    return 1 / pivot if pivot > ridge / 2 else 0.0


@kernel(fastmath=_FUSE)
def _solve(sums: np.ndarray, count: int, pixels: int) -> None:
    """Replace each window's first five sums by its θ and RMS residual.

    With θ = 1/8 + δ, the model reads t = Σ δ_k s_k + e for t = −Σ u_k / 8. Its normal equations
    A δ = b are solved by A = L D Lᵀ, written out so that the loop over windows vectorizes.
    """
    share = 1.0 / pixels
    for i in range(count):
        # Means, then covariances.
        c, u0, u1 = sums[i] * share, sums[i + _RUN] * share, sums[i + 2 * _RUN] * share
        u2, u3 = sums[i + 3 * _RUN] * share, sums[i + 4 * _RUN] * share
        square = sums[i + 5 * _RUN] * share
        cc = max(square - c * c, _ROUNDING * square)
        c0, c1 = sums[i + 6 * _RUN] * share - c * u0, sums[i + 7 * _RUN] * share - c * u1
        c2, c3 = sums[i + 8 * _RUN] * share - c * u2, sums[i + 9 * _RUN] * share - c * u3
        u00, u01 = sums[i + 10 * _RUN] * share - u0 * u0, sums[i + 11 * _RUN] * share - u0 * u1
        u02, u03 = sums[i + 12 * _RUN] * share - u0 * u2, sums[i + 13 * _RUN] * share - u0 * u3
        u11, u12 = sums[i + 14 * _RUN] * share - u1 * u1, sums[i + 15 * _RUN] * share - u1 * u2
        u13, u22 = sums[i + 16 * _RUN] * share - u1 * u3, sums[i + 17 * _RUN] * share - u2 * u2
        u23, u33 = sums[i + 18 * _RUN] * share - u2 * u3, sums[i + 19 * _RUN] * share - u3 * u3
        energy = u00 + u11 + u22 + u33 + u0 * u0 + u1 * u1 + u2 * u2 + u3 * u3
        ridge = RIDGE * (energy / 4 + _ROUNDING * square) + 1e-30

        # cov(s_j, s_k) = u_jk + g_j + g_k, and b_k = cov(s_k, t).
        g0, g1, g2, g3 = 2 * (c0 + cc), 2 * (c1 + cc), 2 * (c2 + cc), 2 * (c3 + cc)
        t0, t1 = -(u00 + u01 + u02 + u03) / 8, -(u01 + u11 + u12 + u13) / 8
        t2, t3 = -(u02 + u12 + u22 + u23) / 8, -(u03 + u13 + u23 + u33) / 8
        tc, tt = -(c0 + c1 + c2 + c3) / 4, -(t0 + t1 + t2 + t3) / 8
        a01, a02, a03 = u01 + g0 + g1, u02 + g0 + g2, u03 + g0 + g3

        r0 = _reciprocal(u00 + 2 * g0 + ridge, ridge)
        l10, l20, l30 = a01 * r0, a02 * r0, a03 * r0
        r1 = _reciprocal(u11 + 2 * g1 + ridge - l10 * a01, ridge)
        a12, a13 = u12 + g1 + g2 - l10 * a02, u13 + g1 + g3 - l10 * a03
        l21, l31 = a12 * r1, a13 * r1
        r2 = _reciprocal(u22 + 2 * g2 + ridge - l20 * a02 - l21 * a12, ridge)
        a23 = u23 + g2 + g3 - l20 * a03 - l21 * a13
        l32 = a23 * r2
        r3 = _reciprocal(u33 + 2 * g3 + ridge - l30 * a03 - l31 * a13 - l32 * a23, ridge)

        b0 = t0 + tc
        b1 = t1 + tc - l10 * b0
        b2 = t2 + tc - l20 * b0 - l21 * b1
        b3 = t3 + tc - l30 * b0 - l31 * b1 - l32 * b2
        d3 = b3 * r3
        d2 = b2 * r2 - l32 * d3
        d1 = b1 * r1 - l21 * d2 - l31 * d3
        d0 = b0 * r0 - l10 * d1 - l20 * d2 - l30 * d3
        explained = b0 * b0 * r0 + b1 * b1 * r1 + b2 * b2 * r2 + b3 * b3 * r3
        sums[i] = d0 + 0.125
        sums[i + _RUN] = d1 + 0.125
        sums[i + 2 * _RUN] = d2 + 0.125
        sums[i + 3 * _RUN] = d3 + 0.125
        sums[i + 4 * _RUN] = np.sqrt(np.float32(max(tt - explained, 0.0)))


@kernel()
def fit_windows(block: np.ndarray, window: int, step: int, distances: np.ndarray) -> np.ndarray:
    """(5 × distances, windows down, windows across): θ and the RMS residual at each distance.

    The first window starts at (reach, reach) for the largest, last distance: no neighbour is
    made up. Blocks of about 128 × 128 keep the work in the cache.
    """
    height, width = block.shape
    reach = distances[-1]
    down = (height - 2 * reach - window) // step + 1
    across = (width - 2 * reach - window) // step + 1
    rows, columns = (height + step - 1) // step, (width + step - 1) // step
    plane = _in_lanes(rows * columns)
    phases = _deal(block, step, columns, plane)
    # Pixel (x, y) of the first cell is phases[at_y[y] + at_x[x]].
    at_y, at_x = np.empty(step + 2 * reach, np.intp), np.empty(step + 2 * reach, np.intp)
    for i in range(step + 2 * reach):
        at_y[i] = i % step * step * plane + i // step * columns
        at_x[i] = i % step * plane + i // step

    cells = (down + (window - 1) // step) * columns
    places = _in_lanes(down * columns)
    strip = aligned_zeros(_in_lanes(places + window // step))
    pitch = _in_lanes(len(strip) + window // step * columns)
    run = aligned_zeros(_SUMS * _RUN)
    zeros = _products(run, (0, 0, 0), (0, 0, 0))  # `run` is blank: numba cannot repeat a tuple
    cell_sums = aligned_zeros(_SUMS * pitch)
    window_sums = aligned_zeros(_SUMS * places)
    out = np.empty((5 * len(distances), down, across), np.float32)
    # A window spans one more cell in its first `window % step` phases than in the others.
    edges = (reach, reach + window % step, reach + step)
    for scale, d in enumerate(distances):
        window_sums.fill(0)
        for part in range(0 if window % step else 3, 4):
            low, right = part // 2, part % 2
            cell_sums.fill(0)
            for first in range(0, cells, REGISTER):
                sums = zeros
                for y in range(edges[low], edges[low + 1]):
                    ys = (first + at_y[y - d], first + at_y[y], first + at_y[y + d])
                    for x in range(edges[right], edges[right + 1]):
                        xs = (at_x[np.uintp(x - d)], at_x[np.uintp(x)], at_x[np.uintp(x + d)])
                        sums = added(sums, _products(phases, ys, xs))
                accumulate(cell_sums, first, pitch, sums)
            for q in range(_SUMS):
                _copy(cell_sums, q * pitch, strip, 0, len(strip))
                for y in range(1, window // step + 1 - low):
                    _add(cell_sums, q * pitch + y * columns, strip, 0, len(strip))
                for x in range(window // step + 1 - right):
                    _add(strip, x, window_sums, q * places, places)

        for first in range(0, places, _RUN):
            count = min(_RUN, places - first)
            for q in range(_SUMS):
                _copy(window_sums, q * places + first, run, q * _RUN, count)
            _solve(run, count, window * window)
            for q in range(5):
                _copy(run, q * _RUN, window_sums, q * places + first, count)
        for q in range(5):
            for y in range(down):
                for x in range(across):
                    out[5 * scale + q, y, x] = window_sums[np.uintp(q * places + y * columns + x)]
    return out
