"""How many of its classmates each query finds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from wold_index.errors import InvalidInputError
from wold_index.parallel import map_threads
from wold_index.study.classes import Classes

Nearest = Callable[[int, int], tuple[np.ndarray, np.ndarray]]
"""From a query's position and k: the k nearest positions, which may include its own, and their
distances, ascending. There are fewer only if there are no more."""

_QUERIES_A_JOB = 32
_DEEPENING = 4


@dataclass(frozen=True)
class Queries:
    """`classmates` is how many items each query should find, among `others`."""

    classes: Classes
    positions: np.ndarray
    classmates: np.ndarray
    others: np.ndarray

    @classmethod
    def drawn(cls, classes: Classes, most: int) -> Self:
        """Up to `most` items that have a classmate to find, drawn with a fixed seed."""
        chosen = {}
        for position in np.random.default_rng(0).permutation(classes.askable()).tolist():
            if count := classes.classmates(position):
                chosen[position] = count, len(classes.numbers) - len(classes.set_aside(position))
            if len(chosen) == most:
                break
        if not chosen:
            apart = "in another source" if classes.across_sources else "that it does not overlap"
            raise InvalidInputError(
                f"with classes from {classes.basis}, no item has a classmate"
                + (f" {apart}" if classes.sizes.max() > 1 else "")
            )
        positions = sorted(chosen)
        return cls(classes, np.array(positions), *np.transpose([chosen[p] for p in positions]))

    @property
    def groups(self) -> np.ndarray:
        """Each query's class."""
        return self.classes.numbers[self.positions]

    def found(self, nearest: Nearest, sizes: np.ndarray, threads: int | None) -> np.ndarray:
        """For (queries, m) `sizes`: the classmates among that many of each query's nearest."""

        def score(start: int) -> list[np.ndarray]:
            part = slice(start, start + _QUERIES_A_JOB)
            pairs = zip(self.positions[part].tolist(), sizes[part], strict=True)
            return [_found(nearest, self.classes, query, own) for query, own in pairs]

        starts = range(0, len(self.positions), _QUERIES_A_JOB)
        return np.concatenate(list(map_threads(score, starts, threads)))


def _found(nearest: Nearest, classes: Classes, query: int, sizes: np.ndarray) -> np.ndarray:
    """The count is the mean over all the orders of tied items, so no order can favour a class."""
    aside, depth = classes.set_aside(query), int(sizes.max())
    k = depth + len(aside) + 1
    while True:
        positions, distances = nearest(query, k)
        exhausted = len(positions) < k
        kept = positions != query if len(aside) == 1 else ~np.isin(positions, aside)
        positions, distances = positions[kept], distances[kept]
        if exhausted or distances[-1] != distances[depth - 1]:  # no tie runs past the end
            break
        k *= _DEEPENING
    if not len(positions):
        return np.zeros(len(sizes))
    so_far = np.cumsum(classes.numbers[positions] == classes.numbers[query])
    ends = np.flatnonzero(np.append(distances[1:] != distances[:-1], True))
    return np.interp(sizes, np.append(0, ends + 1), np.append(0, so_far[ends]))
