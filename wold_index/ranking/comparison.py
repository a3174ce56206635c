"""The distances from one view of a query to the candidates, under each ranking."""

from collections.abc import Callable

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.features.lanes import LANES, absolute, load, total
from wold_index.models.metric import AXES, UNIT
from wold_index.ranking import harmonic, mrsar
from wold_index.ranking.joint_order import wold_order
from wold_index.ranking.options import RankOptions
from wold_index.ranking.query import View
from wold_index.ranking.turning import GABOR_STEP, STEP, TURNS, best_angles

# fused = calibrated × (1 + mrsar)^_MRSAR × (1 + _PEAKS × harmonicity × harmonic) + _GABOR × gabor.
# The calibrated metric already holds MRSAR's mean and spread, but weighs them alike for all items.
# This factor adds each item's own covariance; more of it helps fine classes and hurts broad ones.
_MRSAR = 0.06
_PEAKS = 0.1
# Enough to order what the metric cannot tell apart, such as blank tiles.
_GABOR = 0.002
# Peak and MRSAR distances tie often. At most this much is added for the filter's order.
_TIE_BREAK = 1e-6


class Comparison:
    """One view against the candidates' records. `angles` are the turns of the view that match."""

    def __init__(self, view: View, records: np.ndarray, options: RankOptions, paper: bool) -> None:
        self._view, self._own, self._records = view, view.record, records
        self._options, self._paper = options, paper
        self._turned = options.rotation_invariant
        self._gabor, nearest_turn = _nearest_vectors(view.vectors.copy(), records["vector"].copy())
        self.angles: np.ndarray | None = None
        if self._turned and options.ranking == "gabor":
            self.angles = GABOR_STEP * nearest_turn
        elif self._turned:
            self.angles = best_angles(self._own["bearings"], records["bearings"])

    def distances(self) -> np.ndarray:
        """(n,) float32, under the ranking of the options."""
        ranking = self._options.ranking
        if ranking == "gabor":
            return self._gabor
        if ranking == "fused":
            return self._fused()
        if ranking == "wold":
            own, regression = self._own, self._mrsar()
            posterior = float(own["harmonicity"])
            order = wold_order(own["peaks"], self._records["peaks"], regression, posterior)
            # Eq. 6 can rate another peak set above the query's own, so copies are put first.
            return (order * (self._gabor + regression > 0)).astype(np.float32)
        found = self._mrsar() if ranking == "mrsar" else self._harmonic()
        return found + _TIE_BREAK * self._gabor / (self._gabor + 1)

    def components(self) -> dict[str, np.ndarray]:
        """Each kind of distance that the view and the candidates can give."""
        found = {"gabor": self._gabor}
        if self._view.mrsar is not None:
            found |= {
                "calibrated": self._calibrated(),
                "mrsar": self._mrsar(),
                "harmonic": self._harmonic(),
            }
        if self._options.colour:
            found["colour"] = self._colour()
        return found

    def _fused(self) -> np.ndarray:
        fused = self._calibrated() * (1 + self._mrsar()) ** _MRSAR
        if harmonicity := float(self._own["harmonicity"]):
            fused *= 1 + _PEAKS * harmonicity * self._harmonic()
        fused += _GABOR * self._gabor
        if self._options.colour:
            fused += self._options.colour * self._colour()
        return fused

    def _calibrated(self) -> np.ndarray:
        which = int(self._turned)
        others = self._records["embeddings"][:, which].copy()
        return _euclidean(self._own["embeddings"][which].copy(), others)

    def _mrsar(self) -> np.ndarray:
        turns = self._view.mrsar
        assert turns is not None

        def compare(turn: int, rows: np.ndarray) -> np.ndarray:
            return mrsar.distances(turns[turn], rows, paper=self._paper)

        if self._options.ranking in ("mrsar", "wold"):
            return np.min([compare(t, self._records["mrsar"]) for t in range(len(turns))], 0)
        return self._at_angles(compare, self._records["mrsar"])

    def _harmonic(self) -> np.ndarray:
        own, peaks = self._own["peaks"], self._records["peaks"]
        if self._options.ranking == "fused":
            return self._at_angles(
                lambda turn, rows: harmonic.peak_distances(own, rows, STEP * turn), peaks
            )
        align = self._turned or self._paper or self._options.ranking == "wold"
        return harmonic.peak_distances(own, peaks, align=align)

    def _colour(self) -> np.ndarray:
        return np.linalg.norm(self._records["colour"] - self._own["colour"], axis=1)

    def _at_angles(
        self, compare: Callable[[int, np.ndarray], np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        """Each row against the turn of the view that is nearest to its angle."""
        if self.angles is None:
            return compare(0, rows)
        nearest = (self.angles + STEP // 2) // STEP % len(TURNS)
        found = np.empty(len(rows), np.float32)
        for turn in set(nearest.tolist()):
            (at,) = np.nonzero(nearest == turn)
            found[at] = compare(turn, rows.take(at, axis=0))
        return found


@kernel()
def _nearest_vectors(turns: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's least L1 distance to the turns, and which turn that is."""
    least, which = np.empty(len(vectors), np.float32), np.zeros(len(vectors), np.intp)
    for n in range(len(vectors)):
        a, b = load(vectors, n * GAMMA_WIDTH), load(vectors, n * GAMMA_WIDTH + LANES)
        for turn in range(len(turns)):
            p, q = load(turns, turn * GAMMA_WIDTH), load(turns, turn * GAMMA_WIDTH + LANES)
            distance = total(absolute(a - p) + absolute(b - q))
            if turn == 0 or distance < least[n]:
                least[n], which[n] = distance, turn
    return least, which


@kernel()
def _euclidean(embedding: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = np.empty(len(others), np.float32)
    for n in range(len(others)):
        square = 0
        for i in range(AXES):
            square += (np.int64(others[n, i]) - embedding[i]) ** 2
        distances[n] = np.sqrt(square) / UNIT
    return distances
