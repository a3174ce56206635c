"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

IndexPath = Annotated[Path, Argument(metavar="INDEX", help="The index's folder.")]
ImagePath = Annotated[Path, Argument(metavar="IMAGE", help="A picture file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Threads = Annotated[int | None, Option(help="Threads to use. [default: all the CPUs]")]
Where = Annotated[
    str | None, Option(metavar="JSON", help="""Only items that match: '{"price": {"lt": 30}}'.""")
]
Within = Annotated[
    tuple[float, float, float, float] | None,
    Option(metavar="WEST SOUTH EAST NORTH", help="Only items centred in this box, in degrees."),
]
Box = Annotated[
    tuple[int, int, int, int] | None,
    Option(metavar="X Y WIDTH HEIGHT", help="Use only this part of the image."),
]
Point = Annotated[
    tuple[float, float] | None, Option(metavar="LON LAT", help="Search from a place.")
]
Ranking = Annotated[str | None, Option(help="fused (the default), wold, mrsar, harmonic or gabor.")]
RotationInvariant = Annotated[
    bool, Option("--rotation-invariant", help="Match the texture at any angle.")
]
Scales = Annotated[str | None, Option(metavar="0.7,1,1.4", help="Try the image at these zooms.")]
Colour = Annotated[float | None, Option(help="The weight of colour. [default: 0]")]

MetadataFile = Annotated[
    Path | None, Option(help="A CSV or Parquet table, with a column of file names or ids.")
]
MetadataKey = Annotated[str | None, Option(help="The column of the table that names the sources.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Describe the images on this Dask cluster.")
]

Backend = Annotated[
    str | None, Option(help="va (the default), faiss-flat, faiss-ivf, faiss-hnsw or a plugin.")
]
BackendOptions = Annotated[str | None, Option(metavar="JSON", help="The backend's own options.")]
Normalization = Annotated[str | None, Option(help="rayleigh (the default) or standard.")]

Band = Annotated[int | None, Option(help="The band of a multiband raster, counted from 1.")]
MaxSide = Annotated[int | None, Option(help="Shrink pictures whose longer side is above this.")]
MaxPixels = Annotated[int | None, Option(help="The most pixels to decode at once.")]
ValueRange = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="The values that are black and white, as in heights."),
]
READING = ("band", "max_side", "max_pixels", "value_range")
