"""Add, amend and delete items. Each request is one commit, or changes nothing."""

from typing import Any

from wold_index.errors import InvalidInputError, MissingFeatureError
from wold_index.images.files import has_image_suffix
from wold_index.images.picture import check_describable, strips
from wold_index.images.reading import open_image
from wold_index.images.tiles import tile_grid
from wold_index.index import editing
from wold_index.index.ingest import Report
from wold_index.index.inputs import checked_ids
from wold_index.index.settings import Settings
from wold_index.service import requests, responses
from wold_index.service.checking import check_metadata, check_where
from wold_index.service.endpoint import Call, Route
from wold_index.service.keeping import keeping
from wold_index.service.limits import Limits
from wold_index.service.uploads import Upload, naming, read_uploads


def add_images(call: Call, given: requests.Addition) -> Any:
    """Add images, or replace the sources of the same id. The files are kept with the index."""
    settings = call.index.snapshot.settings
    if settings.vectors_only:
        raise MissingFeatureError("this index holds vectors alone: add to it at /items/vectors")
    call.limits.check("batch", len(call.files), "the number of images")
    check_metadata(call.limits, given.metadata)
    uploads = read_uploads(call.files, settings.reading, call.limits)
    sources = checked_ids(given.id or list(map(_own_id, uploads)), distinct=True)
    if len(sources) != len(uploads):
        raise InvalidInputError(f"there are {len(sources)} ids for {len(uploads)} images")
    _check_readable(uploads, settings, call.limits)
    with keeping(call.index) as keeper:
        paths = keeper.store(sources, uploads)
        report = call.index.add(paths, ids=sources, metadata=given.metadata)
    return _added(sources, report)


def add_vectors(call: Call, given: requests.VectorAddition) -> Any:
    """Add raw vectors to an index of vectors, or replace those of the same id."""
    if not call.index.snapshot.settings.vectors_only:
        raise MissingFeatureError("this index holds images: add to it at /items")
    call.limits.check("ids", len(given.vectors), "the number of vectors")
    check_metadata(call.limits, given.metadata)
    return _added(given.id, call.index.add(given.vectors, ids=given.id, metadata=given.metadata))


def update_metadata(call: Call, given: requests.Amendment) -> Any:
    """Set the given columns of items or whole sources. null clears one."""
    call.limits.check("ids", len(given.id), "the number of ids")
    check_metadata(call.limits, given.metadata)
    return {"updated": call.index.update_metadata(given.id, given.metadata)}


def delete_items(call: Call, given: requests.Deletion) -> Any:
    """Delete items or whole sources, by id or by a condition."""
    call.limits.check("ids", len(given.id or ()), "the number of ids")
    check_where(call.limits, given.where)
    with keeping(call.index) as keeper:
        keeper.watch(editing.deletion(call.index.snapshot, given.id, given.where).dead)
        return {"deleted": call.index.delete(given.id, where=given.where)}


def _own_id(upload: Upload) -> str:
    """HTTP libraries call any unnamed file "upload" or "blob": one would replace the other."""
    if not has_image_suffix(upload.name):
        raise InvalidInputError("give an id for each image, or a file name such as brick.png")
    return upload.name


def _check_readable(uploads: list[Upload], settings: Settings, limits: Limits) -> None:
    """`add` would pass over a damaged file and commit the others."""
    tiles = 0
    for upload in uploads:
        with naming(upload), open_image(upload.content, settings.reading) as raster:
            check_describable("the image", raster.width, raster.height)
            down, across = (
                tile_grid(raster, settings.tile, settings.stride) if settings.tile else (1, 1)
            )
            limits.check("tiles", tiles := tiles + down * across, "the number of tiles")
            for _, strip in strips((0, 0, raster.width, raster.height)):
                raster.read_unfilled(strip)


def _added(sources: list[str], report: Report) -> dict[str, Any]:
    counts = "added", "replaced", "unchanged", "skipped"
    return {
        "sources": sources,
        **{name: getattr(report, name) for name in counts},
        "failed": list(report.failed),
    }


ROUTES = [
    Route("POST", "/items", add_images, responses.Added, "write", images=True),
    Route("POST", "/items/vectors", add_vectors, responses.Added, "write"),
    Route("PATCH", "/items", update_metadata, responses.Updated, "write"),
    Route("DELETE", "/items", delete_items, responses.Deleted, "write"),
]
