"""The arguments and options that several commands take."""

import json
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from click import Context, Parameter, argument, option

from wold_index.errors import InvalidInputError

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    """Several options as one, listed in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def _json(_: Context, parameter: Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        name = parameter.opts[0]
        raise InvalidInputError(f"{name} must be JSON, in single quotes: {error}") from error


def _zooms(_: Context, __: Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(zoom) for zoom in text.split(",")]
    except ValueError:
        raise InvalidInputError(f"--scales must be like 0.7,1,1.4, not {text!r}") from None


index = argument("path", metavar="INDEX", type=Path, help="The index's folder.")
image = argument("image", type=Path, help="A picture file.")
as_json = option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
threads = option("--threads", type=int, help="Threads to use. [default: all the CPUs]")
where = option(
    "--where",
    callback=_json,
    metavar="JSON",
    help="""Only items that match: '{"price": {"lt": 30}}'.""",
)
within = option(
    "--within",
    type=float,
    nargs=4,
    metavar="WEST SOUTH EAST NORTH",
    help="Only items centred in this box, in degrees.",
)
box = option(
    "--box", type=int, nargs=4, metavar="X Y WIDTH HEIGHT", help="Use only this part of the image."
)
query = together(
    argument("images", metavar="[IMAGE]...", type=Path, nargs=-1, help="Examples of one texture."),
    option("--id", "ids", multiple=True, help="Search from a stored item. May be repeated."),
    option("--point", type=float, nargs=2, metavar="LON LAT", help="Search from a place."),
    box,
)
matching = together(
    option("--ranking", help="fused (the default), wold, mrsar, harmonic or gabor."),
    option("--rotation-invariant", is_flag=True, help="Match the texture at any angle."),
    option("--scales", callback=_zooms, metavar="0.7,1,1.4", help="Try the image at these zooms."),
    option("--colour", type=float, help="The weight of colour. [default: 0]"),
)
candidates = option(
    "--candidates",
    type=lambda text: int(text) if text.isdecimal() else text,
    metavar="N|all",
    help="How many the filter passes on.",
)

metadata_key = option("--metadata-key", help="The column of the table that names the sources.")
metadata = together(
    option(
        "--metadata", type=Path, help="A CSV or Parquet table, with a column of file names or ids."
    ),
    metadata_key,
)
backend = together(
    option("--backend", help="va (the default), faiss-flat, faiss-ivf, faiss-hnsw or a plugin."),
    option("--backend-options", callback=_json, metavar="JSON", help="The backend's own options."),
    option("--normalization", help="rayleigh (the default) or standard."),
)

stride = option("--stride", type=int, help="The step between tiles. [default: tile]")
resolution = option(
    "--resolution", type=float, help="Resample georeferenced rasters to these metres a pixel."
)
reading = together(
    option("--band", type=int, help="The band of a multiband raster, counted from 1."),
    option("--max-side", type=int, help="Shrink pictures whose longer side is above this."),
    option(
        "--value-range",
        type=float,
        nargs=2,
        metavar="LOW HIGH",
        help="The values that are black and white, as in heights.",
    ),
)
max_pixels = option("--max-pixels", type=int, help="The most pixels to decode at once.")
