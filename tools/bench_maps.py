"""Time the similarity map of a raster of 90,000 tiles, from opening the index to a saved PNG."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import wold_index as wi
from tools import datasets
from tools.timing import Comparison, best_seconds
from wold_index.pictures.maps import map_layer, save_map

GRID = 300
PIECE = 256


def aerial_raster(stride: int) -> Path:
    """UC Merced pictures side by side, as a tiled, deflated grey TIFF. Kept in .cache/."""
    path = datasets.CACHE / f"map-{stride}.tif"
    if not path.exists():
        side = (GRID - 1) * stride + datasets.TILE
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


def comparisons(stride: int = datasets.AERIAL_STRIDE) -> Iterator[Comparison]:
    """The peer is what a user would do without maps: a search that returns every tile."""
    query = datasets.aerial_paths(held_out=True)[-1]
    with tempfile.TemporaryDirectory() as folder:
        path, png = Path(folder, "map.wold"), Path(folder, "map.png")
        wi.Index.build(path, [aerial_raster(stride)], tile=datasets.TILE, stride=stride).close()

        def search() -> np.ndarray:
            return wi.Index.open(path).search(query, GRID**2, max_overlap=1).distances

        def distances() -> "wi.SimilarityMap":
            return wi.Index.open(path).similarity_map(query)

        np.testing.assert_allclose(np.sort(distances().distances, None), search(), rtol=1e-5)
        works = {
            "the distances of a map of 90,000 tiles": distances,
            "that map as a layer": lambda: map_layer(distances()),
            "that map over its picture, saved as PNG": lambda: save_map(distances(), png),
        }
        peer, *times = best_seconds(search, *works.values(), rounds=3)
    for work, seconds in zip(works, times, strict=True):
        yield Comparison(work, "a search for all 90,000, undrawn", seconds, peer)


if __name__ == "__main__":
    for row in comparisons():
        print(f"{row.work}: {row.seconds:.3f} s ({row.peer}: {row.peer_seconds:.3f} s)")
