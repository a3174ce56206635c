"""Make a query from images, stored items, vectors or a point on the map."""

from dataclasses import replace
from typing import Any

import numpy as np

from wold_index.checks import real_number
from wold_index.descriptors import Descriptors
from wold_index.errors import InvalidInputError, LimitError, MissingFeatureError
from wold_index.images.geo import same_scale
from wold_index.images.margins import trim_margin
from wold_index.images.options import ReadOptions
from wold_index.images.picture import Picture
from wold_index.images.reading import open_image
from wold_index.index.hits import Hits
from wold_index.index.inputs import checked_ids
from wold_index.index.measuring import alike_runs, describe_alike
from wold_index.index.options import Request
from wold_index.index.pixels import read_box
from wold_index.index.search import search
from wold_index.index.snapshot import Snapshot
from wold_index.index.vectors import raw_gamma
from wold_index.index.where import centres, require_places
from wold_index.ranking.query import (
    Query,
    query_from_descriptors,
    query_from_pictures,
    query_from_records,
)
from wold_index.ranking.records import derive_records

MAX_EXAMPLES = 256
# The tiles nearest to a point that are checked for holding it.
_NEAR_TILES = 16


def by_image(snapshot: Snapshot, image: Any, box: Any, request: Request) -> Hits:
    pictures = read_examples(snapshot, image, box)
    if not len(snapshot):
        return Hits(snapshot)
    return search(snapshot, picture_query(snapshot, pictures, request), request, [])


def by_each_image(snapshot: Snapshot, images: list[Any], request: Request) -> list[Hits]:
    """What `by_image` gives for each. Plain queries of one size are described together."""
    options, recipe = request.ranking, snapshot.settings.recipe
    grouped = any(isinstance(image, list | tuple) for image in images)
    if grouped or options.scales or options.rotation_invariant or not len(snapshot):
        return [by_image(snapshot, image, None, request) for image in images]
    found = []
    for run in alike_runs(read_query(snapshot, image) for image in images):
        plain = [picture for picture in run if trim_margin(picture) is picture]
        queries = {}
        if plain:
            records = derive_records(describe_alike(plain, recipe), snapshot.models, recipe)
            queries = {p: query_from_records(records[n : n + 1]) for n, p in enumerate(plain)}
        for picture in run:
            query = queries.get(picture) or picture_query(snapshot, [picture], request)
            found.append(search(snapshot, query, request, []))
    return found


def read_examples(snapshot: Snapshot, image: Any, box: Any) -> list[Picture]:
    images = _counted(image if isinstance(image, list | tuple) else [image])
    if box is not None and len(images) > 1:
        raise InvalidInputError("box crops one image: crop several examples beforehand")
    return [read_query(snapshot, each, box) for each in images]


def picture_query(snapshot: Snapshot, pictures: list[Picture], request: Request) -> Query:
    # A stored image is described with its margin, so the query is tried with and without.
    views = [[p] if (inner := trim_margin(p)) is p else [inner, p] for p in pictures]
    return query_from_pictures(views, snapshot.models, snapshot.settings.recipe, request.ranking)


def read_query(snapshot: Snapshot, image: Any, box: Any = None) -> Picture:
    """An image read as the items were. One at another ground resolution is resampled to theirs."""
    reading, resampling = snapshot.settings.reading, query_reading(snapshot)
    if resampling != reading:
        with open_image(image, reading) as raster:
            place = raster.georeference
        if place and not same_scale(place.pixel_size, snapshot.manifest.ground_resolution):
            reading = resampling
    return read_box(image, reading, box)


def query_reading(snapshot: Snapshot) -> ReadOptions:
    """How a query is read if it must be brought to the items' ground resolution."""
    reading, metres = snapshot.settings.reading, snapshot.manifest.ground_resolution
    if metres is None or reading.max_side is not None or reading.resolution is not None:
        return reading
    return replace(reading, resolution=(metres[0] * metres[1]) ** 0.5)


def by_id(snapshot: Snapshot, ids: Any, request: Request) -> Hits:
    rows = example_rows(snapshot, ids)
    query = stored_query(snapshot, rows, request)
    return search(snapshot, query, request, list(dict.fromkeys(rows.tolist())))


def example_rows(snapshot: Snapshot, ids: Any) -> np.ndarray:
    return snapshot.rows_of(_counted(checked_ids(ids)))


def stored_query(snapshot: Snapshot, rows: np.ndarray, request: Request) -> Query:
    _refuse_scales(request, "a stored item")
    if not request.ranking.rotation_invariant:
        return query_from_records(snapshot.records(rows))
    parts = snapshot.descriptors(rows), snapshot.models, snapshot.settings.recipe
    return query_from_descriptors(*parts, request.ranking)


def by_vector(snapshot: Snapshot, vector: Any, request: Request) -> Hits:
    gamma = _counted(raw_gamma(vector, "the query vector"))
    _refuse_scales(request, "a vector")
    if request.ranking.ranking != "gabor":
        raise MissingFeatureError(
            f"a vector lacks the features of ranking {request.ranking.ranking!r}: "
            "use ranking='gabor', or search by image or by id"
        )
    if not len(snapshot):
        return Hits(snapshot)
    parts = Descriptors({"gamma": gamma}), snapshot.models, snapshot.settings.recipe
    return search(snapshot, query_from_descriptors(*parts, request.ranking), request, [])


def id_at(snapshot: Snapshot, point: Any) -> str:
    """Of the items that hold a point, the one whose centre is nearest."""
    try:
        lon, lat = point
    except (TypeError, ValueError):
        raise InvalidInputError(
            f"a point must be (longitude, latitude), not {point!r:.60}"
        ) from None
    lon, lat = real_number("longitude", lon, -180, 180), real_number("latitude", lat, -90, 90)
    require_places(snapshot, "a search by point")
    near: list[tuple[float, int]] = []
    for segment in snapshot.segments:
        lons, lats = centres(segment.view.items)
        away = np.hypot(((lons - lon + 180) % 360 - 180) * np.cos(np.radians(lat)), lats - lat)
        if segment.live is not None:
            away[~segment.live] = np.nan
        # A large scene may hold a point that many small ones are nearer to.
        reach = 1 if snapshot.settings.tile else np.hypot(*segment.view.boxes[2:])
        rows = np.argpartition(away / reach, min(_NEAR_TILES, len(away) - 1))[:_NEAR_TILES]
        near += [(away[row], segment.start + row) for row in rows if away[row] >= 0]
    rows = np.array([row for _, row in sorted(near)], np.int64)
    for hit in Hits(snapshot, rows, np.zeros(len(rows))):
        if hit.georeference is not None and hit.box is not None:
            (x, y), (left, top, width, height) = hit.georeference.pixel_of(lon, lat), hit.box
            if 0 <= x - left <= width and 0 <= y - top <= height:
                return hit.id
    raise InvalidInputError(f"no item of this index lies at longitude {lon}, latitude {lat}")


def _counted(examples: Any) -> Any:
    if not len(examples):
        raise InvalidInputError("a query needs at least one example")
    if len(examples) > MAX_EXAMPLES:
        raise LimitError(f"a query may have at most {MAX_EXAMPLES} examples, not {len(examples)}")
    return examples


def _refuse_scales(request: Request, what: str) -> None:
    if request.ranking.scales is not None:
        raise InvalidInputError(f"scales zooms an image, and {what} has no pixels to zoom")
