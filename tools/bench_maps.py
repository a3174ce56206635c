"""Time the similarity map of a raster of 90,000 tiles, from opening the index to a saved PNG."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.figure import Figure
from PIL import Image

import wold_index as wi
from tools import datasets
from tools.report import print_rows
from tools.timing import Comparison, best_seconds

GRID = 300
STRIDE = datasets.AERIAL_STRIDE
PIECE = 256


def aerial_raster() -> Path:
    """UC Merced pictures side by side, as a tiled, deflated grey TIFF. Kept in .cache/."""
    path = datasets.CACHE / f"map-{STRIDE}.tif"
    if not path.exists():
        side = (GRID - 1) * STRIDE + datasets.TILE
        pictures = sorted(datasets.data_folder().glob("aerial/ucmerced/*/*.jpg"))
        order = np.random.default_rng(0).permutation(len(pictures))
        pieces = (
            np.asarray(Image.open(pictures[number]).convert("L").resize((PIECE, PIECE)))
            for number in itertools.cycle(order)
        )
        datasets.CACHE.mkdir(exist_ok=True)
        layout = {"shape": (side, side), "dtype": np.uint8, "tile": (PIECE, PIECE)}
        count = (-(-side // PIECE)) ** 2
        tifffile.imwrite(path, itertools.islice(pieces, count), compression="zlib", **layout)
    return path


def comparisons() -> Iterator[Comparison]:
    """The peers are what a user would do by hand: search for every tile, and plot the hits."""
    query, raster = datasets.aerial_paths(held_out=True)[-1], aerial_raster()
    with tempfile.TemporaryDirectory() as folder:
        path, png = Path(folder, "map.wold"), Path(folder, "map.png")
        wi.Index.build(path, [raster], tile=datasets.TILE, stride=STRIDE).close()

        def mapped() -> "wi.SimilarityMap":
            return wi.Index.open(path).similarity_map(query)

        def searched() -> np.ndarray:
            hits = wi.Index.open(path).search(query, GRID**2, max_overlap=1)
            grid = np.empty((GRID, GRID), np.float32)
            grid[hits.boxes[:, 1] // STRIDE, hits.boxes[:, 0] // STRIDE] = hits.distances
            return grid

        def plotted() -> None:
            figure = Figure(figsize=(10.5, 11), dpi=100)
            axes, extent = figure.subplots(), (0, 1, 0, 1)
            axes.imshow(tifffile.imread(raster), cmap="gray", extent=extent)
            figure.colorbar(axes.imshow(searched(), alpha=0.6, extent=extent))
            figure.savefig(png)

        np.testing.assert_allclose(mapped().distances, searched(), rtol=1e-5)
        times = best_seconds(
            mapped, searched, lambda: wi.save_map(mapped(), png), plotted, rounds=3
        )
    yield Comparison("the distances of a map of 90,000 tiles", "a search for all", *times[:2])
    yield Comparison("that map over its picture, as a PNG", "that and Matplotlib", *times[2:])


if __name__ == "__main__":
    print_rows(comparisons())
