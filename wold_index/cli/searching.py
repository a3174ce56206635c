"""The search command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wold_index.cli import options as shared
from wold_index.cli.common import (
    given,
    index_class,
    parse_json,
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

_PLAIN = (
    *("ranking", "within", "max_distance", "max_overlap", "group_by"),
    *("rotation_invariant", "expand", "colour"),
)


def search(
    path: shared.IndexPath,
    images: Annotated[
        list[Path] | None, Argument(metavar="IMAGE...", help="One or more examples of a texture.")
    ] = None,
    k: Annotated[int, Option("-k", "--k", help="How many hits.")] = 10,
    ids: Annotated[list[str] | None, Option("--id", help="Search from a stored item.")] = None,
    vector: Annotated[Path | None, Option(help="Search from the vector in a .npy file.")] = None,
    point: shared.Point = None,
    box: shared.Box = None,
    where: shared.Where = None,
    within: shared.Within = None,
    ranking: shared.Ranking = None,
    candidates: Annotated[
        str | None, Option(metavar="N|all", help="How many the filter passes on.")
    ] = None,
    rotation_invariant: shared.RotationInvariant = False,
    expand: Annotated[bool, Option("--expand", help="Rerank with the best hits.")] = False,
    scales: shared.Scales = None,
    colour: shared.Colour = None,
    max_distance: Annotated[float | None, Option(help="Leave out hits farther than this.")] = None,
    max_overlap: Annotated[
        float | None, Option(help="The share of a tile that a better one may cover. [default: 0]")
    ] = None,
    group_by: Annotated[str | None, Option(metavar="source", help="One hit a picture.")] = None,
    as_json: shared.AsJson = False,
    sheet: Annotated[Path | None, Option(help="Draw the query and its hits in this file.")] = None,
    geojson: Annotated[Path | None, Option(help="Write the hits' footprints to this file.")] = None,
) -> None:
    """Find the textures most like an image."""
    options = given(locals(), _PLAIN) | parsed_options(where, candidates, scales)
    if sum(map(bool, (images, ids, vector, point))) != 1:
        raise InvalidInputError("give one kind of query: an image, --id, --vector or --point")
    if box is not None and not images:
        raise InvalidInputError("--box crops an image, and none was given")
    index = index_class().open(path)
    from wold_index.index.outputs import check_output

    for target in filter(None, (sheet, geojson)):
        check_output(target, index.snapshot, [vector] if vector else images or ())
    ids = [index.id_at(point)] if point else ids
    if images:
        hits = index.search(images, k, box=box, **options)
    elif ids:
        hits = index.search_by_id(ids, k, **options)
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


def parsed_options(where: str | None, candidates: str | None, scales: str | None) -> dict[str, Any]:
    try:
        zooms = None if scales is None else [float(zoom) for zoom in scales.split(",")]
    except ValueError:
        raise InvalidInputError(f"--scales must be like 0.7,1,1.4, not {scales!r}") from None
    count = int(candidates) if candidates and candidates.isdecimal() else candidates
    return {"where": parse_json("--where", where), "candidates": count, "scales": zooms}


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
