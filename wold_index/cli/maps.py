"""The map command."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wold_index.cli import options as shared
from wold_index.cli.common import given, index_class, say
from wold_index.cli.searching import parsed_options
from wold_index.errors import InvalidInputError

_PLAIN = (
    *("box", "point", "source", "threads"),
    *("ranking", "within", "rotation_invariant", "colour"),
)


def draw_map(
    path: shared.IndexPath,
    images: Annotated[
        list[Path] | None, Argument(metavar="QUERY...", help="One or more examples of a texture.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        Option(
            "-o",
            "--out",
            metavar="FILE",
            help="A .png to look at, or a .tif of distances for a GIS. May be repeated. "
            "[default: SOURCE-map.png, and SOURCE-map.tif for a georeferenced source]",
        ),
    ] = None,
    source: Annotated[
        str | None, Option(help="The picture to map. [default: the query's own, or the only one]")
    ] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="The query is a stored tile.")
    ] = None,
    point: shared.Point = None,
    box: shared.Box = None,
    where: shared.Where = None,
    within: shared.Within = None,
    ranking: shared.Ranking = None,
    rotation_invariant: shared.RotationInvariant = False,
    scales: shared.Scales = None,
    colour: shared.Colour = None,
    limits: Annotated[
        tuple[float, float] | None,
        Option(metavar="NEAR FAR", help="The distances at the two ends of the colour bar."),
    ] = None,
    max_side: Annotated[int, Option(help="The most pixels on the longer side of a .png.")] = 1024,
    threads: shared.Threads = None,
) -> None:
    """Draw how much every tile of a picture resembles a query."""
    options = given(locals(), _PLAIN) | given(
        parsed_options(where, None, scales), ("where", "scales")
    )
    if sum(map(bool, (images, ids, point))) != 1:
        raise InvalidInputError("give one kind of query: an image, --id or --point")
    index = index_class().open(path)
    from wold_index.index.outputs import check_output
    from wold_index.pictures.maps import save_map

    similarity = index.similarity_map(images or None, id=ids or None, **options)
    stem = re.sub(r"[^\w-]", "_", Path(similarity.source).stem)
    kinds = ["png", "tif"] if similarity.georeference else ["png"]
    targets = out or [Path(f"{stem}-map.{kind}") for kind in kinds]
    for target in targets:
        check_output(target, index.snapshot, images or ())
    for target in targets:
        save_map(similarity, target, max_side, limits=limits)
        say(f"Wrote {target}")
