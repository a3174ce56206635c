"""A query: one or several examples, each seen in one or several views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.errors import InvalidInputError
from wold_index.features.describe import describe_regions
from wold_index.features.recipe import Recipe
from wold_index.images.picture import MIN_SIDE, Picture
from wold_index.images.resampling import resample
from wold_index.models.fitted import Models
from wold_index.ranking.options import RankOptions
from wold_index.ranking.records import RECORD, derive_records
from wold_index.ranking.turning import turned_gamma, turned_mrsar

# An enlarged query is cut to its centre at this side, or at its own if that is longer.
_ENLARGED_SIDE = 1024


@dataclass(frozen=True)
class View:
    """An example at one zoom: its record, then its filter vector and MRSAR row at each turn."""

    record: np.void
    vectors: np.ndarray
    mrsar: np.ndarray | None
    scale: float | None = None


@dataclass(frozen=True)
class Query:
    """A candidate is as far from an example as from its nearest view."""

    examples: list[list[View]]


def query_from_pictures(
    pictures: Sequence[Sequence[Picture]], models: Models, recipe: Recipe, options: RankOptions
) -> Query:
    """Each example is a list of alternative pictures, such as with and without a margin."""
    examples = []
    for alternatives in pictures:
        views = []
        for picture, scale in _zoomed(alternatives, options.scales):
            rgb = None if picture.rgb is None else picture.rgb[None]
            one = describe_regions(picture.grey[None], recipe, rgb)
            views.append(_view(one, models, recipe, options, scale))
        if not views:
            height, width = alternatives[0].grey.shape
            raise InvalidInputError(
                f"each of scales shrinks the {width}×{height} query to under "
                f"{MIN_SIDE}×{MIN_SIDE} pixels"
            )
        examples.append(views)
    return Query(examples)


def query_from_descriptors(
    descriptors: Descriptors, models: Models, recipe: Recipe, options: RankOptions
) -> Query:
    """One example a row. The descriptors may hold `gamma` alone."""
    rows = (descriptors.take(slice(row, row + 1)) for row in range(len(descriptors)))
    return Query([[_view(one, models, recipe, options, None)] for one in rows])


def query_from_records(records: np.ndarray) -> Query:
    """One example a stored record, not to be turned."""
    return Query([[_unturned(records[row : row + 1], None)] for row in range(len(records))])


def _unturned(one: np.ndarray, scale: float | None) -> View:
    return View(one[0], one["vector"], one["mrsar"] if one.dtype == RECORD else None, scale)


def _view(
    one: Descriptors, models: Models, recipe: Recipe, options: RankOptions, scale: float | None
) -> View:
    view = _unturned(derive_records(one, models, recipe), scale)
    if not options.rotation_invariant:
        return view
    rows = None if view.mrsar is None else np.concatenate([view.mrsar, turned_mrsar(one)[1:]])
    return View(view.record, models.filter_vectors(turned_gamma(one.gamma[0])), rows, scale)


def _zoomed(
    pictures: Sequence[Picture], scales: Sequence[float] | None
) -> Iterator[tuple[Picture, float | None]]:
    """Each picture at each zoom that leaves enough of it."""
    for picture in pictures:
        height, width = picture.grey.shape
        for scale in scales or (None,):
            across, down = round(width * (scale or 1)), round(height * (scale or 1))
            if (across, down) == (width, height):
                yield picture, scale
            elif min(across, down) >= MIN_SIDE:
                w = min(across, max(width, _ENLARGED_SIDE))
                h = min(down, max(height, _ENLARGED_SIDE))
                box = ((across - w) // 2, (down - h) // 2, w, h)
                yield resample(picture.crop, (width, height), (across, down), box), scale
