"""Descriptors and regions of images, without an index."""

from collections.abc import Iterable, Iterator, Sized
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.errors import InvalidInputError
from wold_index.features import gabor
from wold_index.features.describe import describe_regions
from wold_index.features.recipe import Recipe
from wold_index.images.options import ReadOptions
from wold_index.images.picture import Picture
from wold_index.images.reading import grey_stack, read_picture
from wold_index.images.tiles import BATCH_PIXELS
from wold_index.index.inputs import check_option_names, each_image
from wold_index.parallel import map_threads

if TYPE_CHECKING:
    from wold_index.features.decomposition import Decomposition
    from wold_index.regions.segmentation import Segmentation

_IMAGES_A_JOB = 16


def gabor_gamma(
    tiles: Any, *, value_range: tuple[float, float] | None = None, threads: int | None = None
) -> np.ndarray:
    """f_γ of an (n, h, w) array of tiles, as (n, 32) float32: 30 γ, the mean and the deviation."""
    if not isinstance(tiles, np.ndarray) or tiles.ndim != 3 or not len(tiles):
        grey = grey_stack(tiles, value_range)
        return gabor.measure(grey)["gamma"] if len(grey) else np.empty((0, 32), np.float32)
    parts = map_threads(
        lambda part: gabor.measure(grey_stack(part, value_range))["gamma"], _parts(tiles), threads
    )
    return np.concatenate(list(parts))


def describe(
    images: Any, *, preset: str = "default", threads: int | None = None, **reading: Any
) -> Descriptors:
    """Every feature of each whole image. `reading` takes band, max_side and value_range."""
    recipe, options = Recipe.for_preset(preset), _read_options("describe", reading)
    images = each_image(images)
    if isinstance(images, np.ndarray) and images.ndim == 3 and options.max_side is None:
        parts = map_threads(
            lambda part: describe_regions(grey_stack(part, options.value_range), recipe),
            _parts(images),
            threads,
        )
    else:
        parts = map_threads(
            lambda job: _describe_all(job, recipe, options), in_jobs(images), threads
        )
    if not (described := list(parts)):
        raise InvalidInputError("there are no images to describe")
    return Descriptors.concatenate(described)


def segment(image: Any, **reading: Any) -> "Segmentation":
    """An image's textured regions: `.labels`, (h, w) with 0 where it is smooth, and `.regions`."""
    from wold_index.regions.segmentation import segment_grey

    picture = read_picture(image, _read_options("segment", reading))
    return segment_grey(picture.grey, picture.valid)


def decompose(image: Any, *, threads: int | None = None, **reading: Any) -> "Decomposition":
    """The harmonic, evanescent and indeterministic parts that add up to an image's grey levels."""
    from wold_index.features import decomposition

    return decomposition.decompose(
        read_picture(image, _read_options("decompose", reading)).grey, threads=threads
    )


def _read_options(what: str, given: dict[str, Any]) -> ReadOptions:
    check_option_names(what, given, ReadOptions.__annotations__)
    return ReadOptions(**given)


def _parts(stack: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, BATCH_PIXELS // max(1, stack.shape[1] * stack.shape[2]))
    return (stack[start : start + step] for start in range(0, len(stack), step))


def in_jobs(images: Iterable[Any]) -> Iterator[list[Any]]:
    """A few images at a time: enough to describe together, and few enough to share out."""
    remaining = iter(images)
    size = min(_IMAGES_A_JOB, 1 + len(images) // 16) if isinstance(images, Sized) else _IMAGES_A_JOB
    while job := list(islice(remaining, size)):
        yield job


def alike_runs(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    """Neighbours that can be described in one batch. Large pictures come one by one."""

    def kind(picture: Picture) -> Any:
        small = picture.grey.size * _IMAGES_A_JOB <= BATCH_PIXELS
        return (picture.grey.shape, picture.rgb is None) if small else object()

    return (list(run) for _, run in groupby(pictures, kind))


def describe_alike(pictures: list[Picture], recipe: Recipe) -> Descriptors:
    colours = [picture.rgb for picture in pictures if picture.rgb is not None]
    grey = np.stack([picture.grey for picture in pictures])
    return describe_regions(grey, recipe, np.stack(colours) if colours else None)


def _describe_all(images: list[Any], recipe: Recipe, options: ReadOptions) -> Descriptors:
    runs = alike_runs(read_picture(image, options) for image in images)
    return Descriptors.concatenate([describe_alike(run, recipe) for run in runs])
