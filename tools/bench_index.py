"""A whole query, and opening, adding to and starting on a million. python -m tools.bench_index"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import faiss
import numpy as np
import psutil
from PIL import Image
from threadpoolctl import threadpool_limits

import wold_index as wi
from tools import datasets
from tools.bench_builds import aerial_index, as_tiles, build_aerial
from tools.bench_search import FLAT, FLAT_QUERIES, aerial
from tools.report import print_rows
from tools.timing import Comparison, Figure, best_seconds, spelled

COMMAND = [sys.executable, "-m", "wold_index"]
IMPORTS = "import numba, numpy, pyarrow, click, PIL.Image"


def query_tiles(count: int) -> list[np.ndarray]:
    return list(islice(as_tiles(datasets.aerial_query_tiles()), 0, None, 1000 // count))


@contextmanager
def scratch_copy(index: wi.Index) -> Iterator[wi.Index]:
    """A copy to write to. Its files are links, which is safe as none is ever changed."""
    with tempfile.TemporaryDirectory(dir=index.path.parent) as folder:
        yield wi.Index.open(
            shutil.copytree(index.path, Path(folder, "copy"), copy_function=os.link)
        )


def comparisons() -> Iterator[Comparison]:
    index, tiles, (vectors, queries) = aerial_index("1M"), query_tiles(500), aerial("1M")
    flat = faiss.IndexFlat(32, faiss.METRIC_L1)
    flat.add(vectors)
    with threadpool_limits(1):
        ours, theirs = best_seconds(
            lambda: [index.search(tile).ids for tile in tiles],
            lambda: flat.search(queries[:FLAT_QUERIES], 10),
        )
    work = "a decoded tile in, 10 reranked hits out, Aerial-1M"
    yield Comparison(work, f"one {FLAT} query", ours / len(tiles), theirs / FLAT_QUERIES, 3, 6)


def figures() -> Iterator[Figure]:
    index = aerial_index("1M")
    (seconds,) = best_seconds(lambda: "0" in wi.Index.open(index.path))
    yield Figure("opening 1M items and finding an id", spelled(seconds), "under 100 ms")
    yield _sharing(index)
    yield Figure("disk an item, 1M", f"{index.info()['bytes'] / len(index):,.0f} B", "2,500 B")
    with tempfile.TemporaryDirectory() as folder:
        build_aerial(Path(folder, "index"), "1M", 100_000)
        yield _adding(wi.Index.open(Path(folder, "index")))
    with scratch_copy(index) as copy:
        yield _adding(copy)
    yield from _processes(index)


def _adding(index: wi.Index) -> Figure:
    count, times = len(index), []
    for tile in query_tiles(500):
        start = time.perf_counter()
        index.add(tile)
        times.append(time.perf_counter() - start)
    median, mean, worst = (spelled(float(f(times))) for f in (np.median, np.mean, np.max))
    value = f"median {median}, mean {mean}, worst {worst}"
    return Figure(f"adding one image to {count:,}, 500 times", value, "median under 50 ms")


def _sharing(index: wi.Index) -> Figure:
    """What searching adds to a process: pages of its own, and pages of the mapped files."""
    process, ids = psutil.Process(), [str(row) for row in range(0, len(index), 200)]
    index.search_by_id("0")
    fresh, before = wi.Index.open(index.path), process.memory_info()
    for id_ in ids:
        fresh.search_by_id(id_)
    after = process.memory_info()
    shared = after.shared - before.shared
    value = (
        f"{(after.rss - before.rss - shared) / 1e6:.0f} MB private, {shared / 1e6:,.0f} MB shared"
    )
    return Figure(f"memory gained by {len(ids):,} searches of 1M items", value, "shared")


def _processes(index: wi.Index) -> Iterator[Figure]:
    # As pip does. Under PYTHONDONTWRITEBYTECODE, a clone would compile its source on every run.
    compileall.compile_dir(wi.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(query_tiles(1)[0]).save(query := f"{folder}/query.png")
        commands = [[*COMMAND, "search", str(index.path), query], [*COMMAND, "--help"]]
        commands.append([sys.executable, "-c", IMPORTS])
        search, help_, libraries = best_seconds(
            *(lambda c=c: subprocess.run(c, check=True, capture_output=True) for c in commands)
        )
    yield Figure(
        "`wold-index search` on 1M items, the whole process",
        f"{spelled(search)}, {search / libraries:.1f} times importing its libraries",
        "under 1 s, and 2 times",
    )
    yield Figure("`wold-index --help`", spelled(help_), "under 200 ms")


if __name__ == "__main__":
    print_rows(comparisons(), figures())
