import numpy as np
import pyarrow as pa
import pytest

from wold_index.index.conditions import Condition
from wold_index.storage.names import Names

TAGS = pa.list_(pa.large_string())


@pytest.mark.parametrize(
    ("column", "operator", "values", "passed"),
    [
        (pa.array([0.0, -0.0, 1.0, None]), "in", (0, 2), [True, True, False, False]),
        (pa.array([0.0, -0.0, 1.0, None]), "in", (-0.0, None), [True, True, False, True]),
        (pa.array([0.0, -0.0, 1.0, None]), "in", (-0.0, 1), [True, True, True, False]),
        (pa.array([1, None]), "in", (0.5, 2**70), [False, False]),
        (pa.array([1, None]), "lt", (2**70,), [True, False]),
        (pa.array([None, None], pa.float64()), "lt", (1,), [False, False]),
        (pa.array([True, None, False]), "ne", (True,), [False, True, True]),
        (pa.array([[], None], TAGS), "eq", ("a",), [False, False]),
        (pa.array([[], None], TAGS), "in", ("a", "b", None), [False, True]),
        (pa.array([["b", "a"], [None], []], TAGS), "eq", ("a",), [True, False, False]),
        (pa.nulls(2), "eq", (None,), [True, True]),
        (pa.nulls(0), "eq", (None,), []),
    ],
)
def test_zeros_nulls_and_empty_lists(column, operator, values, passed):
    assert Condition("c", operator, values).test(column).tolist() == passed


def test_many_names_are_found_or_none():
    names = Names(pa.array(["b", "a", "b"], pa.large_string()), np.array([1, 0, 2]))
    absent = [f"x{number}" for number in range(20)]
    assert [part.tolist() for part in names.find(absent)] == [[], []]
    assert [part.tolist() for part in names.find(["b", *absent])] == [[0, 2], [0, 0]]
