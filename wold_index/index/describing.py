"""Run the tasks, here or on an executor, and gather their rows, resuming an earlier run."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from wold_index.blas import one_blas_thread
from wold_index.errors import InvalidInputError, import_extra
from wold_index.images.geo import same_scale
from wold_index.index.fitting import Sample
from wold_index.index.inputs import Input
from wold_index.index.snapshot import Snapshot
from wold_index.index.tasks import Task, Unit, tasks_of, units_of
from wold_index.index.worker import Described, Outcome, describe_task
from wold_index.parallel import JOBS_A_THREAD, map_on, map_threads, thread_count
from wold_index.storage import files
from wold_index.storage.staging import read_staged, stage, staged_notes

Progress = Callable[[float, int | None, int], None]  # sources done, sources in all, items so far

_LEAST_IN_FLIGHT = 64  # an executor does not say how many workers it has


class _Piece(NamedTuple):
    """Rows of a table, or of a staged one. `source` is set for a band, whose fellows may fail."""

    home: pa.Table | Path
    start: int
    stop: int
    source: str | None


class Rows:
    """
    The described rows of an `add`.
    counts: the items of each source that was read, which may be none.
    sample: gathered while the workers are busy. None once it is not of exactly these rows.
    """

    def __init__(self, snapshot: Snapshot, progress: Progress | None) -> None:
        self._snapshot, self._progress = snapshot, progress
        self._salt = json.dumps(snapshot.manifest.settings)
        self._pieces: list[_Piece] = []
        self._unresumable: list[Path] = []  # staged rows of pictures in memory
        self._done, self._items = 0.0, 0
        self._total: int | None = None
        self.counts: dict[str, int] = {}
        self.failed: dict[str, str] = {}
        self.skipped = 0
        self.sample: Sample | None = Sample(snapshot.settings)
        self.ground_resolution = snapshot.manifest.ground_resolution

    def describe(
        self, inputs: Iterable[Input], executor: Executor | None, threads: int | None
    ) -> None:
        settings = self._snapshot.settings
        self._total = len(inputs) if isinstance(inputs, list) else None
        units = self._not_staged(units_of(inputs, self._total, settings))
        sent: deque[Task] = deque()
        in_flight = JOBS_A_THREAD * thread_count(threads)
        if executor is not None:
            in_flight = max(in_flight, _LEAST_IN_FLIGHT)

        def tasks() -> Iterator[Task]:
            for task in tasks_of(units, settings, len(self._snapshot), in_flight):
                sent.append(task)
                yield task

        if executor is None:
            results = map_threads(describe_task, tasks(), threads)
        else:
            results = map_on(executor, describe_task, tasks(), in_flight)
        self._tell()
        try:
            with one_blas_thread() if settings.regions else nullcontext():
                for described in results:
                    self._keep(sent.popleft(), described)
        except BaseException:
            for path in self._unresumable:
                files.remove(path)
            raise
        for name in self.failed:
            self.counts.pop(name, None)
        if self.sample is not None and self.sample.offered != sum(self.counts.values()):
            self.sample = None

    def tables(self) -> Iterator[pa.Table]:
        for home, start, stop, source in self._pieces:
            if source not in self.failed:
                yield (read_staged(home) if isinstance(home, Path) else home)[start:stop]

    def _keep(self, task: Task, described: Described) -> None:
        """Stage a task's rows, unless it is the only one."""
        outcomes, home = described
        alone = len(task.units) == self._total and task.units[0].rows is None
        if home is not None and not alone:
            if self.sample is not None:
                self.sample.offer(home)
            keys = [unit.key(self._salt) for unit in task.units]
            home = stage(self._snapshot.folder.staging, home, [keys, outcomes])
            if not any(keys):
                self._unresumable.append(home)
        start = 0
        for unit, outcome in zip(task.units, outcomes, strict=True):
            self._count(unit, outcome, home, start)
            start += outcome.rows
        self._tell()

    def _not_staged(self, units: Iterator[Unit]) -> Iterator[Unit]:
        """The units that no earlier run has finished. The others are counted as done."""
        staged: dict[str | None, tuple[Outcome, Path, int]] = {}
        for path, (keys, outcomes) in staged_notes(self._snapshot.folder.staging):
            start = 0
            for key, outcome in zip(keys, map(Outcome._make, outcomes), strict=True):
                if key is not None and outcome.problem is None:
                    staged[key] = outcome, path, start
                start += outcome.rows
        for unit in units:
            if staged and (found := staged.pop(unit.key(self._salt), None)):
                self._count(unit, *found)
                self.sample = None
            else:
                yield unit

    def _count(self, unit: Unit, outcome: Outcome, home: Any, start: int) -> None:
        name = unit.source.name
        self._done += unit.share
        if problem := outcome.problem or self._other_resolution(name, outcome.resolution):
            self.failed[name] = problem
            return
        self.counts[name] = self.counts.get(name, 0) + outcome.rows
        self.skipped += outcome.skipped
        self._items += outcome.rows
        if outcome.rows:
            piece = _Piece(home, start, start + outcome.rows, None if unit.rows is None else name)
            if self._pieces and (last := self._pieces[-1]).home is home and last.stop == start:
                piece = piece._replace(start=self._pieces.pop().start)
            self._pieces.append(piece)

    def _other_resolution(self, name: str, metres: list[float] | None) -> str | None:
        """Why a raster is refused, if it is. Tiles of two scales stop the whole job."""
        if metres is None:
            return None
        known = self.ground_resolution = self.ground_resolution or metres
        if same_scale(metres, known):
            return None
        problem = (
            f"it has {metres[0]:.3g}×{metres[1]:.3g} m a pixel, but other rasters have "
            f"{known[0]:.3g}×{known[1]:.3g}, and textures at two scales do not compare: build the "
            "index with resolution= (--resolution), in metres, to resample them all to one"
        )
        if self._snapshot.settings.tile is not None:
            raise InvalidInputError(f"{name}: {problem}")
        return problem

    def _tell(self) -> None:
        if self._progress is not None:
            self._progress(self._done, self._total, self._items)


@contextmanager
def dask_executor(scheduler: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a Dask cluster, and the threads of its workers."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InvalidInputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
