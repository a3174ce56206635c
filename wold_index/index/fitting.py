"""Fit the models to a bounded sample, which depends on the rows but not on their order or names."""

import numpy as np
import pyarrow as pa

from wold_index.compiled import kernel, read_only
from wold_index.features.gabor import GAMMA_WIDTH
from wold_index.features.probes import PROBE_LIMIT
from wold_index.index.settings import Settings
from wold_index.models.fitted import Models, fit_models
from wold_index.storage.columns import descriptor_columns, descriptors_of

_SAMPLE_ROWS = 1 << 12
_SAMPLE_VECTORS = 1 << 18  # γ alone is cheap to hold and to fit
# A small index refits often, because a few more items change its models most.
_SMALL_ROWS, _SMALL_GROWTH = 4096, 1 / 8
_MULTIPLIERS = np.cumprod(np.full(GAMMA_WIDTH, 0x9E3779B97F4A7C15, np.uint64))


def lots(gamma: np.ndarray) -> np.ndarray:
    """A pseudo-random number in [0, 1) for each row, drawn from its γ. The lowest are sampled."""
    drawn = np.empty(len(gamma))
    _draw(read_only(gamma).view(np.uint32), drawn)
    return drawn


@kernel(nogil=False)  # it takes less time than getting Python's lock back may
def _draw(words: np.ndarray, drawn: np.ndarray) -> None:
    for n in range(len(words)):
        mixed = np.uint64(0)
        for i in range(GAMMA_WIDTH):
            mixed += np.uint64(words[n, i]) * _MULTIPLIERS[i]
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        drawn[n] = (mixed >> np.uint64(11)) / 2.0**53


def refit_is_due(fitted_rows: int, rows_since_fit: int, live_rows: int) -> bool:
    growth = _SMALL_GROWTH if fitted_rows < _SMALL_ROWS else 1
    return rows_since_fit >= max(1, growth * fitted_rows) or 2 * live_rows < fitted_rows


class Sample:
    """What a fit needs of the rows offered. `offered` counts them."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.offered = settings, 0
        self._rows = _Lowest(_SAMPLE_VECTORS if settings.vectors_only else _SAMPLE_ROWS)
        self._probes = _Lowest(PROBE_LIMIT)

    def offer(self, table: pa.Table) -> None:
        self.offered += len(table)
        drawn = lots(descriptors_of(table.select(["$gamma"])).gamma)
        self._rows.offer(drawn, table.select(descriptor_columns(table.schema)))
        if table["$probe"].null_count < len(table):
            probed = table["$probe"].is_valid().to_numpy()
            self._probes.offer(drawn[probed], table.select(["$probe"]).filter(probed))

    def fit(self) -> Models:
        measured = self._probes.table()["$probe"].to_pylist() if self._probes.count else []
        stacked = np.frombuffer(b"".join(measured), np.float16)
        stacked = stacked.reshape(len(measured), -1 if stacked.size else 0)
        rows, settings = descriptors_of(self._rows.table()), self._settings
        return fit_models(rows, stacked, settings.recipe, settings.normalization)


class _Lowest:
    """All the rows offered or, past `limit`, those with the lowest distinct lots."""

    def __init__(self, limit: int) -> None:
        self._limit, self._ceiling, self.count = limit, 1.0, 0
        self._lots: list[np.ndarray] = []
        self._tables: list[pa.Table] = []

    def offer(self, drawn: np.ndarray, table: pa.Table) -> None:
        low = drawn <= self._ceiling
        if not low.any():
            return
        self._lots.append(drawn[low])
        self._tables.append(table.filter(low))
        self.count += len(self._lots[-1])
        if self.count > 2 * self._limit:
            self._trim()

    def table(self) -> pa.Table:
        if self.count > self._limit or self._ceiling < 1:
            self._trim()
        return pa.concat_tables(self._tables).take(np.argsort(np.concatenate(self._lots)))

    def _trim(self) -> None:
        drawn, rows = (a[: self._limit] for a in np.unique(np.concatenate(self._lots), True))
        self._lots, self._tables = [drawn], [pa.concat_tables(self._tables).take(rows)]
        self.count = len(drawn)
        self._ceiling = drawn[-1] if self.count == self._limit else np.nextafter(1, 0)
