"""The commands that put images or vectors into an index."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from wold_index.cli import options as shared
from wold_index.cli.common import given, index_class, parse_json, print_json, progress_bar
from wold_index.errors import InvalidInputError

if TYPE_CHECKING:
    from wold_index.index.facade import Index
    from wold_index.index.ingest import Report

_HELP = "Folders and images, or one .npy or .parquet file of vectors."
Paths = Annotated[list[Path], Argument(metavar="PATH...", help=_HELP)]
_ADDING = ("metadata", "metadata_key", "threads", "scheduler")
_FILTER = ("backend", "normalization", "overwrite")
_CUTTING = ("tile", "stride", "regions", "preset", "resolution", *shared.READING)
_SOME_FAILED = 3


def build(
    path: shared.IndexPath,
    paths: Paths,
    tile: Annotated[int | None, Option(help="Index square tiles of this side.")] = None,
    stride: Annotated[int | None, Option(help="The step between tiles. [default: tile]")] = None,
    regions: Annotated[bool | None, Option("--regions", help="Index textured regions.")] = None,
    preset: Annotated[str | None, Option(help="default, photo or paper.")] = None,
    metadata: shared.MetadataFile = None,
    metadata_key: shared.MetadataKey = None,
    backend: shared.Backend = None,
    backend_options: shared.BackendOptions = None,
    normalization: shared.Normalization = None,
    band: shared.Band = None,
    max_side: shared.MaxSide = None,
    max_pixels: shared.MaxPixels = None,
    value_range: shared.ValueRange = None,
    resolution: Annotated[
        float | None, Option(help="Resample georeferenced rasters to these metres a pixel.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing index.")] = False,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.AsJson = False,
) -> None:
    """Make an index. If it is stopped, running it again resumes."""
    options = given(locals(), (*_ADDING, *_FILTER, *_CUTTING))
    options["backend_options"] = parse_json("--backend-options", backend_options)
    if _are_vectors(paths):
        _refuse_for_vectors(options, (*_CUTTING, "scheduler"))
        index = index_class().from_vectors(path, paths[0], **options)
    else:
        with progress_bar() as progress:
            index = index_class().build(path, paths, progress=progress, **options)
    assert index.report is not None
    _tell(index, index.report, as_json)


def add(
    path: shared.IndexPath,
    paths: Paths,
    prune: Annotated[
        bool | None, Option("--prune", help="Drop files that have vanished from these folders.")
    ] = None,
    metadata: shared.MetadataFile = None,
    metadata_key: shared.MetadataKey = None,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.AsJson = False,
) -> None:
    """Add new and changed files to an index."""
    options = given(locals(), (*_ADDING, "prune"))
    index = index_class().open(path)
    if _are_vectors(paths) != index.snapshot.settings.vectors_only:
        takes = "images" if _are_vectors(paths) else "one .npy or .parquet file of vectors"
        raise InvalidInputError(f"this index takes {takes}")
    if _are_vectors(paths):
        _refuse_for_vectors(options, ("prune", "scheduler"))
        report = index.add(paths[0], **options)
    else:
        with progress_bar() as progress:
            report = index.add(paths, progress=progress, **options)
    _tell(index, report, as_json)


def _are_vectors(paths: list[Path]) -> bool:
    return len(paths) == 1 and paths[0].suffix.lower() in (".npy", ".parquet")


def _refuse_for_vectors(options: dict[str, object], names: tuple[str, ...]) -> None:
    for name in given(options, names):
        raise InvalidInputError(f"--{name.replace('_', '-')} is for images, not for vectors")


def _tell(index: "Index", report: "Report", as_json: bool) -> None:
    if as_json:
        print_json({"items": len(index), **asdict(report)})
    else:
        counts = {
            "items replaced": report.replaced,
            "tiles skipped as nodata or smooth": report.skipped,
            "files unchanged": report.unchanged,
            "vanished files pruned": report.pruned,
            "files that are not images": len(report.ignored),
            "files that failed": len(report.failed),
        }
        print(f"Items added: {report.added:,}. The index holds {len(index):,}.")
        for what, count in counts.items():
            if count:
                print(f"  {what}: {count:,}")
    if report.failed:
        raise Exit(_SOME_FAILED)
