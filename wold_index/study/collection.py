"""What a study runs on: an index, images (indexed for the while), vectors, or bare rows."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar

import numpy as np
import pyarrow as pa

from wold_index.descriptors import Descriptors
from wold_index.errors import InvalidInputError, MissingFeatureError
from wold_index.features.gabor import MEAN_STD_WIDTH
from wold_index.images.reading import open_image
from wold_index.index.describing import Progress
from wold_index.index.facade import Index
from wold_index.index.folders import Folders
from wold_index.index.inputs import checked_ids, each_image, is_path
from wold_index.index.listing import listed
from wold_index.index.pixels import resized_box
from wold_index.index.snapshot import Snapshot
from wold_index.index.vectors import raw_gamma, read_vectors
from wold_index.index.where import select
from wold_index.parallel import map_threads
from wold_index.storage.columns import descriptors_of
from wold_index.storage.manifest import MANIFEST
from wold_index.storage.metadata import Metadata, read_metadata

Result = TypeVar("Result")


class SourceOptions(TypedDict, total=False):
    """The keyword arguments that every study takes. All but `where` are those of `Index.build`."""

    where: Mapping[str, Any] | None
    metadata: Any
    metadata_key: str | None
    tile: int | None
    stride: int | None
    regions: bool
    preset: str
    band: int | None
    max_side: int | None
    max_pixels: int
    value_range: tuple[float, float] | None
    resolution: float | None
    progress: Progress | None


@dataclass(frozen=True)
class Collection:
    """The items under study. Everything it returns has one entry for each of `rows`.

    rows: in the snapshot if there is one, or else in `vectors` or a distance matrix.
    path: where the index is, if it outlives the study.
    unfiled: the images that came from memory, by source name.
    """

    rows: np.ndarray
    snapshot: Snapshot | None = None
    vectors: np.ndarray | None = None
    ids: pa.ChunkedArray | None = None
    metadata: Metadata | None = None
    path: str | None = None
    unfiled: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: np.ndarray) -> Self:
        return replace(self, rows=self.rows[positions])

    @property
    def reranks(self) -> bool:
        """Whether the items were described from images, and so hold more than γ."""
        return self.snapshot is not None and self.snapshot.settings.recipe.reranks

    @property
    def given_mean_std(self) -> np.ndarray | None:
        """f_μσ, if that is what the vectors are."""
        wide = self.vectors is not None and self.vectors.shape[1] == MEAN_STD_WIDTH
        return self.vectors[self.rows] if self.vectors is not None and wide else None

    @cached_property
    def items(self) -> pa.Table:
        """`$source`, any other built-in columns, and the metadata."""
        if self.snapshot is not None:
            table = listed(self.snapshot, self.rows)
        elif self.ids is None:
            table = pa.table({"$source": pa.array(self.rows).cast(pa.string())})
        else:
            table = pa.table({"$source": checked_ids(self.ids.take(self.rows), distinct=True)})
        if self.metadata is None:
            return table
        sources = list(dict.fromkeys(table["$source"].to_pylist()))
        matched = self.metadata.match(sources, dict(zip(sources, sources, strict=True)), {})
        table = table.drop([name for name in table.column_names if name in matched.columns])
        return matched.onto(table, by_id=False, merge=True)

    @cached_property
    def descriptors(self) -> Descriptors:
        """Raw `gamma` and, for images, `energy_ratio`."""
        if self.snapshot is None:
            return Descriptors({"gamma": raw_gamma(np.asarray(self.vectors)[self.rows])})
        names = ["gamma", "energy_ratio"] if self.reranks else ["gamma"]
        stored = map(descriptors_of, self.snapshot.tables(self.rows, copy=False))
        return Descriptors.concatenate(
            [Descriptors({name: part.fields[name].copy() for name in names}) for part in stored]
        )

    def map_pixels(self, work: Callable[[np.ndarray], Result], threads: int | None) -> list[Result]:
        """`work` on each item's grey levels, as they were described. A source is opened once."""
        if (snapshot := self.snapshot) is None or not self.reranks:
            raise MissingFeatureError("this needs the images, and there are only vectors")
        places, folders = snapshot.places(self.rows), Folders(snapshot)

        def regions() -> Iterator[np.ndarray]:
            runs = np.split(np.arange(len(places)), np.flatnonzero(np.diff(places[:, 0])) + 1)
            for run in runs:
                source = snapshot.source_of(int(self.rows[run[0]]))
                image = self.unfiled.get(source["$source"])
                image = folders.find(source) if image is None else image
                with open_image(image, snapshot.settings.reading) as raster:
                    for x, y, width, height in places[run, 1:].tolist():
                        yield raster.read(resized_box((x, y, width, height), raster)).grey

        return list(map_threads(work, regions(), threads))


