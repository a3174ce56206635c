"""The real images behind the benchmarks, found through WOLD_INDEX_DATA.

The labelled sets return `(tiles, labels)`: float32 grey levels (n, h, w) and class numbers (n,).
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

CACHE = Path(__file__).parent.parent / ".cache"
TILE = 128
AERIAL_STRIDE = 21
AERIAL_QUERIES = 1000
# The name of each aerial set: its rows, and the flips and turns of a picture that it draws from.
AERIAL_SETS = {"90k": (90_744, 1), "1M": (1_000_000, 8)}


def data_folder() -> Path:
    """The folder that holds brodatz/, kth_tips/ and aerial/."""
    if not os.environ.get("WOLD_INDEX_DATA"):
        raise SystemExit("set WOLD_INDEX_DATA to the folder of real images")
    return Path(os.environ["WOLD_INDEX_DATA"])


def brodatz(side: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """The central side × side tiles of D1 to D112, picture by picture. D1 has the label 0."""
    pictures = [_pixels(data_folder() / "brodatz" / f"D{number}.png") for number in range(1, 113)]
    tiles = [_windows(_centre(picture, side * TILE), TILE) for picture in pictures]
    return np.reshape(tiles, (-1, TILE, TILE)), np.repeat(np.arange(len(pictures)), side * side)


def kth_tips() -> tuple[np.ndarray, np.ndarray]:
    """The central 128 pixels of each KTH-TIPS picture that large."""
    return _centres(sorted(data_folder().glob("kth_tips/*/*.png")), TILE, "F")


def uc_merced(colour: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The central 192 pixels of every second UC Merced picture; with `colour`, as uint8 RGB."""
    paths = sorted(data_folder().glob("aerial/ucmerced/*/*.jpg"))[::2]
    return _centres(paths, 192, "RGB" if colour else "F")


def aerial_paths(held_out: bool = False) -> list[Path]:
    """The aerial pictures to index, or every tenth one, which is held out for queries."""
    paths = sorted(p for p in data_folder().glob("aerial/**/*") if p.suffix in (".png", ".jpg"))
    return [path for number, path in enumerate(paths) if (number % 10 == 0) == held_out]


def aerial_tiles(name: str) -> Iterator[np.ndarray]:
    """The tiles of Aerial-90k or Aerial-1M, in batches of at most 64."""
    return _draw(aerial_paths(), *AERIAL_SETS[name])


def aerial_query_tiles() -> Iterator[np.ndarray]:
    """The 1,000 query tiles, in batches of at most 64."""
    return _draw(aerial_paths(held_out=True), AERIAL_QUERIES, views=1)


def aerial_vectors(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Raw γ of the tiles of "90k" or "1M", and of the queries. Kept in .cache/ once computed."""
    return _gamma(name, aerial_tiles(name)), _gamma("queries", aerial_query_tiles())


def _gamma(name: str, batches: Iterable[np.ndarray]) -> np.ndarray:
    from wold_index.features import gabor

    path = CACHE / f"aerial-{name}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npy")
        np.save(partial, np.concatenate([gabor.measure(tiles)["gamma"] for tiles in batches]))
        partial.replace(path)
    return np.load(path)


def _draw(paths: list[Path], count: int, views: int) -> Iterator[np.ndarray]:
    """`count` tiles, drawn with seed 0 from all the pictures' tiles in `views` flips and turns."""
    ends = np.cumsum([views * _tile_count(path) for path in paths])
    drawn = np.zeros(ends[-1], bool)
    drawn[np.random.default_rng(0).choice(len(drawn), count, replace=False)] = True
    for path, wanted in zip(paths, np.split(drawn, ends[:-1]), strict=True):
        picture = _pixels(path)
        for view, chosen in enumerate(np.split(wanted, views)):
            turned = np.ascontiguousarray(np.rot90(picture.T if view >= 4 else picture, view))
            windows = _windows(turned, AERIAL_STRIDE)
            ys, xs = np.nonzero(chosen.reshape(windows.shape[:2]))
            for start in range(0, len(ys), 64):
                yield windows[ys[start : start + 64], xs[start : start + 64]]


def _tile_count(path: Path) -> int:
    with Image.open(path) as image:
        across, down = ((side - TILE) // AERIAL_STRIDE + 1 for side in image.size)
    return across * down


def _pixels(path: Path, mode: str = "F") -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert(mode))  # "F" is BT.601 luma, unrounded


def _windows(picture: np.ndarray, stride: int) -> np.ndarray:
    return sliding_window_view(picture, (TILE, TILE))[::stride, ::stride]


def _centre(picture: np.ndarray, side: int) -> np.ndarray:
    top, left = ((length - side) // 2 for length in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def _centres(paths: list[Path], side: int, mode: str) -> tuple[np.ndarray, np.ndarray]:
    """The centres of the pictures that are large enough, labelled by folder."""
    pictures = {path: _pixels(path, mode) for path in paths}
    large = [path for path in paths if min(pictures[path].shape[:2]) >= side]
    labels = np.unique([path.parent.name for path in large], return_inverse=True)[1]
    return np.stack([_centre(pictures[path], side) for path in large]), labels
