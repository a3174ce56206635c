"""FAISS's three indexes that are right under L1: Flat, IVFFlat and HNSWFlat."""

import importlib
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np

from wold_index.backends.copies import any_copy_allowed, expand_to_rows, find_copies
from wold_index.backends.distance import allow_list, frozen
from wold_index.backends.protocol import Options, refuse_unknown_options
from wold_index.checks import whole_number
from wold_index.parallel import thread_count

faiss: Any = importlib.import_module("faiss")  # its type stubs lack what is used here


@contextmanager
def openmp_threads(count: int) -> Iterator[None]:
    """Set FAISS's thread count for a while. OpenMP keeps this setting for each calling thread."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class _FaissBackend:
    exact: ClassVar[bool] = False
    layout_version: ClassVar[int] = 1
    # Each option's least and greatest value.
    _RANGES: ClassVar[dict[str, tuple[int, int]]] = {}

    def __init__(self, index: Any, options: Options, arrays: Mapping[str, np.ndarray]) -> None:
        self._index, self._options = index, dict(options)
        self._arrays = {name: frozen(array) for name, array in arrays.items()}

    @classmethod
    def build(cls, vectors: np.ndarray, options: Options, threads: int | None) -> Self:
        refuse_unknown_options(options, cls._RANGES)
        options = {name: whole_number(name, v, *cls._RANGES[name]) for name, v in options.items()}
        arrays = {}
        if not cls.exact:
            firsts, _, following = find_copies(vectors)
            if len(firsts) < len(vectors):
                vectors, arrays = vectors[firsts], {"firsts": firsts, "following": following}
        with openmp_threads(thread_count(threads)):
            index = cls._empty_index(vectors, options)
            index.add(vectors)
        return cls(index, options, arrays)

    def save(self) -> dict[str, np.ndarray]:
        return {**self._arrays, "index": faiss.serialize_index(self._index)}

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], options: Options) -> Self:
        memory = arrays["index"]  # the index points into it, and `_arrays` keeps it alive
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(memory), memory.size)
        return cls(faiss.read_index(reader), options, arrays)

    def search(
        self,
        queries: np.ndarray,
        k: int,
        *,
        allowed: np.ndarray | None = None,
        radius: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        if "firsts" not in self._arrays:
            return self._search_index(queries, k, allowed)
        links, rows = (self._arrays["firsts"], self._arrays["following"]), allow_list(allowed)
        distinct = None if allowed is None else any_copy_allowed(*links, rows)
        return expand_to_rows(*links, rows, *self._search_index(queries, k, distinct))

    def _search_index(
        self, queries: np.ndarray, k: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        count = self._index.ntotal if allowed is None else int(np.count_nonzero(allowed))
        index, parameters = self._plan(k, max(count, 1))
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            parameters.sel = selector  # a bare pointer: the two names keep its target alive
        with openmp_threads(1):
            distances, rows = index.search(queries, k, params=parameters)
        distances[rows < 0] = np.inf
        return distances, rows

    @staticmethod
    def _empty_index(vectors: np.ndarray, options: Options) -> Any:
        """An index that is ready to take these vectors."""
        return faiss.IndexFlat(vectors.shape[1], faiss.METRIC_L1)

    def _plan(self, k: int, allowed_count: int) -> tuple[Any, Any]:
        """What to search, and how widely, for k of so many allowed rows."""
        return self._index, faiss.SearchParameters()


class FaissFlat(_FaissBackend):
    """Brute force in float32. It takes no options."""

    exact = True


class FaissIVF(_FaissBackend):
    """Inverted lists: `nlist` clusters, of which a search reads the nearest `nprobe`."""

    _RANGES: ClassVar = {"nlist": (1, 2**20), "nprobe": (1, 2**20)}
    # FAISS complains of fewer training rows a cluster; more than this many gain little.
    _LEAST_ROWS_A_LIST, _TRAINING_ROWS_A_LIST = 39, 64

    @staticmethod
    def _empty_index(vectors: np.ndarray, options: Options) -> Any:
        count, width = vectors.shape
        wanted = options.get("nlist", math.isqrt(count))
        lists = max(1, min(wanted, count // FaissIVF._LEAST_ROWS_A_LIST))
        index = faiss.IndexIVFFlat(
            faiss.IndexFlat(width, faiss.METRIC_L1), width, lists, faiss.METRIC_L1
        )
        index.cp.min_points_per_centroid = 1
        index.cp.max_points_per_centroid = FaissIVF._TRAINING_ROWS_A_LIST
        index.train(vectors)
        return index

    @staticmethod
    def search_sweep(k: int) -> list[Options]:
        return [{"nprobe": 2**power} for power in range(8)]

    def _plan(self, k: int, allowed_count: int) -> tuple[Any, Any]:
        lists = self._index.nlist
        probes = self._options.get("nprobe")
        if probes is None:
            # A share of the lists, and enough more to hold many times k rows.
            probes = 8 + math.sqrt(lists) + 16 * k * lists / self._index.ntotal
        # The nearest allowed rows lie farther out, though not in proportion.
        probes *= math.sqrt(self._index.ntotal / allowed_count)
        probes = max(probes, 2 * k * lists / allowed_count)
        return self._index, faiss.SearchParametersIVF(nprobe=min(math.ceil(probes), lists))


class FaissHNSW(_FaissBackend):
    """A graph of `m` links a row. `ef_construction` and `ef_search` are its beams' widths."""

    _RANGES: ClassVar = {"m": (2, 256), "ef_construction": (1, 2**16), "ef_search": (1, 2**20)}
    # Walking the graph with a beam of one costs about as much as scanning this many rows.
    _ROWS_A_BEAM = 50

    @staticmethod
    def _empty_index(vectors: np.ndarray, options: Options) -> Any:
        index = faiss.IndexHNSWFlat(vectors.shape[1], options.get("m", 16), faiss.METRIC_L1)
        index.hnsw.efConstruction = options.get("ef_construction", 80)
        return index

    @staticmethod
    def search_sweep(k: int) -> list[Options]:
        return [{"ef_search": k + more} for more in (0, 16, 64, 256, 1024)]

    def _plan(self, k: int, allowed_count: int) -> tuple[Any, Any]:
        beam = max(self._options.get("ef_search", 128 + k), k)
        beam = beam * self._index.ntotal // allowed_count
        if beam * self._ROWS_A_BEAM > self._index.ntotal:  # a scan is quicker, and misses nothing
            return faiss.downcast_index(self._index.storage), faiss.SearchParameters()
        return self._index, faiss.SearchParametersHNSW(efSearch=beam)
