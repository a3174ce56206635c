"""The filter: the nearest selected rows over all segments, whatever their backends."""

import numpy as np

from wold_index.index.snapshot import Snapshot
from wold_index.index.where import Selection


class Candidates:
    """
    The collection that the reranker draws on.
    left_out: a few rows that are never candidates. Asking for that many more costs less than a
        new allow-list.
    carried: rows that are always candidates, though they are not selected.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        selection: Selection,
        left_out: list[int],
        carried: np.ndarray | None = None,
    ) -> None:
        self._snapshot, self._selection, self._carried = snapshot, selection, carried
        self._left_out = [row for row in left_out if selection.has(row, snapshot)]
        self.count = selection.count - len(self._left_out)

    def nearest(self, vectors: np.ndarray, count: int) -> np.ndarray:
        if count >= self.count:
            found = [self._kept(self._selection.rows())]
        else:
            vectors = np.ascontiguousarray(vectors, np.float32)
            wanted = count + len(self._left_out)
            found = [self._kept(self._nearest(vector[None], wanted))[:count] for vector in vectors]
        if self._carried is not None:
            found.append(self._carried)
        return found[0] if len(found) == 1 else np.unique(np.concatenate(found))

    def records(self, rows: np.ndarray) -> np.ndarray:
        return self._snapshot.records(rows)

    def _kept(self, rows: np.ndarray) -> np.ndarray:
        for row in self._left_out:
            rows = rows[rows != row]
        return rows

    def _nearest(self, query: np.ndarray, k: int) -> np.ndarray:
        """The k nearest rows, nearest first. The largest segment bounds the search of the rest."""
        snapshot, selection = self._snapshot, self._selection
        all_distances, all_rows = [], []
        radius: float | None = None
        for number in snapshot.largest_first:
            if not (wanted := min(k, selection.counts[number])):
                continue
            segment, allowed = snapshot.segments[number], selection.allow_lists[number]
            view = segment.view
            exact = view.backend.exact
            bound = radius if exact else None
            distances, rows = view.backend.search(query, wanted, allowed=allowed, radius=bound)
            if rows[0, -1] < 0 and bound is None:
                distances, rows = view.scan.search(query, wanted, allowed=allowed, radius=radius)
            distances, rows = distances[0], rows[0]
            if rows[-1] < 0:
                distances, rows = distances[rows >= 0], rows[rows >= 0]
            all_distances.append(distances)
            all_rows.append(np.add(view.by_id[rows], segment.start, dtype=np.int64))
            if len(rows) == k and len(snapshot.segments) > 1:
                reach = float(distances[-1]) * (1 + 1e-6)  # backends round differently
                radius = reach if radius is None else min(radius, reach)
        if len(all_rows) == 1:
            return all_rows[0]
        rows = np.concatenate(all_rows)
        return rows[in_order(snapshot, rows, np.concatenate(all_distances), k)]


def in_order(snapshot: Snapshot, rows: np.ndarray, distances: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k nearest, nearest first. Ties go by id."""
    order = distances.argsort()
    ascending = distances[order]
    stop = len(order) if k >= len(order) else int(ascending.searchsorted(ascending[k - 1], "right"))
    order, ascending = order[:stop], ascending[:stop]
    equal = ascending[1:] == ascending[:-1]
    if equal.any():
        tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        keys = list(zip(ascending[tied].tolist(), snapshot.ids(rows[order[tied]]), strict=True))
        order[tied] = order[tied[sorted(range(len(tied)), key=keys.__getitem__)]]
    return order[:k]
