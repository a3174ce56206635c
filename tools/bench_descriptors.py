"""Time the descriptors of a tile beside explicit Gabor filtering, on one thread."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.fft

from tools import datasets
from tools.report import print_rows
from tools.timing import Comparison, best_seconds
from wold_index.features import gabor, harmonics
from wold_index.features.describe import describe_regions
from wold_index.features.recipe import Recipe

PEER = "the bank by 30 inverse FFTs"
TILES = 64


def explicit_bank(side: int) -> Callable[[np.ndarray], np.ndarray]:
    """γ by filtering, as fast as scipy.fft goes: float32, all 30 filters a call, in place."""
    filters = gabor.bank(side, side).astype(np.complex64)
    products = np.empty_like(filters)

    def gamma(tiles: np.ndarray) -> np.ndarray:
        energies = np.empty((len(tiles), gabor.FILTERS), np.float32)
        for energy, tile in zip(energies, tiles, strict=True):
            np.multiply(scipy.fft.fft2(tile), filters, out=products)
            outputs = scipy.fft.ifft2(products, overwrite_x=True)
            parts = outputs.view(np.float32).reshape(gabor.FILTERS, -1)
            np.vecdot(parts, parts, out=energy)
        return np.sqrt(energies / (2 * side * side))

    return gamma


def comparisons() -> Iterator[Comparison]:
    """Seconds a tile, on 128×128 tiles from all over Brodatz-1008."""
    everything = datasets.brodatz()[0]
    tiles = np.ascontiguousarray(everything[:: len(everything) // TILES][:TILES], np.float32)
    peer, recipe = explicit_bank(tiles.shape[1]), Recipe.for_preset("default")
    ours = gabor.measure(tiles)["gamma"][:, : gabor.FILTERS]
    np.testing.assert_allclose(ours, peer(tiles), rtol=1e-4)

    works = [
        ("γ of a tile", lambda: gabor.measure(tiles), 45, 70),
        ("γ, one tile a call", lambda: [gabor.measure(t[None]) for t in tiles], None, None),
        ("energy ratio, peaks and streaks of a tile", lambda: harmonics.measure(tiles), None, None),
        ("the whole default descriptor of a tile", lambda: describe_regions(tiles, recipe), 6, 12),
        (
            "the whole default descriptor, one tile a call",
            lambda: [describe_regions(t[None], recipe) for t in tiles],
            None,
            None,
        ),
    ]
    bank, *times = best_seconds(lambda: peer(tiles), *(work[1] for work in works), rounds=9)
    for (name, _, floor, aim), seconds in zip(works, times, strict=True):
        yield Comparison(name, PEER, seconds / TILES, bank / TILES, floor, aim)


if __name__ == "__main__":
    print_rows(comparisons())
