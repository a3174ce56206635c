"""The map command."""

import re
from pathlib import Path
from typing import Any

from click import command, option

from wold_index.cli import options as shared
from wold_index.cli.common import given, index_class, say
from wold_index.errors import InvalidInputError


@command("map")
@shared.index
@shared.query
@option(
    "-o",
    "--out",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="A .png to look at, or a .tif of distances for a GIS. May be repeated. "
    "[default: SOURCE-map.png, and SOURCE-map.tif for a georeferenced source]",
)
@option("--source", help="The picture to map. [default: the query's own, or the only one]")
@shared.where
@shared.within
@shared.matching
@option(
    "--limits",
    type=float,
    nargs=2,
    metavar="NEAR FAR",
    help="The distances at the two ends of the colour bar.",
)
@option(
    "--max-side",
    default=1024,
    show_default=True,
    help="The most pixels on the longer side of a .png.",
)
@shared.threads
def draw_map(
    path: Path,
    images: tuple[Path, ...],
    ids: tuple[str, ...],
    out: tuple[Path, ...],
    limits: tuple[float, float] | None,
    max_side: int,
    **options: Any,
) -> None:
    """Draw how much every tile of a picture resembles a query."""
    options = given(options)
    if sum(map(bool, (images, ids, options.get("point")))) != 1:
        raise InvalidInputError("give one kind of query: an image, --id or --point")
    index = index_class().open(path)
    from wold_index.index.outputs import check_output
    from wold_index.pictures.maps import save_map

    similarity = index.similarity_map(list(images) or None, id=list(ids) or None, **options)
    stem = re.sub(r"[^\w-]", "_", Path(similarity.source).stem)
    kinds = ["png", "tif"] if similarity.georeference else ["png"]
    targets = out or [Path(f"{stem}-map.{kind}") for kind in kinds]
    for target in targets:
        check_output(target, index.snapshot, images)
    for target in targets:
        save_map(similarity, target, max_side, limits=limits)
        say(f"Wrote {target}")