def sample_of(count: int, most: int) -> np.ndarray:
    """Up to `most` of the numbers below `count`, drawn with a fixed seed, in order."""
    return np.sort(np.random.default_rng(0).choice(count, min(most, count), replace=False))


def bare_rows(count: int, options: Mapping[str, Any]) -> Collection:
    """The items of a distance matrix, which are named "0", "1" and so on."""
    rest = {name: value for name, value in options.items() if value is not None}
    metadata = _metadata(rest)
    _refuse(rest, "a distance matrix")
    return Collection(np.arange(count), metadata=metadata)


@contextmanager
def opened(source: Any, threads: int | None, options: Mapping[str, Any]) -> Iterator[Collection]:
    """An index or its path; vectors or their file; or else whatever `Index.build` takes."""
    rest = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, Index) or (is_path(source) and Path(source, MANIFEST).is_file()):
        index = source if isinstance(source, Index) else Index.open(source)
        where, metadata = rest.pop("where", None), _metadata(rest)
        _refuse(rest, "an index that is already built")
        path = os.fspath(index.path if index is source else source)
        yield replace(_selected(index, where), metadata=metadata, path=path)
    elif _are_vectors(source):
        metadata = _metadata(rest)
        _refuse(rest, "vectors")
        vectors, ids, own = read_vectors(source)
        if not len(raw_gamma(vectors)):
            raise InvalidInputError("there are no vectors to study")
        yield Collection(np.arange(len(vectors)), None, np.asarray(vectors), ids, metadata or own)
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield _built(Path(scratch, "study.wold"), list(each_image(source)), threads, rest)


def _built(path: Path, images: list[Any], threads: int | None, options: Any) -> Collection:
    where = options.pop("where", None)
    index = Index.build(path, images, threads=threads, **options)
    unfiled = {str(n): each for n, each in enumerate(i for i in images if not is_path(i))}
    failed = index.report.failed if index.report else {}
    notes = [f"Files that could not be read, and are left out: {len(failed):,}."] if failed else []
    return replace(_selected(index, where), unfiled=unfiled, notes=tuple(notes))


def _selected(index: Index, where: Any) -> Collection:
    snapshot = index.snapshot
    if not len(rows := select(snapshot, where).rows()):
        raise InvalidInputError("no item matches where" if len(snapshot) else "the index is empty")
    return Collection(rows, snapshot)


def _are_vectors(source: Any) -> bool:
    if is_path(source):
        return Path(source).suffix.lower() in (".npy", ".parquet") and not Path(source).is_dir()
    if isinstance(source, list | tuple) and source:
        return isinstance(source[0], list | tuple) or getattr(source[0], "ndim", 0) == 1
    return hasattr(source, "__arrow_c_stream__") or getattr(source, "ndim", 0) == 2


def _metadata(options: dict[str, Any]) -> Metadata | None:
    given, key = options.pop("metadata", None), options.pop("metadata_key", None)
    return None if given is None else read_metadata(given, {}, key)


def _refuse(options: Mapping[str, Any], what: str) -> None:
    for name in options:
        if name not in SourceOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if name != "progress":
            raise InvalidInputError(f"{name} does not apply to {what}")
