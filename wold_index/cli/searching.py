"""The search command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import command, option

from wold_index.cli import options as shared
from wold_index.cli.common import (
    given,
    index_class,
    print_json,
    print_table,
    save_picture,
    say,
)
from wold_index.errors import InvalidInputError, SourceNotFoundError

if TYPE_CHECKING:
    from PIL.Image import Image

    from wold_index.index.facade import Index
    from wold_index.index.hits import Hits


@command
@shared.index
@option("-k", "--k", default=10, show_default=True, help="How many hits.")
@shared.query
@option("--vector", type=Path, help="Search from the vector in a .npy file.")
@shared.where
@shared.within
@shared.matching
@shared.candidates
@option("--expand", is_flag=True, help="Rerank with the best hits.")
@option("--max-distance", type=float, help="Leave out hits farther than this.")
@option(
    "--max-overlap",
    type=float,
    help="The share of a tile that a better one may cover. [default: 0]",
)
@option("--group-by", metavar="source", help="One hit a picture.")
@shared.as_json
@option("--sheet", type=Path, help="Draw the query and its hits in this file.")
@option("--geojson", type=Path, help="Write the hits' footprints to this file.")
def search(
    path: Path,
    k: int,
    images: tuple[Path, ...],
    ids: tuple[str, ...],
    point: tuple[float, float] | None,
    box: tuple[int, int, int, int] | None,
    vector: Path | None,
    as_json: bool,
    sheet: Path | None,
    geojson: Path | None,
    **options: Any,
) -> None:
    """Find the textures most like an image."""
    options = given(options)
    if sum(map(bool, (images, ids, vector, point))) != 1:
        raise InvalidInputError("give one kind of query: an image, --id, --vector or --point")
    if box is not None and not images:
        raise InvalidInputError("--box crops an image, and none was given")
    index = index_class().open(path)
    from wold_index.index.outputs import check_output

    for target in filter(None, (sheet, geojson)):
        check_output(target, index.snapshot, [vector] if vector else images)
    ids = (index.id_at(point),) if point else ids
    if images:
        hits = index.search(list(images), k, box=box, **options)
    elif ids:
        hits = index.search_by_id(list(ids), k, **options)
    else:
        from wold_index.index.vectors import read_vectors

        hits = index.search_by_vector(read_vectors(vector)[0], k, **options)
    if geojson is not None:
        geojson.write_text(json.dumps(hits.to_geojson(), allow_nan=False))
        say(f"Wrote {geojson}")
    if sheet is not None:
        save_picture(hits.sheet(_query_picture(index, images, box, ids)), sheet)
    if as_json:
        for hit in hits:
            print_json(hit.to_json())
    else:
        print_hits(hits)


def print_hits(hits: "Hits") -> None:
    if not hits:
        say("No item matches.")
        return
    extras = [name for name in ("angle", "scale") if getattr(hits[0], name) is not None]
    columns = list(dict.fromkeys(name for hit in hits for name in hit.metadata))
    print_table(
        ["rank", "distance", "id", *extras, *columns],
        [
            [rank, hit.distance, hit.id]
            + [round(hit.angle or 0) if name == "angle" else hit.scale for name in extras]
            + [hit.metadata.get(name) for name in columns]
            for rank, hit in enumerate(hits, 1)
        ],
    )


def _query_picture(index: "Index", images: Any, box: Any, ids: Any) -> "Image | None":
    from wold_index.images.display import to_pil
    from wold_index.images.sheet import SIDE
    from wold_index.index.queries import read_query

    if images:
        return to_pil(read_query(index.snapshot, images[0], box), 2 * SIDE)
    try:
        return index.image(ids[0], max_side=2 * SIDE) if ids else None
    except SourceNotFoundError:
        return None
