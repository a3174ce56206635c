import datetime

import numpy as np
import pyarrow as pa
import pytest

from wold_index.storage.converting import as_column, as_flags, as_floats


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.large_string(), ["", "żółć", "a\0b", "🧵"]),
        (pa.large_string(), [""]),
        (pa.bool_(), [True, False, False] * 5),
        (pa.int64(), [-(2**63), 2**63 - 1, 0]),
        (pa.float64(), [0.1, -1.7e308, 5e-324]),
        (pa.date32(), [datetime.date(2020, 2, 29)]),
    ],
)
def test_a_column_is_the_one_that_pyarrow_makes(kind, values):
    for part in (values, []):
        column = as_column(part, kind)
        column.validate(full=True)
        assert column.equals(pa.array(part, kind))


@pytest.mark.parametrize("nulls", [0, 0.3, 1])
def test_any_slice_reads_as_pyarrow_reads_it(nulls):
    random = np.random.default_rng(0)
    numbers, missing = random.random(40), random.random(40) < nulls
    for start, length in [(0, 0), (0, 40), *random.integers(0, 20, (30, 2))]:
        flags = pa.array(numbers > 0.5, mask=missing).slice(start, length)
        assert as_flags(flags).tolist() == flags.fill_null(False).to_pylist()
        floats = pa.array(numbers, mask=missing).slice(start, length)
        np.testing.assert_array_equal(as_floats(floats), floats.to_numpy(zero_copy_only=False))
