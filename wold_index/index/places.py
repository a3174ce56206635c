"""Thin a ranked list down to different places."""

import numpy as np

from wold_index.compiled import kernel


@kernel()
def uncovered(places: np.ndarray, given: int, share: float, k: int) -> np.ndarray:
    """The positions of the first k places of which no kept one covers more than `share`.

    A place is a source's number, x, y, width and height. The first `given` are the query's: they
    cover others, and are not counted or returned.
    """
    kept = np.empty(min(given + k, len(places)), np.int64)
    count = 0
    for position in range(len(places)):
        source, x, y, width, height = places[position]
        covered = False
        for other in range(count if position >= given else 0):
            better = places[kept[other]]
            if better[0] == source:
                across = min(x + width, better[1] + better[3]) - max(x, better[1])
                down = min(y + height, better[2] + better[4]) - max(y, better[2])
                if across > 0 and down > 0 and across * down > share * width * height:
                    covered = True
                    break
        if not covered:
            kept[count] = position
            count += 1
            if count == len(kept):
                break
    return kept[given:count] - given


def first_of_each_source(places: np.ndarray, k: int) -> np.ndarray:
    return np.sort(np.unique(places[:, 0], return_index=True)[1])[:k]
