"""Search by upload, id, vector or place, singly and in batches."""

from collections.abc import Iterable
from typing import Any

from wold_index.index.hits import Hits
from wold_index.service import requests, responses
from wold_index.service.checking import query_images, search_options
from wold_index.service.endpoint import Call, Route
from wold_index.service.uploads import naming


def search_by_image(call: Call, given: requests.ImageSearch) -> Any:
    """The items most like an image, its `box`, or several images of one texture."""
    options = search_options(call, given, examples=len(call.files))
    images = [upload.content for upload in query_images(call)]
    return _answer(call.index.search(images, box=given.box, **options))


def search_by_images(call: Call, given: requests.Search) -> Any:
    """One search for each image."""
    options, results = search_options(call, given, batch=len(call.files)), []
    for upload in query_images(call):
        with naming(upload):
            results.append(call.index.search(upload.content, **options))
    return _answers(results)


def search_by_id(call: Call, given: requests.IdSearch) -> Any:
    """The other items most like a stored one, or like several."""
    options = search_options(call, given, examples=len(given.id))
    return _answer(call.index.search_by_id(given.id, **options))


def search_by_ids(call: Call, given: requests.IdBatch) -> Any:
    """One search for each id."""
    options = search_options(call, given, batch=len(given.ids))
    return _answers(call.index.search_by_id(id_, **options) for id_ in given.ids)


def search_by_vector(call: Call, given: requests.VectorSearch) -> Any:
    """The items nearest to a raw vector, or to several of one texture."""
    options = search_options(call, given, examples=len(given.vector))
    return _answer(call.index.search_by_vector(given.vector, **options))


def search_by_vectors(call: Call, given: requests.VectorBatch) -> Any:
    """One search for each vector."""
    options = search_options(call, given, batch=len(given.vectors))
    return _answers(call.index.search_by_vector(vector, **options) for vector in given.vectors)


def search_by_point(call: Call, given: requests.PointSearch) -> Any:
    """The other items most like the one at a longitude and latitude."""
    lon, lat = given.point
    return _answer(call.index.search_by_point((lon, lat), **search_options(call, given)))


def _answer(hits: Hits) -> dict[str, Any]:
    return {"hits": [hit.to_json() for hit in hits]}


def _answers(results: Iterable[Hits]) -> dict[str, Any]:
    return {"results": list(map(_answer, results))}


ROUTES = [
    Route("POST", "/search", search_by_image, responses.Hits, "heavy", images=True),
    Route("POST", "/search/batch", search_by_images, responses.Batch, "heavy", images=True),
    Route("GET", "/search/id", search_by_id, responses.Hits, "quick"),
    Route("POST", "/search/id", search_by_id, responses.Hits, "quick"),
    Route("POST", "/search/id/batch", search_by_ids, responses.Batch, "heavy"),
    Route("POST", "/search/vector", search_by_vector, responses.Hits, "quick"),
    Route("POST", "/search/vector/batch", search_by_vectors, responses.Batch, "heavy"),
    Route("POST", "/search/point", search_by_point, responses.Hits, "quick"),
]
