"""The index as users hold it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import pyarrow as pa

from wold_index.blas import one_blas_thread
from wold_index.checks import flag, whole_number
from wold_index.descriptors import Descriptors
from wold_index.errors import ImageError, InvalidInputError, WoldIndexError
from wold_index.features.recipe import Recipe
from wold_index.index import editing, inspection, listing, maps, pixels, queries
from wold_index.index.hits import Hits
from wold_index.index.ingest import AddOptions, Report, add_images, add_vectors
from wold_index.index.inputs import check_option_names, checked_ids, each_image
from wold_index.index.measuring import in_jobs
from wold_index.index.options import Request, SearchOptions
from wold_index.index.settings import Choices, FilterChoices, Settings
from wold_index.index.snapshot import Snapshot
from wold_index.index.where import select
from wold_index.index.writer import Change, commit
from wold_index.parallel import map_threads
from wold_index.storage.folder import Folder
from wold_index.storage.manifest import Manifest

if TYPE_CHECKING:
    from PIL.Image import Image

PathLike = str | os.PathLike[str]
_VECTOR_OPTIONS = ("ids", "metadata", "metadata_key", "threads")


class BuildOptions(Choices, AddOptions, total=False):
    """The keyword arguments of `build`."""


class Index:
    """A folder of described textures. Get one from `build`, `create`, `from_vectors` or `open`.

    Reads see one snapshot, and take no lock. It moves on when this object writes or is refreshed.
    An index is safe across threads, and pickles as its path.
    """

    report: Report | None = None
    """What `build` or `from_vectors` did."""

    def __init__(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise InvalidInputError(
                "get an index from Index.open(path) or Index.build(path, images)"
            )
        self._folder = snapshot.folder
        self._snapshot: Snapshot | None = snapshot
        self._moving_on = threading.Lock()

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open an existing index. Nothing is written, so its folder may be read-only."""
        return cls(Snapshot.latest(Folder(path)))

    @classmethod
    def create(cls, path: PathLike, *, overwrite: bool = False, **choices: Unpack[Choices]) -> Self:
        """Make an empty index, to `add` to."""
        check_option_names("create", choices, Choices.__annotations__)
        return cls._made(path, Settings.for_images(**choices), overwrite, None)

    @classmethod
    def build(
        cls,
        path: PathLike,
        images: Any,
        *,
        overwrite: bool = False,
        **options: Unpack[BuildOptions],
    ) -> Self:
        """Index a folder, paths, PIL images, arrays or one (n, h, w) array.

        A build that was killed resumes when it is run again. Files that cannot be read are listed
        in `report.failed`.
        """
        check_option_names("build", options, BuildOptions.__annotations__)
        choices: dict[str, Any] = dict(options)
        adding = {name: choices.pop(name) for name in AddOptions.__annotations__ if name in choices}
        return cls._made(path, Settings.for_images(**choices), overwrite, (images, adding))

    @classmethod
    def from_vectors(
        cls,
        path: PathLike,
        vectors: Any,
        *,
        ids: Any = None,
        metadata: Any = None,
        metadata_key: str | None = None,
        overwrite: bool = False,
        threads: int | None = None,
        **choices: Unpack[FilterChoices],
    ) -> Self:
        """Index raw f_γ (32 wide) or f_μσ (62 wide): an array, or a .npy or Parquet file."""
        check_option_names(
            "from_vectors", choices, [*_VECTOR_OPTIONS, *FilterChoices.__annotations__]
        )
        settings = Settings(Recipe.vectors_only()).with_filter(**choices)
        adding = {"ids": ids, "metadata": metadata, "metadata_key": metadata_key}
        return cls._made(path, settings, overwrite, (vectors, adding | {"threads": threads}))

    def search(
        self, image: Any, k: int = 10, *, box: Any = None, **options: Unpack[SearchOptions]
    ) -> Hits:
        """The k items most like an image, its `box` (x, y, width, height), or a list of images."""
        snapshot = self.snapshot
        return queries.by_image(snapshot, image, box, Request.checked(snapshot, k, **options))

    def search_by_id(self, id: Any, k: int = 10, **options: Unpack[SearchOptions]) -> Hits:
        """The k other items most like a stored one, or like a list of them."""
        snapshot = self.snapshot
        return queries.by_id(snapshot, id, Request.checked(snapshot, k, **options))

    def search_by_vector(self, gamma: Any, k: int = 10, **options: Unpack[SearchOptions]) -> Hits:
        """The k items nearest to a raw f_γ or f_μσ vector."""
        snapshot = self.snapshot
        options["ranking"] = options.get("ranking") or "gabor"
        return queries.by_vector(snapshot, gamma, Request.checked(snapshot, k, **options))

    def search_by_point(
        self, point: tuple[float, float], k: int = 10, **options: Unpack[SearchOptions]
    ) -> Hits:
        """The k other items most like the one at (longitude, latitude)."""
        return self.search_by_id(self.id_at(point), k, **options)

    def search_many(
        self,
        images: Any,
        k: int = 10,
        *,
        threads: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[Hits]:
        """One search for each image, all on one snapshot."""
        snapshot = self.snapshot
        request = Request.checked(snapshot, k, **options)
        jobs = in_jobs(each_image(images))
        found = map_threads(
            lambda job: queries.by_each_image(snapshot, job, request), jobs, threads
        )
        with one_blas_thread():
            return [hits for some in found for hits in some]

    def similarity_map(
        self,
        image: Any = None,
        *,
        box: Any = None,
        id: Any = None,
        point: tuple[float, float] | None = None,
        source: str | None = None,
        threads: int | None = None,
        **options: Unpack[maps.MapOptions],
    ) -> maps.SimilarityMap:
        """How far each tile of `source` is from an image or its `box`, an `id` or a `point`.

        `source` defaults to the query's own, or to the only one.
        """
        if sum(query is not None for query in (image, id, point)) != 1:
            raise InvalidInputError("a map needs one query: an image, an id or a point")
        ids = id if point is None else self.id_at(point)
        return maps.similarity_map(self.snapshot, image, box, ids, source, threads, options)

    def add(self, images: Any, **options: Unpack[AddOptions]) -> Report:
        """Add sources, or replace those of the same name. An index of vectors takes vectors."""
        with self._writing() as snapshot:
            known = (
                _VECTOR_OPTIONS if snapshot.settings.vectors_only else AddOptions.__annotations__
            )
            check_option_names("add, which keeps the index's settings,", options, known)
            change, report = _addition(snapshot, images, options)
            self._commit(snapshot, change, options.get("threads"))
        return report.logged()

    def delete(self, ids: Any = None, *, where: Any = None) -> int:
        """Delete items, or whole sources, by name or by a condition. Returns how many items."""
        return len(self._apply(lambda snapshot: editing.deletion(snapshot, ids, where)).dead)

    def update_metadata(self, ids: Any, metadata: Any, *, metadata_key: str | None = None) -> int:
        """Set the given columns of items or whole sources; None clears. Returns how many items.

        With `ids=None`, the metadata's own key column says which.
        """
        return self._apply(lambda now: editing.amendment(now, ids, metadata, metadata_key)).rows

    def compact(self, *, threads: int | None = None) -> None:
        """Merge all segments, drop deleted rows, refit the models and derive everything anew."""
        self.reindex(threads=threads)

    def reindex(self, *, threads: int | None = None, **choices: Unpack[FilterChoices]) -> None:
        """Compact, with another backend, options or normalization. It needs no pixels."""
        check_option_names("reindex", choices, FilterChoices.__annotations__)

        def change(snapshot: Snapshot) -> Change:
            settings = snapshot.settings.with_filter(**choices).to_json()
            return Change(replace(snapshot.manifest, settings=settings), rewrite=True)

        self._apply(change, threads)

    def get(self, ids: Any) -> pa.Table:
        """The items with these ids, in that order."""
        snapshot = self.snapshot
        return listing.for_users(listing.shown(snapshot, snapshot.rows_of(checked_ids(ids))))

    def scan(
        self, where: Any = None, limit: int | None = None, *, offset: int = 0, within: Any = None
    ) -> pa.Table:
        """The items that match, in the order in which they are stored."""
        snapshot = self.snapshot
        rows = select(snapshot, where, within).rows()[whole_number("offset", offset, 0) :]
        rows = rows if limit is None else rows[: whole_number("limit", limit, 0)]
        return listing.for_users(listing.shown(snapshot, rows))

    def count(self, where: Any = None, *, within: Any = None) -> int:
        return select(self.snapshot, where, within).count

    def descriptors(self, ids: Any) -> Descriptors:
        """The stored features of these items, in that order."""
        snapshot = self.snapshot
        if not len(rows := snapshot.rows_of(checked_ids(ids))):
            raise InvalidInputError("descriptors needs at least one id")
        return snapshot.descriptors(rows)

    def image(self, id: str, *, max_side: int | None = None) -> "Image":
        """An item's pixels, read from its source file, for looking at."""
        from wold_index.images.display import to_pil

        side = None if max_side is None else whole_number("max_side", max_side)
        return to_pil(pixels.item_picture(self.snapshot, checked_ids([id])[0], side), side)

    def id_at(self, point: tuple[float, float]) -> str:
        """The id of the item at (longitude, latitude)."""
        return queries.id_at(self.snapshot, point)

    def export(self, path: PathLike) -> None:
        """Write the live items, features included, as one Parquet file."""
        listing.export(self.snapshot, path)

    def info(self) -> dict[str, Any]:
        """Sizes, settings and columns, as plain values."""
        return inspection.summary(self.snapshot)

    def verify(self) -> None:
        """Checksum every file on disk, and raise DamagedIndexError naming those that are wrong."""
        inspection.verify(self.snapshot.folder)

    def refresh(self) -> bool:
        """Move on to what other writers have committed. Returns whether there was anything."""
        with self._moving_on:
            before = self.snapshot
            self._snapshot = Snapshot.latest(self._folder, before)
            return self._snapshot is not before

    def close(self) -> None:
        """Let go of the files. Hits that were already returned stay usable."""
        with self._moving_on:
            self._snapshot = None

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def snapshot(self) -> Snapshot:
        """The state that reads see. It is for this package's own layers, and may change."""
        if (snapshot := self._snapshot) is None:
            raise WoldIndexError(f"the index {self.path} is closed")
        return snapshot

    def __len__(self) -> int:
        return len(self.snapshot)

    def __contains__(self, id: object) -> bool:
        try:
            return len(self.snapshot.find_items(checked_ids([id]))[0]) > 0
        except InvalidInputError:
            return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.open, (str(self.path),)

    def __repr__(self) -> str:
        state = "closed" if self._snapshot is None else f"{len(self)} items"
        return f"Index({str(self.path)!r}, {state})"

    @classmethod
    def _made(cls, path: PathLike, settings: Settings, overwrite: bool, adding: Any) -> Self:
        folder, report = Folder(path), None
        with folder.claimed(overwrite=flag("overwrite", overwrite)):
            empty = Snapshot(folder, Manifest(settings.to_json()).to_bytes())
            change, threads = Change(empty.manifest), None
            if adding is not None:
                change, report = _addition(empty, *adding)
                threads = adding[1].get("threads")
                if not change.rows:
                    raise _nothing_to_index(report)
            commit(empty, change, threads)
            index = cls(Snapshot.latest(folder))
        index.report = report and report.logged()
        return index

    @contextmanager
    def _writing(self) -> Iterator[Snapshot]:
        self._folder.read_manifest()  # locking would make the folder of a removed index again
        with self.snapshot.folder.locked():
            self.refresh()
            yield self.snapshot

    def _apply(self, plan: Callable[[Snapshot], Change], threads: int | None = None) -> Change:
        with self._writing() as snapshot:
            change = plan(snapshot)
            self._commit(snapshot, change, threads)
        return change

    def _commit(self, snapshot: Snapshot, change: Change, threads: int | None) -> None:
        if change.changes(snapshot):
            commit(snapshot, change, threads)
            if self._snapshot is not None:  # closing meanwhile does not undo the write
                self.refresh()


def _addition(snapshot: Snapshot, things: Any, options: Any) -> tuple[Change, Report]:
    add: Any = add_vectors if snapshot.settings.vectors_only else add_images
    return add(snapshot, things, **options)


def _nothing_to_index(report: Report) -> InvalidInputError:
    if report.failed:
        name, problem = next(iter(report.failed.items()))
        others = f" (and {len(report.failed) - 1} more)" if len(report.failed) > 1 else ""
        return ImageError(f"no image could be indexed: {name}: {problem}{others}")
    if report.skipped:
        return ImageError("nothing could be indexed: every image is smooth, nodata or transparent")
    return InvalidInputError("there are no images or vectors to index")
