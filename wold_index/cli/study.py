"""The commands that evaluate search on a user's own data."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from click import argument, command, option

from wold_index.cli import options as shared
from wold_index.cli.common import announce, given, print_table, printable, progress_bar, say
from wold_index.errors import InvalidInputError, import_extra

_SOURCE = "A folder of images, an index, or a .npy or .parquet file of vectors."
_source = argument("source", type=Path, help=_SOURCE)
_classes = shared.together(
    option(
        "--classes",
        help="folder, source, or a metadata column. [default: the first that gives classes]",
    ),
    shared.metadata,
)
_queries = option(
    "--queries", type=Path, metavar="FILE", help="Vectors to search for. [default: 200 held out]"
)
_preset = option("--preset", help="For a folder: default, photo or paper.")
_every_study = shared.together(
    shared.where,
    option("--tile", type=int, help="Cut a folder's images into tiles of this side."),
    shared.stride,
    shared.reading,
    shared.resolution,
    shared.threads,
    option(
        "--out",
        type=Path,
        default="wold-study",
        show_default=True,
        metavar="FOLDER",
        help="Where the table, Parquet and plot go.",
    ),
)


@command
@argument("source", type=Path, required=False, help=_SOURCE)
@_classes
@option(
    "--methods",
    multiple=True,
    metavar="NAME,...",
    help="Rankings, or gamma- or mu-sigma- followed by rayleigh or standard.",
)
@option(
    "--distances",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Also score this .npy matrix of distances. May be repeated.",
)
@option("--queries", type=int, help="The most queries. [default: 100 to 2000]")
@option("--across-sources", is_flag=True, help="Do not count tiles of the query's own picture.")
@shared.candidates
@option("--rotation-invariant", is_flag=True, help="As in search.")
@_preset
@_every_study
def retrieval(methods: tuple[str, ...], distances: tuple[Path, ...], **options: Any) -> None:
    """Retrieval rate, precision and recall, overall and by class."""
    distinct = len({path.stem for path in distances}) == len(distances)
    named = {path.stem if distinct else str(path): path for path in distances}
    _run("retrieval", methods=_listed(methods), distances=named or None, **options)


@command
@_source
@option("-k", "--k", type=int, help="Neighbours. [default: 20]")
@option(
    "--bits", type=int, multiple=True, help="Bits a code. May be repeated. [default: 8 down to 4]"
)
@_queries
@_every_study
def filtering(**options: Any) -> None:
    """The work of an exact search: a plain VA-file's beside ours."""
    _run("filtering", **options)


@command
@_source
@option("-k", "--k", type=int, help="Final hits. [default: 10]")
@option("--candidates", type=int, help="Rows to ask a backend for. [default: as in search]")
@option("--backends", multiple=True, metavar="NAME,...", help="[default: all that are installed]")
@option("--least-recall", type=float, help="Recommend nothing that recalls less. [default: 0.99]")
@_queries
@_classes
@_preset
@_every_study
def tradeoff(backends: tuple[str, ...], **options: Any) -> None:
    """Which backend to use, and how many candidates."""
    _run("tradeoff", backends=_listed(backends), **options)


@command
@_source
@option("--windows", type=int, help="Windows to filter. [default: 200]")
@_preset
@_every_study
def fit(**options: Any) -> None:
    """Whether the papers' statistical models suit the data."""
    _run("fit", **options)


def _listed(values: Iterable[str]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",")] or None


def _run(name: str, out: Path, source: Path | None, **options: Any) -> None:
    _check_out(out, source)
    import_extra("matplotlib", "study")  # before the long work, not after it
    announce()
    from wold_index import study as studies

    with progress_bar() as progress:
        study = getattr(studies, f"{name}_study")(source, progress=progress, **given(options))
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
