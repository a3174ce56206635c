"""Filter, then rerank."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.features.recipe import Recipe
from wold_index.models.fitted import Models
from wold_index.ranking import harmonic, mrsar
from wold_index.ranking.joint_order import joint_order
from wold_index.ranking.options import RankOptions
from wold_index.ranking.query import Query


class Collection(Protocol):
    """The items that a search may return."""

    def nearest(self, vectors: np.ndarray, count: int) -> np.ndarray:
        """Unique int64 rows: the union of the `count` nearest to each of (m, 32) vectors."""

    def records(self, rows: np.ndarray) -> np.ndarray:
        """Those rows' records."""

    def descriptors(self, rows: np.ndarray) -> Descriptors:
        """Those rows' descriptors."""


@dataclass(frozen=True)
class Ranked:
    """All candidates, in no order. `components(positions)` explains the distances of a few."""

    rows: np.ndarray
    distances: np.ndarray
    angles: np.ndarray | None
    scales: np.ndarray | None
    components: Callable[[np.ndarray], dict[str, np.ndarray]]


def rank(
    query: Query,
    collection: Collection,
    count: int,
    models: Models,
    recipe: Recipe,
    options: RankOptions,
) -> Ranked:
    """The filter's `count` nearest items, with their distances under `options.ranking`."""
    rows = collection.nearest(np.concatenate([e["vector"] for e in query.examples]), count)
    records = collection.records(rows)
    paper = recipe.preset == "paper"

    def parts(view: np.void, some: np.ndarray) -> dict[str, np.ndarray]:
        found = {"gabor": np.abs(some["vector"] - view["vector"]).sum(axis=1)}
        if "embedding" in (view.dtype.names or ()):
            found["calibrated"] = np.linalg.norm(some["embedding"] - view["embedding"], axis=1)
            found["mrsar"] = mrsar.distances(view["mrsar"], some["mrsar"], paper=paper)
            found["harmonic"] = harmonic.peak_distances(view["peaks"], some["peaks"])
        return found

    def score(view: np.void) -> np.ndarray:
        found = parts(view, records)
        if options.ranking == "fused":
            return found["calibrated"] * (0.1 + found["mrsar"]) ** 0.1 + 0.001 * found["gabor"]
        if options.ranking == "wold":
            matches = harmonic.peak_similarities(view["peaks"], records["peaks"])
            return joint_order(matches, found["mrsar"], view["harmonicity"])
        return found[options.ranking]

    distances = np.mean([np.min([score(v) for v in e], axis=0) for e in query.examples], axis=0)
    return Ranked(rows, distances, None, None, lambda at: parts(query.examples[0][0], records[at]))
