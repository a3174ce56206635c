from typing import ClassVar

import numpy as np
import pytest

from wold_index.backends.contract import BackendContract
from wold_index.backends.registry import find_backend
from wold_index.backends.scan import Scan


class TestVA(BackendContract):
    backend = find_backend("va")


class TestCoarseVA(TestVA):
    options: ClassVar = {"bits": 2}


class TestScan(BackendContract):
    backend = Scan


class TestFaissFlat(BackendContract):
    backend = find_backend("faiss-flat")


class TestFaissIVF(BackendContract):
    backend = find_backend("faiss-ivf")


class TestFaissHNSW(BackendContract):
    backend = find_backend("faiss-hnsw")


class TestNarrowFaissHNSW(TestFaissHNSW):
    """With the default beam, so few rows are scanned and the graph is never walked."""

    options: ClassVar = {"ef_search": 24}


def _ignores_the_allow_list(search, queries, k, allowed):
    return search(queries, k)


def _squares_distances(search, queries, k, allowed):
    distances, rows = search(queries, k, allowed=allowed)
    return distances**2, rows


def _skips_the_nearest(search, queries, k, allowed):
    return tuple(part[:, 1:] for part in search(queries, k + 1, allowed=allowed))


def _repeats_the_nearest(search, queries, k, allowed):
    return tuple(np.repeat(part, k, axis=1) for part in search(queries, 1, allowed=allowed))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (_ignores_the_allow_list, "outside the allow-list"),
        (_squares_distances, "not L1"),
        (_skips_the_nearest, "nearest rows"),
        (_repeats_the_nearest, "twice"),
    ],
)
def test_the_suite_catches_a_faulty_backend(fault, message):
    class Faulty(Scan):
        def search(self, queries, k, *, allowed=None, radius=None):
            return fault(super().search, queries, k, allowed)

    class Suite(BackendContract):
        backend = Faulty

    with pytest.raises(AssertionError, match=message):
        Suite().test_keeps_to_the_allow_list()
