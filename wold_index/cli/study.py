"""The commands that evaluate search on a user's own data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from wold_index.cli import options as shared
from wold_index.cli.common import announce, parse_json, print_table, printable, progress_bar, say
from wold_index.errors import InvalidInputError, import_extra

app = Typer(
    help="Measure search on your own images, index or vectors.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_SOURCE = "A folder of images, an index, or a .npy or .parquet file of vectors."
_OUT = Path("wold-study")
Source = Annotated[Path, Argument(metavar="SOURCE", help=_SOURCE)]
Out = Annotated[Path, Option(metavar="FOLDER", help="Where the table, Parquet and plot go.")]
Tile = Annotated[int | None, Option(help="Cut a folder's images into tiles of this side.")]
Stride = Annotated[int | None, Option(help="The step between tiles. [default: tile]")]
Preset = Annotated[str | None, Option(help="For a folder: default, photo or paper.")]
Resolution = Annotated[float | None, Option(help="For georeferenced rasters: metres a pixel.")]
Classes = Annotated[
    str | None,
    Option(help="folder, source, or a metadata column. [default: the first that gives classes]"),
]
Queries = Annotated[
    Path | None, Option(metavar="FILE", help="Vectors to search for. [default: 200 held out]")
]


@app.command()
def retrieval(
    source: Annotated[Path | None, Argument(metavar="SOURCE", help=_SOURCE)] = None,
    out: Out = _OUT,
    classes: Classes = None,
    methods: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Rankings, or gamma- or mu-sigma- followed by rayleigh or standard.",
        ),
    ] = None,
    distances: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also score this .npy matrix of distances. May be repeated."),
    ] = None,
    queries: Annotated[int | None, Option(help="The most queries. [default: 100 to 2000]")] = None,
    across_sources: Annotated[
        bool, Option("--across-sources", help="Do not count tiles of the query's own picture.")
    ] = False,
    candidates: Annotated[str | None, Option(metavar="N|all", help="As in search.")] = None,
    rotation_invariant: Annotated[
        bool, Option("--rotation-invariant", help="As in search.")
    ] = False,
    where: shared.Where = None,
    metadata: shared.MetadataFile = None,
    metadata_key: shared.MetadataKey = None,
    tile: Tile = None,
    stride: Stride = None,
    preset: Preset = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    value_range: shared.ValueRange = None,
    resolution: Resolution = None,
    threads: shared.Threads = None,
) -> None:
    """Retrieval rate, precision and recall, overall and by class."""
    arguments = dict(locals())
    if methods:
        arguments["methods"] = _listed(methods)
    if distances:
        distinct = len({path.stem for path in distances}) == len(distances)
        arguments["distances"] = {path.stem if distinct else str(path): path for path in distances}
    if candidates is not None and candidates.isdecimal():
        arguments["candidates"] = int(candidates)
    _run("retrieval", arguments)


@app.command()
def filtering(
    source: Source,
    out: Out = _OUT,
    k: Annotated[int | None, Option("-k", "--k", help="Neighbours. [default: 20]")] = None,
    bits: Annotated[
        list[int] | None, Option(help="Bits a code. May be repeated. [default: 8 down to 4]")
    ] = None,
    queries: Queries = None,
    where: shared.Where = None,
    tile: Tile = None,
    stride: Stride = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    value_range: shared.ValueRange = None,
    resolution: Resolution = None,
    threads: shared.Threads = None,
) -> None:
    """The work of an exact search: a plain VA-file's beside ours."""
    _run("filtering", locals())


@app.command()
def tradeoff(
    source: Source,
    out: Out = _OUT,
    k: Annotated[int | None, Option("-k", "--k", help="Final hits. [default: 10]")] = None,
    candidates: Annotated[
        int | None, Option(help="Rows to ask a backend for. [default: as in search]")
    ] = None,
    backends: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="[default: all that are installed]")
    ] = None,
    least_recall: Annotated[
        float | None, Option(help="Recommend nothing that recalls less. [default: 0.99]")
    ] = None,
    queries: Queries = None,
    classes: Classes = None,
    where: shared.Where = None,
    metadata: shared.MetadataFile = None,
    metadata_key: shared.MetadataKey = None,
    tile: Tile = None,
    stride: Stride = None,
    preset: Preset = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    value_range: shared.ValueRange = None,
    resolution: Resolution = None,
    threads: shared.Threads = None,
) -> None:
    """Which backend to use, and how many candidates."""
    _run("tradeoff", locals() | {"backends": backends and _listed(backends)})


@app.command()
def fit(
    source: Source,
    out: Out = _OUT,
    windows: Annotated[int | None, Option(help="Windows to filter. [default: 200]")] = None,
    where: shared.Where = None,
    tile: Tile = None,
    stride: Stride = None,
    preset: Preset = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    value_range: shared.ValueRange = None,
    resolution: Resolution = None,
    threads: shared.Threads = None,
) -> None:
    """Whether the papers' statistical models suit the data."""
    _run("fit", locals())


def _listed(values: list[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]


def _run(name: str, arguments: Mapping[str, Any]) -> None:
    options = {key: value for key, value in arguments.items() if value not in (None, [])}
    source, out = options.pop("source", None), options.pop("out")
    options["where"] = parse_json("--where", options.get("where"))
    _check_out(out, source)
    import_extra("matplotlib", "study")  # before the long work, not after it
    announce()
    from wold_index import study as studies

    with progress_bar() as progress:
        study = getattr(studies, f"{name}_study")(source, progress=progress, **options)
    print("\n".join(map(printable, study.notes)))
    for sheet in study.sheets:
        print(f"\n{printable(sheet.title)}")
        names, *figures = zip(sheet.header, *sheet.rows, strict=True)
        aligned = ([cell.rjust(max(map(len, column))) for cell in column] for column in figures)
        header, *rows = zip(names, *aligned, strict=True)
        print_table(header, rows)
    if study.command:
        print(f"\nRecommended:\n{printable(study.command)}")
    print(end="", flush=True)
    say(f"Wrote {', '.join(path.name for path in study.save(out))} in {out}")


def _check_out(out: Path, source: Path | None) -> None:
    place = out.resolve()
    if not next(path for path in (place, *place.parents) if path.exists()).is_dir():
        raise InvalidInputError(f"--out must name a folder, and a file is in the way of {out}")
    if source is not None and place.is_relative_to(source.resolve()):
        raise InvalidInputError(
            f"{out} is inside {source}, where a plot would pass for a texture: give another --out"
        )
