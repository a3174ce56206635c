"""Every speed figure of docs/performance.md, and its plot: python -m tools.benchmark

It needs WOLD_INDEX_DATA, Linux, 8 GB of disk and an otherwise idle machine. Peers are at their
best only with OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE unset.
"""

from itertools import chain
from pathlib import Path

from tools import (
    bench_builds,
    bench_descriptors,
    bench_features,
    bench_index,
    bench_maps,
    bench_search,
)
from tools.report import plot, print_rows
from tools.timing import Comparison

if __name__ == "__main__":
    modules = bench_search, bench_descriptors, bench_index, bench_builds, bench_maps
    rows = print_rows(
        bench_builds.figures(),  # first, as it leaves the million-item index for the others
        chain.from_iterable(module.comparisons() for module in modules),
        bench_index.figures(),
        bench_features.figures(),
    )
    ratios = [row for row in rows if isinstance(row, Comparison)]
    plot(ratios, Path(__file__).parents[1] / "docs" / "speed.png")
