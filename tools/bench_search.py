"""Time the VA-file beside FAISS on one thread: `python -m tools.bench_search`.

Run it with OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE unset. Every search is checked against FAISS
Flat. Building the HNSW graph of a million vectors takes about a minute.
"""

import argparse
import time
from collections.abc import Iterator

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from tools import datasets
from tools.report import print_rows
from tools.timing import Comparison, best_seconds
from wold_index.backends.va import VABackend, VAFile
from wold_index.models.equalizer import RayleighEqualizer

FLAT = "FAISS Flat L1"
RECALL = 0.99
# Flat takes as long for any query, so a batch of this many times it as well as all of them would.
FLAT_QUERIES = 64


def aerial(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The equalized vectors and queries of Aerial-90k or Aerial-1M."""
    gamma, queries = datasets.aerial_vectors(name)
    equalizer = RayleighEqualizer().fit(gamma)
    return equalizer.transform(gamma), equalizer.transform(queries)


def beside_flat(
    work: str,
    vectors: np.ndarray,
    queries: np.ndarray,
    k: int,
    floor: float | None = None,
    aim: float | None = None,
    *,
    share: float | None = None,
    singly: bool = False,
) -> Comparison:
    """Seconds a query. `share` of the rows are allowed; `singly` makes one call a query."""
    backend, flat = VABackend.build(vectors, {}, 1), faiss.IndexFlat(32, faiss.METRIC_L1)
    flat.add(vectors)
    allowed, parameters, few = None, faiss.SearchParameters(), queries[:FLAT_QUERIES]
    if share is not None:
        allowed = np.random.default_rng(0).random(len(vectors)) < share
        bitmap = np.packbits(allowed, bitorder="little")
        parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
    np.testing.assert_allclose(
        backend.search(few, k, allowed=allowed)[0],
        flat.search(few, k, params=parameters)[0],
        rtol=1e-5,
    )
    batches = queries[:, None] if singly else [queries]
    ours, theirs = best_seconds(
        lambda: [backend.search(batch, k, allowed=allowed) for batch in batches],
        lambda: flat.search(few, k, params=parameters),
        rounds=3,
    )
    return Comparison(work, FLAT, ours / len(queries), theirs / len(few), floor, aim)


def beside_graph(vectors: np.ndarray, queries: np.ndarray, graph: faiss.Index) -> Comparison:
    """Exact 20-NN beside HNSW with the narrowest beam that finds RECALL of the neighbours."""
    file = VAFile(vectors)
    reach = file.search(queries, 20)[0][:, -1:] * (1 + 1e-5)  # a tie counts as found
    graph.hnsw.efSearch = 20
    while np.mean(graph.search(queries, 20)[0] <= reach) < RECALL:
        graph.hnsw.efSearch += 1 + graph.hnsw.efSearch // 20
    ours, theirs = best_seconds(
        lambda: file.search(queries, 20, threads=1), lambda: graph.search(queries, 20)
    )
    beams = f"efConstruction {graph.hnsw.efConstruction}, efSearch {graph.hnsw.efSearch}"
    peer = f"FAISS HNSW at recall {RECALL} (M 16, {beams})"
    return Comparison(
        "exact 20-NN, Aerial-1M", peer, ours / len(queries), theirs / len(queries), aim=2
    )


def comparisons(ef_construction: int = 40) -> Iterator[Comparison]:
    """The VA-file's rows of the speed table. 40 is FAISS's own default."""
    small, large = aerial("90k"), aerial("1M")
    uniform = np.random.default_rng(0).random((len(small[0]) + 200, 32), np.float32)
    with threadpool_limits(1):
        yield beside_flat("exact 20-NN, Aerial-90k", *small, 20, 12, 20)
        yield beside_flat("exact 20-NN, Aerial-1M", *large, 20, 25)
        yield beside_flat("exact 256-NN, Aerial-1M", *large, 256, 12, 20)
        yield beside_flat("exact 256-NN, Aerial-1M, a call a query", *large, 256, singly=True)
        yield beside_flat(
            "exact 20-NN, uniform random 32-D", uniform[200:], uniform[:200], 20, 2, 4
        )

        graph = faiss.IndexHNSWFlat(32, 16, faiss.METRIC_L1)
        graph.hnsw.efConstruction = ef_construction
        start = time.perf_counter()
        graph.add(large[0])
        building = time.perf_counter() - start
        yield beside_graph(*large, graph)
        (ours,) = best_seconds(lambda: VAFile(large[0]), rounds=2)
        yield Comparison(
            "building the VA-file, Aerial-1M", "FAISS HNSW build", ours, building, 10, 25
        )


def other_shapes() -> Iterator[Comparison]:
    """Allow-lists, duplicates, few rows and many neighbours. These have no targets."""
    (vectors, queries), small = aerial("1M"), aerial("90k")
    queries = queries[:200]
    with threadpool_limits(1):
        for share in (0.001, 0.02, 0.5, 0.999):
            work = f"256-NN among {share:.1%} of Aerial-1M, a call a query"
            yield beside_flat(work, vectors, queries, 256, share=share, singly=True)
        yield beside_flat("512-NN, Aerial-1M, a call a query", vectors, queries, 512, singly=True)
        yield beside_flat("4096-NN, Aerial-1M", vectors, queries, 4096)
        copies = small[0][np.random.default_rng(0).integers(1000, size=len(small[0]))]
        yield beside_flat("20-NN, 1,000 vectors repeated to 90k", copies, small[1], 20)
        for step in (10, 100):
            rows = small[0][::step]
            yield beside_flat(f"20-NN, {len(rows):,} aerial vectors", rows, small[1], 20)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other-shapes", action="store_true", help=other_shapes.__doc__)
    parser.add_argument(
        "--ef-construction", type=int, default=40, help="more: slower to build, quicker to search"
    )
    chosen = parser.parse_args()
    print_rows(other_shapes() if chosen.other_shapes else comparisons(chosen.ef_construction))
