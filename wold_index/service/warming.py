"""Load, or compile, every kernel that a request may need."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from wold_index.backends.registry import find_backend
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.images.display import png_bytes
from wold_index.images.reading import read_picture
from wold_index.index.facade import Index
from wold_index.index.places import uncovered
from wold_index.index.segment import LEAST_BACKEND_ROWS
from wold_index.index.settings import Settings
from wold_index.pictures.explain import spectrum_picture
from wold_index.ranking.options import RANKINGS

# One window, several, and less than one: each takes its own way through the features.
_SHAPES = (128, 128), (200, 160, 3), (64, 64), (50, 70)


def warm(index: Index, *, writable: bool) -> None:
    """Searching an empty index runs no kernel, and no search writes: a scratch index does both."""
    settings, rng = index.snapshot.settings, np.random.default_rng(0)
    images = [png_bytes(Image.fromarray(rng.integers(0, 256, s, np.uint8))) for s in _SHAPES]
    if writable or not len(index):
        with TemporaryDirectory(prefix="wold-index-", ignore_cleanup_errors=True) as folder:
            preset = "default" if settings.vectors_only else settings.recipe.preset
            with Index.build(Path(folder, "scratch"), images, tile=48, preset=preset) as scratch:
                _search_every_way(scratch, images)
    _search_every_way(index, images)
    _search_backend(settings, rng.random((LEAST_BACKEND_ROWS, GAMMA_WIDTH), np.float32))
    uncovered(np.ones((1, 5), np.int64), 0, 0.0, 1)


def _search_every_way(index: Index, images: list[bytes]) -> None:
    for item in index.scan(limit=1).column(0).to_pylist():
        list(index.search_by_id(item, where={"$id": {"ne": item}}))
        list(index.search_by_id(item, rotation_invariant=True))
    for image in images:
        list(index.search(image))
    if index.snapshot.settings.vectors_only:
        return
    for ranking in RANKINGS:
        list(index.search(images[0], ranking=ranking))
        list(index.search(images[0], ranking=ranking, rotation_invariant=True))
    list(index.search(images[0], expand=True, colour=1.0, scales=[0.7, 1.4], group_by="source"))
    spectrum_picture(read_picture(images[0]))


def _search_backend(settings: Settings, vectors: np.ndarray) -> None:
    """A small index is only scanned, but it may grow while it is served."""
    find_backend(settings.backend).build(vectors, {}, 1).search(vectors[:1], 1)
