"""Add images or vectors in one commit, and report on it."""

import logging
from collections.abc import Iterator, Sized
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from wold_index.checks import flag
from wold_index.descriptors import Descriptors
from wold_index.errors import InvalidInputError
from wold_index.index.describing import Progress, Rows, dask_executor
from wold_index.index.inputs import checked_ids, each_image
from wold_index.index.plan import Plan
from wold_index.index.segment import BATCH_ROWS
from wold_index.index.snapshot import Snapshot
from wold_index.index.upsert import upsert
from wold_index.index.vectors import raw_gamma, read_vectors
from wold_index.index.writer import Change
from wold_index.parallel import thread_count
from wold_index.storage.columns import BOX, item_table
from wold_index.storage.metadata import Matched, read_metadata, warn_of_unmatched

_log = logging.getLogger("wold_index")


class AddOptions(TypedDict, total=False):
    """The keyword arguments of `add` and `build`. docs/store.md describes them."""

    ids: Any
    metadata: Any
    metadata_key: str | None
    prune: bool
    threads: int | None
    executor: Executor | None
    scheduler: str | None
    progress: Progress | None


@dataclass
class Report:
    """
    added, replaced: items under new ids, and under ids that the index held.
    skipped: tiles left out because they are mostly nodata.
    failed: why each file that could not be read could not. Its earlier items stay.
    unchanged, pruned: files that needed no work, and that had vanished.
    ignored: files that are not images.
    unmatched: the keys of metadata rows that name no source.
    """

    added: int = 0
    replaced: int = 0
    skipped: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    unchanged: int = 0
    pruned: int = 0
    ignored: list[str] = field(default_factory=list)
    unmatched: list[Any] = field(default_factory=list)

    def logged(self) -> "Report":
        """Warn of each failure, so that it shows even if nobody reads the report."""
        for name, problem in self.failed.items():
            _log.warning("%s was not indexed: %s", name, problem)
        warn_of_unmatched(self.unmatched)
        return self


def add_images(
    snapshot: Snapshot,
    images: Any,
    *,
    ids: Any = None,
    metadata: Any = None,
    metadata_key: str | None = None,
    prune: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> tuple[Change, Report]:
    threads, prune = thread_count(threads), flag("prune", prune)
    if executor is not None and (scheduler is not None or not hasattr(executor, "submit")):
        raise InvalidInputError("executor must be a concurrent.futures executor, with no scheduler")
    if progress is not None and not callable(progress):
        raise InvalidInputError("progress must be a function of (done, in all, items so far)")
    columns = snapshot.manifest.columns
    given = None if metadata is None else read_metadata(metadata, columns, metadata_key)
    plan, rows = Plan(snapshot, ids), Rows(snapshot, progress)
    matched: Matched | None = None
    offered = each_image(images)
    inputs: Any
    if isinstance(offered, Sized):  # then every mistake shows before the long work starts
        inputs = plan.inputs(list(offered))
        plan.check_count()
        matched = None if given is None else given.match(plan.names, plan.paths, columns)
    else:
        inputs = plan.stream(iter(offered))
    with ExitStack() as stack:
        if scheduler is not None:
            executor, threads = stack.enter_context(dask_executor(scheduler))
        rows.describe(inputs, executor, threads)
    if given is not None and matched is None:
        matched = given.match(plan.names, plan.paths, columns)
    vanished = plan.vanished() if prune else []

    change, replaced = upsert(snapshot, rows.tables, rows.counts, matched, plan.unchanged)
    change.dead = np.concatenate([change.dead, snapshot.find_sources(vanished)[0]])
    change.sample = rows.sample if change.rows == change.described else None
    change.manifest = replace(
        change.manifest,
        folders=plan.folders.entries,
        next_id=plan.next_id,
        ground_resolution=rows.ground_resolution,
    )
    return change, Report(
        added=change.described - replaced,
        replaced=replaced,
        skipped=rows.skipped,
        failed=plan.failed | rows.failed,
        unchanged=len(plan.unchanged),
        pruned=len(vanished),
        ignored=plan.ignored,
        unmatched=[] if matched is None else matched.unmatched,
    )


def add_vectors(
    snapshot: Snapshot,
    vectors: Any,
    *,
    ids: Any = None,
    metadata: Any = None,
    metadata_key: str | None = None,
    threads: int | None = None,
) -> tuple[Change, Report]:
    vectors, own_ids, own_metadata = read_vectors(vectors)
    gamma = raw_gamma(vectors)
    ids = own_ids if ids is None else ids
    plan = Plan(snapshot, None)
    names = plan.fresh_ids(len(gamma)) if ids is None else checked_ids(ids, distinct=True)
    if len(names) != len(gamma):
        raise InvalidInputError(f"there are {len(names)} ids for {len(gamma)} vectors")
    columns, matched = snapshot.manifest.columns, None
    if metadata is not None:
        matched = read_metadata(metadata, columns, metadata_key).match(names, {}, columns)
    elif own_metadata is not None:
        matched = own_metadata.match(names, {}, columns)

    def tables() -> Iterator[pa.Table]:
        for start in range(0, len(gamma), 8 * BATCH_ROWS):
            part = slice(start, start + 8 * BATCH_ROWS)
            some = pa.array(names[part], pa.large_string())
            no_box = dict.fromkeys(BOX, np.zeros(len(some), np.int32))
            fixed = {"$id": some, "$source": some, **no_box}
            yield item_table(fixed, Descriptors({"gamma": gamma[part]}))

    change, replaced = upsert(snapshot, tables, dict.fromkeys(names, 1), matched, [])
    change.manifest = replace(change.manifest, next_id=plan.next_id)
    unmatched = [] if matched is None else matched.unmatched
    return change, Report(len(names) - replaced, replaced, unmatched=unmatched)
