"""Filter and rerank, going deeper until there are k different places or nothing is left."""

import numpy as np

from wold_index.index.candidates import Candidates, in_order
from wold_index.index.hits import Hits
from wold_index.index.options import Request
from wold_index.index.places import first_of_each_source, uncovered
from wold_index.index.snapshot import Snapshot
from wold_index.ranking.query import Query
from wold_index.ranking.rank import Ranked, rank

_DEEPENING = 4


def search(snapshot: Snapshot, query: Query, request: Request, own_rows: list[int]) -> Hits:
    """`own_rows` are the stored items that make up the query, which are left out."""
    selection, count, carried = request.selection, request.candidates, None
    while True:
        collection = Candidates(snapshot, selection, own_rows, carried)
        if not collection.count and carried is None:
            return Hits(snapshot)
        count = max(1, min(count, collection.count))
        models, recipe = snapshot.models, snapshot.settings.recipe
        ranked = rank(query, collection, count, models, recipe, request.ranking)
        chosen = _choose(snapshot, ranked, request, own_rows)
        distances = ranked.distances[chosen]
        too_far = len(chosen) and distances[-1] > request.max_distance
        if len(chosen) == request.k or count >= collection.count or too_far:
            near = chosen[distances <= request.max_distance] if too_far else chosen
            return Hits.chosen(snapshot, ranked, near)
        if request.one_a_source and len(chosen) > (0 if carried is None else len(carried)):
            # One source may have any number of nearer tiles, so its others are put aside.
            carried = ranked.rows[chosen]
            sources = list({snapshot.source_of(row)["$source"] for row in carried.tolist()})
            selection = request.selection.without(snapshot.find_sources(sources)[0], snapshot)
        else:
            count *= _DEEPENING


def _choose(
    snapshot: Snapshot, ranked: Ranked, request: Request, own_rows: list[int]
) -> np.ndarray:
    """The positions of the best k candidates that no better one, nor the query, stands for."""
    rows, share = ranked.rows, request.max_overlap
    if share is None and not request.one_a_source:
        return in_order(snapshot, rows, ranked.distances, request.k)
    order = in_order(snapshot, rows, ranked.distances, len(rows))
    if share is not None:
        places = snapshot.places(np.concatenate([np.array(own_rows, np.int64), rows[order]]))
        enough = len(rows) if request.one_a_source else min(request.k, len(rows))
        order = order[uncovered(places, len(own_rows), share, enough)]
    if request.one_a_source:
        order = order[first_of_each_source(snapshot.places(rows[order]), request.k)]
    return order
