"""The Fourier transform of a real 128×128 window, sixteen rows or columns at a time.

A strip holds sixteen complex sequences side by side: 128 entries, each of sixteen real parts and
then sixteen imaginary ones. It fits the first-level cache, and every butterfly is one operation on
lanes. A half spectrum is five strips of sixteen columns, of which the first 65 columns count.
"""

from typing import Any

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.lanes import LANES, fused, load, spread, store, transpose
from wold_index.features.windows import WINDOW

COLUMNS = WINDOW // 2 + 1
HALF = WINDOW * COLUMNS  # the values in a half spectrum
ENTRY = 2 * LANES
STRIP = WINDOW * ENTRY
STRIPS = 5
# The half spectrum, then three strips of scratch space.
WORKSPACE = (STRIPS + 3) * STRIP

_ANGLES = -2 * np.pi * np.arange(WINDOW) / WINDOW
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
# Where in a transformed strip each frequency ends up: at its bits, reversed.
PLACE = ENTRY * np.array([int(f"{frequency:07b}"[::-1], 2) for frequency in range(WINDOW)])


@kernel(inline="always")
def _store_turned(work: np.ndarray, at: int, real: Any, imaginary: Any, angle: int) -> None:
    cos, sin = spread(_COS[angle]), spread(_SIN[angle])
    store(work, at, fused(real, cos, imaginary * spread(-_SIN[angle])))
    store(work, at + LANES, fused(real, sin, imaginary * cos))


@kernel()
def _transform_strip(work: np.ndarray, strip: int) -> None:
    """Decimation in frequency, in place: three rounds of radix 4 and one of radix 2."""
    for level in range(3):
        quarter, turn = WINDOW >> (2 * level + 2), 1 << (2 * level)
        gap = quarter * ENTRY
        for j in range(quarter):
            for block in range(turn):
                a = strip + 4 * gap * block + j * ENTRY
                b, c, d = a + gap, a + 2 * gap, a + 3 * gap
                ar, ai = load(work, a), load(work, a + LANES)
                br, bi = load(work, b), load(work, b + LANES)
                cr, ci = load(work, c), load(work, c + LANES)
                dr, di = load(work, d), load(work, d + LANES)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                store(work, a, ar + br)
                store(work, a + LANES, ai + bi)
                _store_turned(work, b, ar - br, ai - bi, 2 * j * turn)
                _store_turned(work, c, cr + di, ci - dr, j * turn)
                _store_turned(work, d, cr - di, ci + dr, 3 * j * turn)
    for pair in range(strip, strip + STRIP, 2 * ENTRY):
        for at in (pair, pair + LANES):
            first, second = load(work, at), load(work, at + ENTRY)
            store(work, at, first + second)
            store(work, at + ENTRY, first - second)


@kernel()
def transform(plane: np.ndarray, work: np.ndarray) -> None:
    """Leave twice the DFT of `plane` (128×128) in `work` (WORKSPACE zeros, or as last left).

    The real parts of row fy, from column 16·s on, are at s·STRIP + PLACE[fy].
    """
    packed, upper, lower = STRIPS * STRIP, (STRIPS + 1) * STRIP, (STRIPS + 2) * STRIP
    for top in range(0, WINDOW, 2 * LANES):
        # Sixteen rows are the real parts and the next sixteen the imaginary ones...
        for part in range(0, ENTRY, LANES):
            for x in range(0, WINDOW, LANES):
                start = (top + part) * WINDOW + x
                transpose(plane, start, WINDOW, work, packed + x * ENTRY + part, ENTRY)
        _transform_strip(work, packed)
        # ...and the symmetry of a real row's transform tells the two apart again.
        for fx in range(COLUMNS):
            here, mirror = packed + PLACE[fx], packed + PLACE[-fx & (WINDOW - 1)]
            ar, ai = load(work, here), load(work, here + LANES)
            br, bi = load(work, mirror), load(work, mirror + LANES)
            store(work, upper + fx * ENTRY, ar + br)
            store(work, upper + fx * ENTRY + LANES, ai - bi)
            store(work, lower + fx * ENTRY, ai + bi)
            store(work, lower + fx * ENTRY + LANES, br - ar)
        for strip in range(STRIPS):
            for block in range(4):
                half, part = block // 2, block % 2 * LANES
                start = upper + half * STRIP + strip * LANES * ENTRY + part
                to = strip * STRIP + (top + half * LANES) * ENTRY + part
                transpose(work, start, ENTRY, work, to, ENTRY)
    for strip in range(STRIPS):
        _transform_strip(work, strip * STRIP)
