"""Histograms of sign patterns, counted 64 pixels at a time.

A *bit plane* holds one bit a pixel. Eight planes, one a neighbour, make the pixels' patterns. A
pattern's class is the length of its one arc, or 9 if it has several.
"""

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.lanes import bit_count

CLASSES = 10
NEIGHBOURS = 8


@kernel(forceinline=True)
def _add_bits(a: np.uint64, b: np.uint64, c: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The sum of three bits in each position: its ones, and its twos."""
    return a ^ b ^ c, a & b | (a ^ b) & c


@kernel()
def count_classes(planes: np.ndarray, chosen: np.ndarray, counts: np.ndarray) -> None:
    """counts[class] = its pixels among those set in `chosen`. `planes` is (8, words) uint64."""
    n0 = n1 = n2 = n3 = n4 = n5 = n6 = n7 = n8 = n9 = 0
    zero = np.uint64(0)
    for w in range(len(chosen)):
        arc = several = zero
        for k in range(NEIGHBOURS):
            starts = planes[k, w] & ~planes[(k + 1) % NEIGHBOURS, w]
            arc, several = arc | starts, several | arc & starts
        a, a2 = _add_bits(planes[0, w], planes[1, w], planes[2, w])
        b, b2 = _add_bits(planes[3, w], planes[4, w], planes[5, w])
        c, c2 = _add_bits(planes[6, w], planes[7, w], a)
        d2, d4 = _add_bits(a2, b2, c2)
        ones, carry = b ^ c, b & c
        twos, fours = d2 ^ carry, d4 ^ d2 & carry
        single = chosen[w] & arc & ~several
        short, long = single & ~fours, single & fours
        n0 += bit_count(chosen[w] & ~arc & ~a)
        n1 += bit_count(short & ~twos)
        n2 += bit_count(short & twos & ~ones)
        n3 += bit_count(short & twos & ones)
        n4 += bit_count(long & ~twos & ~ones)
        n5 += bit_count(long & ~twos & ones)
        n6 += bit_count(long & twos & ~ones)
        n7 += bit_count(long & twos & ones)
        n8 += bit_count(chosen[w] & ~arc & a)
        n9 += bit_count(chosen[w] & several)
    for i, count in enumerate((n0, n1, n2, n3, n4, n5, n6, n7, n8, n9)):
        counts[i] = count
