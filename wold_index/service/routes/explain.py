"""Why a hit matches its query, and where else in a picture the query does."""

import base64
from contextlib import suppress
from typing import Any

import numpy as np
from PIL.Image import Image
from starlette.responses import Response

from wold_index.errors import InvalidInputError, MissingFeatureError, SourceNotFoundError
from wold_index.images.display import png_bytes
from wold_index.images.margins import trim_margin
from wold_index.images.picture import Picture
from wold_index.index.pixels import item_picture
from wold_index.index.queries import read_query
from wold_index.index.snapshot import Snapshot
from wold_index.pictures.explain import spectrum_picture
from wold_index.pictures.maps import COLOURS, map_layer
from wold_index.ranking.options import RankOptions
from wold_index.ranking.query import query_from_pictures
from wold_index.service import requests, responses
from wold_index.service.checking import check_scales, check_where, one_query
from wold_index.service.endpoint import Call, Route
from wold_index.service.thumbnails import jpeg_bytes

_SPECTRUM_SIDE = 384


def why_this_match(call: Call, given: requests.Why) -> Any:
    """Both spectra with their peaks. On the hit's, crosses are the query's, turned and zoomed."""
    snapshot, image = call.index.snapshot, one_query(call, given)
    if snapshot.settings.vectors_only:
        raise MissingFeatureError("an index of vectors holds no spectra or peaks")
    hit_picture, hit = _stored(snapshot, given.hit)
    if given.id is not None:
        picture, query = _stored(snapshot, given.id)
    else:
        picture = trim_margin(read_query(snapshot, image, given.box))
        parts = snapshot.models, snapshot.settings.recipe, RankOptions()
        query = query_from_pictures([[picture]], *parts).examples[0][0].record
    crosses = _as_matched(query["peaks"], given.angle, given.scale)
    return {"query": _side(picture, query, None), "hit": _side(hit_picture, hit, crosses)}


def similarity_map(call: Call, given: requests.Map) -> Response:
    """A layer to stretch over a source: how much each tile resembles the query.

    X-Distances holds the near and far ends of the colours, and X-Colours those from near to far.
    """
    check_scales(call.limits, given.scales)
    check_where(call.limits, given.where)
    image, options = one_query(call, given), given.model_dump(exclude={"size"})
    similarity = call.index.similarity_map(image, threads=1, **options)
    headers = {
        "X-Distances": ",".join(map(str, similarity.limits)),
        "X-Colours": ",".join(reversed(COLOURS)),
    }
    return Response(png_bytes(map_layer(similarity, given.size)), 200, headers, "image/png")


def _stored(snapshot: Snapshot, id_: str) -> tuple[Picture | None, np.void]:
    """An item's record and, if its file can still be read, its pixels."""
    record = snapshot.records(snapshot.rows_of([id_]))[0]
    with suppress(SourceNotFoundError, InvalidInputError):
        return item_picture(snapshot, id_), record
    return None, record


def _as_matched(peaks: np.ndarray, angle: float, scale: float) -> np.ndarray:
    """The peaks of a picture turned counter-clockwise, where y points down, and zoomed."""
    places = (peaks["fx"] + 1j * peaks["fy"]) * np.exp(-1j * np.radians(angle)) / scale
    moved = peaks.copy()
    moved["fx"], moved["fy"] = places.real, places.imag
    return moved


def _side(picture: Picture | None, record: np.void, crosses: np.ndarray | None) -> dict[str, Any]:
    peaks = record["peaks"]
    spectrum = spectrum_picture(picture, peaks=peaks, other_peaks=crosses, size=_SPECTRUM_SIDE)
    return {
        "spectrum": _data_url(spectrum),
        "peaks": peaks[peaks["magnitude"] > 0].tolist(),
        "harmonicity": float(record["harmonicity"]),
    }


def _data_url(image: Image) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(image)).decode()


ROUTES = [
    Route("POST", "/search/why", why_this_match, responses.Why, "heavy", images=True),
    Route("POST", "/search/map", similarity_map, "image/png", "heavy", images=True),
]
