"""The commands that put images or vectors into an index."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import argument, command, option

from wold_index.cli import options as shared
from wold_index.cli.common import given, index_class, print_json, progress_bar
from wold_index.errors import InvalidInputError

if TYPE_CHECKING:
    from wold_index.index.facade import Index
    from wold_index.index.ingest import Report

_paths = argument(
    "paths",
    metavar="PATH...",
    type=Path,
    nargs=-1,
    required=True,
    help="Folders and images, or one .npy or .parquet file of vectors.",
)
_scheduler = option(
    "--scheduler", metavar="ADDRESS", help="Describe the images on this Dask cluster."
)
_FOR_VECTORS_TOO = (
    *("metadata", "metadata_key", "threads"),
    *("backend", "backend_options", "normalization", "overwrite"),
)
_SOME_FAILED = 3


@command
@shared.index
@_paths
@option("--tile", type=int, help="Index square tiles of this side.")
@shared.stride
@option("--regions", is_flag=True, default=None, help="Index textured regions.")
@option("--preset", help="default, photo or paper.")
@shared.metadata
@shared.backend
@shared.reading
@shared.max_pixels
@shared.resolution
@option("--overwrite", is_flag=True, help="Replace an existing index.")
@shared.threads
@_scheduler
@shared.as_json
def build(path: Path, paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Make an index. If it is stopped, running it again resumes."""
    options = given(options)
    if _are_vectors(paths):
        _refuse_for_vectors(options)
        index = index_class().from_vectors(path, paths[0], **options)
    else:
        with progress_bar() as progress:
            index = index_class().build(path, list(paths), progress=progress, **options)
    assert index.report is not None
    _tell(index, index.report, as_json)


@command
@shared.index
@_paths
@option(
    "--prune", is_flag=True, default=None, help="Drop files that have vanished from these folders."
)
@shared.metadata
@shared.threads
@_scheduler
@shared.as_json
def add(path: Path, paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Add new and changed files to an index."""
    options = given(options)
    index = index_class().open(path)
    if _are_vectors(paths) != index.snapshot.settings.vectors_only:
        takes = "images" if _are_vectors(paths) else "one .npy or .parquet file of vectors"
        raise InvalidInputError(f"this index takes {takes}")
    if _are_vectors(paths):
        _refuse_for_vectors(options)
        report = index.add(paths[0], **options)
    else:
        with progress_bar() as progress:
            report = index.add(list(paths), progress=progress, **options)
    _tell(index, report, as_json)


def _are_vectors(paths: tuple[Path, ...]) -> bool:
    return len(paths) == 1 and paths[0].suffix.lower() in (".npy", ".parquet")


def _refuse_for_vectors(options: dict[str, object]) -> None:
    for name in options:
        if name not in _FOR_VECTORS_TOO:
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
        sys.exit(_SOME_FAILED)
