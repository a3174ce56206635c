"""JPEGs of items, sources and uploads. X-Original-Size holds the width and height shown."""

from starlette.responses import Response

from wold_index.service import requests
from wold_index.service.checking import one_image
from wold_index.service.endpoint import Call, Route
from wold_index.service.thumbnails import Shown, of_upload


def thumbnail(call: Call, given: requests.Thumbnail) -> Response:
    """An item's pixels, read from its source file."""
    return _jpeg(call, call.service.thumbnails.of_item(call.index.snapshot, given.id, given.size))


def source_picture(call: Call, given: requests.SourcePicture) -> Response:
    """A whole source. Boxes are in the pixels of X-Original-Size."""
    thumbnails = call.service.thumbnails
    return _jpeg(call, thumbnails.of_source(call.index.snapshot, given.source, given.size))


def preview(call: Call, given: requests.Sized) -> Response:
    """An upload as a search sees it, in any format. `box` is in the pixels of X-Original-Size."""
    return _jpeg(call, of_upload(one_image(call), call.index.snapshot.settings.reading, given.size))


def _jpeg(call: Call, shown: Shown) -> Response:
    headers = {"ETag": shown.tag, "X-Original-Size": ",".join(map(str, shown.original_size))}
    if shown.tag in call.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(shown.content, 200, headers, "image/jpeg")


ROUTES = [
    Route("GET", "/items/thumbnail", thumbnail, "image/jpeg", "pictures"),
    Route("GET", "/items/source", source_picture, "image/jpeg", "sources"),
    Route("POST", "/search/preview", preview, "image/jpeg", "heavy", images=True),
]
