"""Rows that repeat a vector, as flat and blank tiles do by the thousand.

Backends index each vector once. Copies would defeat the VA-file's bounds, empty an inverted
file's lists and cut a graph into islands.
"""

from typing import NamedTuple

import numpy as np

from wold_index.backends.distance import frozen
from wold_index.compiled import kernel
from wold_index.errors import LimitError

MOST_ROWS = 2**30
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, Knuth's multiplier for hashing


class Copies(NamedTuple):
    """Distinct vectors are numbered in the order of their first rows. All arrays are int32."""

    firsts: np.ndarray  # (distinct,): each vector's first row
    numbers: np.ndarray  # (n,): each row's vector
    following: np.ndarray  # (n,): the next row with the same vector, or -1


def find_copies(vectors: np.ndarray) -> Copies:
    """Link the rows whose bits are equal."""
    count = len(vectors)
    if count > MOST_ROWS:
        raise LimitError(f"a backend holds at most {MOST_ROWS:,} vectors, not {count:,}")
    copies = Copies(*(np.full(count, -1, np.int32) for _ in Copies._fields))
    table = np.full(2 * count, -1, np.int32)
    distinct = _link(frozen(frozen(vectors).view(np.uint32)), table, *copies)
    return copies._replace(firsts=copies.firsts[:distinct])


@kernel()
def _link(
    words: np.ndarray,
    table: np.ndarray,
    firsts: np.ndarray,
    numbers: np.ndarray,
    following: np.ndarray,
) -> int:
    """Fill the arrays through an open hash table of each vector's latest row."""
    count, width = words.shape
    distinct = 0
    for row in range(count):
        mixed = np.uint64(0)
        for j in range(width):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ words[row, j]) * _GOLDEN
        slot = np.int64(mixed >> np.uint64(32)) * len(table) >> 32
        while table[slot] >= 0:
            j = 0
            while j < width and words[row, j] == words[table[slot], j]:
                j += 1
            if j == width:
                break
            slot = (slot + 1) % len(table)
        latest, table[slot] = table[slot], row
        if latest < 0:
            firsts[distinct], numbers[row] = row, distinct
            distinct += 1
        else:
            following[latest], numbers[row] = row, numbers[latest]
    return distinct


@kernel()
def any_copy_allowed(firsts: np.ndarray, following: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """An allow-list of rows as an allow-list of distinct vectors."""
    result = np.empty(len(firsts), np.bool_)
    for number in range(len(firsts)):
        found, row = False, firsts[number]
        while row >= 0:
            found, row = found | allowed[row], following[row]
        result[number] = found
    return result


@kernel()
def expand_to_rows(
    firsts: np.ndarray,
    following: np.ndarray,
    allowed: np.ndarray,
    distances: np.ndarray,
    numbers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest allowed rows, from the k nearest distinct vectors."""
    count, k = numbers.shape
    row_distances, rows = np.full((count, k), np.inf, np.float32), np.full((count, k), -1)
    for query in range(count):
        filled = 0
        for hit in range(k):
            row = firsts[numbers[query, hit]] if numbers[query, hit] >= 0 else -1
            while row >= 0 and filled < k:
                if len(allowed) == 0 or allowed[row]:
                    row_distances[query, filled], rows[query, filled] = distances[query, hit], row
                    filled += 1
                row = following[row]
    return row_distances, rows
