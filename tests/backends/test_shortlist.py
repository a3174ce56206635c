import numpy as np
import pytest
from numpy.testing import assert_array_equal

from wold_index.backends.scan import Scan

COUNT = 20_000
ORDERS = {
    "ascending": np.arange(COUNT),
    "descending": np.arange(COUNT)[::-1],
    "equal": np.ones(COUNT),
    "organ pipe": np.abs(np.arange(COUNT) - COUNT // 2),
    "few values": np.random.default_rng(0).integers(9, size=COUNT),
}


@pytest.mark.parametrize("order", ORDERS)
def test_selection_equals_a_stable_sort(order):
    values = ORDERS[order].astype(np.float32)
    for k in (1, 2, 100, COUNT - 1, COUNT):
        distances, rows = Scan(values[:, None]).search(np.zeros((1, 1), np.float32), k)
        assert_array_equal(rows[0], values.argsort(kind="stable")[:k])
        assert_array_equal(distances[0], np.sort(values)[:k])


def test_a_radius_of_minus_zero_is_zero():
    vectors = np.eye(3, dtype=np.float32)
    assert Scan(vectors).search(vectors[1:2], 2, radius=-0.0)[1].tolist() == [[1, -1]]
