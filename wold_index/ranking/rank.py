"""Filter, then rerank."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wold_index.features.recipe import Recipe
from wold_index.models.fitted import Models
from wold_index.models.metric import UNIT
from wold_index.ranking.comparison import Comparison
from wold_index.ranking.expansion import HITS, diffused_order
from wold_index.ranking.options import RankOptions
from wold_index.ranking.query import Query, View

# `expand` filters again round this many of the best hits.
_SEEDS = 3


class Collection(Protocol):
    """The items that a search may return."""

    def nearest(self, vectors: np.ndarray, count: int) -> np.ndarray:
        """Unique int64 rows: the union of the `count` nearest to each of (m, 32) vectors."""

    def records(self, rows: np.ndarray) -> np.ndarray:
        """Those rows' records."""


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
    """The `count` nearest items to each filter vector, with distances under `options.ranking`."""
    views = [view for example in query.examples for view in example]
    paper = recipe.preset == "paper"

    def rerank(rows: np.ndarray) -> tuple[np.ndarray, Ranked]:
        records = collection.records(rows)
        distances, nearest, angles = _compare(query, records, options, paper)
        scales = np.array([view.scale for view in views])[nearest] if options.scales else None

        def components(positions: np.ndarray) -> dict[str, np.ndarray]:
            some = collection.records(rows[positions])  # read again, so that `records` can go
            return _components(views, nearest[positions], some, options, paper)

        return records, Ranked(
            rows,
            distances,
            None if angles is None else angles.astype(np.float32),
            scales,
            components,
        )

    vectors = np.concatenate([view.vectors for view in views])
    records, ranked = rerank(collection.nearest(vectors, count))
    if not options.expand or len(records) < 2:
        return ranked

    # The best hits' γ has the collection's own exposure and focus, which the query's may lack.
    seeds = records["vector"][_best(ranked, _SEEDS)]
    more = collection.nearest(np.median(seeds, axis=0, keepdims=True), count)
    records, ranked = rerank(np.union1d(ranked.rows, more))
    _expand(query, records, ranked, options)
    return ranked


def _compare(
    query: Query, records: np.ndarray, options: RankOptions, paper: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each record's distance, the number of the view nearest to it, and its angle to that view."""
    nearest = np.zeros(len(records), np.intp)
    if len(query.examples) == len(query.examples[0]) == 1:
        only = Comparison(query.examples[0][0], records, options, paper)
        return only.distances(), nearest, only.angles

    distances, angles = np.ones(len(records), np.float32), np.zeros(len(records), np.intp)
    least, numbers = np.full_like(distances, np.inf), itertools.count()
    for example in query.examples:
        of_example = np.full_like(distances, np.inf)
        for view, number in zip(example, numbers, strict=False):
            comparison = Comparison(view, records, options, paper)
            found = comparison.distances()
            nearer = found < least
            nearest[nearer] = number
            if comparison.angles is not None:
                angles[nearer] = comparison.angles[nearer]
            least, of_example = np.minimum(least, found), np.minimum(of_example, found)
        # A geometric mean lets an item match one example well, or all of them fairly.
        distances *= of_example ** (1 / len(query.examples))
    return distances, nearest, angles if options.rotation_invariant else None


def _components(
    views: list[View], nearest: np.ndarray, records: np.ndarray, options: RankOptions, paper: bool
) -> dict[str, np.ndarray]:
    """Each record's component distances to the view that is nearest to it."""
    found: dict[str, np.ndarray] = {}
    for number in set(nearest.tolist()):
        (own,) = np.nonzero(nearest == number)
        parts = Comparison(views[number], records.take(own), options, paper).components()
        for name, values in parts.items():
            found.setdefault(name, np.empty(len(records), np.float32))[own] = values
    return found


def _best(ranked: Ranked, count: int) -> np.ndarray:
    return np.argsort(ranked.distances, kind="stable")[:count]


def _expand(query: Query, records: np.ndarray, ranked: Ranked, options: RankOptions) -> None:
    """Reorder the best hits in place. Each place keeps its distance, so `max_distance` holds."""

    def points(some: np.ndarray) -> np.ndarray:
        embeddings = some["embeddings"][:, int(options.rotation_invariant)] / UNIT
        return np.hstack([embeddings, options.colour * some["colour"]])

    best = _best(ranked, HITS)
    hits, distances = points(records.take(best)), ranked.distances[best]
    examples = []
    for views in query.examples:
        own = points(np.array([view.record for view in views]))
        examples.append(own[np.square(own - hits[0]).sum(axis=1).argmin()])
    ranked.distances[best[diffused_order(np.array(examples), hits, distances)]] = distances
