import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from wold_index import VAFile
from wold_index.backends.contract import brute_force, texture_like
from wold_index.backends.page_search import search_pages
from wold_index.backends.scan import Scan
from wold_index.errors import InvalidInputError

SHAPES = {
    "uniform": lambda rng, n, width: rng.random((n, width)),
    "correlated": lambda rng, n, width: (
        rng.normal(size=(n, 2)) @ rng.normal(size=(2, width)) + rng.normal(0, 0.02, (n, width))
    ),
    "ties": lambda rng, n, width: rng.integers(3, size=(n, width)).astype(float),
    "duplicates": lambda rng, n, width: rng.random((7, width))[rng.integers(7, size=n)],
    "constant columns": lambda rng, n, width: rng.random((n, width)) * (rng.random(width) < 0.4),
    "heavy tails": lambda rng, n, width: rng.standard_cauchy((n, width)).clip(-1e5, 1e5),
    "uneven columns": lambda rng, n, width: (
        rng.random((n, width)) * 10.0 ** rng.integers(-5, 5, width)
    ),
    "far from zero": lambda rng, n, width: 1e5 + rng.random((n, width)),
    "tight clusters": lambda rng, n, width: (
        rng.random((4, width))[rng.integers(4, size=n)] + rng.normal(0, 1e-6, (n, width))
    ),
}
MAGNITUDES = {np.float32: [1, 1, 1e-42, 1e-20, 1e28], np.float64: [1, 1, 1e-318, 1e-200, 1e295]}


@st.composite
def cases(draw):
    """A file's vectors and bits, queries in, near and far outside the data, and an allow-list."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([1, 2, 63, 64, 65, 700, 4097, 9000]))
    width = draw(st.sampled_from([1, 2, 3, 8, 31, 32, 70]))
    dtype = draw(st.sampled_from(list(MAGNITUDES)))
    points = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, count + 4, width)
    points[-1] = points[0]
    points[-2] += 1000 * rng.normal(size=width)
    points = (points * draw(st.sampled_from(MAGNITUDES[dtype]))).astype(dtype)
    points = np.asarray(points, order=draw(st.sampled_from("CF")))
    share = draw(st.sampled_from([None, None, 0.002, 0.3, 0.95]))
    allowed = None if share is None else rng.random(count) < share
    return points[:count], draw(st.integers(2, 8)), points[count:], allowed


def assert_nearest(file, vectors, queries, k, allowed=None):
    distances, rows = file.search(queries, k, allowed=allowed)
    with np.errstate(over="ignore"):
        truth = brute_force(vectors, queries)
    listed = np.arange(len(vectors)) if allowed is None else np.flatnonzero(allowed)
    found = min(k, len(listed))
    assert distances.shape == rows.shape == (len(queries), min(k, len(vectors)))
    assert (rows[:, found:] == -1).all() and (distances[:, found:] == np.inf).all()
    distances, rows = distances[:, :found], rows[:, :found]
    precision = 1e-7 if queries.dtype == vectors.dtype == np.float32 else 1e-13
    assert_allclose(distances, np.sort(truth[:, listed], axis=1)[:, :found], rtol=precision)
    assert_allclose(distances, np.take_along_axis(truth, rows, axis=1), rtol=precision)
    assert np.isin(rows, listed).all()
    tied = distances[:, 1:] == distances[:, :-1]
    assert (rows[:, 1:] > rows[:, :-1])[tied].all()


@settings(max_examples=400)
@given(cases(), st.sampled_from([1, 5, 20, 300, 10_000]))
def test_search_equals_brute_force(case, k):
    vectors, bits, queries, allowed = case
    assert_nearest(VAFile(vectors, bits=bits), vectors, queries, k, allowed)


@settings(max_examples=150)
@given(cases(), st.sampled_from([1, 7, 100]))
def test_a_shorter_search_is_the_start_of_a_full_one(case, k):
    """A full search prunes nothing, so this holds only if no bound cuts off a tie."""
    vectors, bits, queries, allowed = case
    file = VAFile(vectors, bits=bits)
    everything = file.search(queries, len(vectors), allowed=allowed)
    for part, whole in zip(file.search(queries, k, allowed=allowed), everything, strict=True):
        assert_array_equal(part, whole[:, :k])


@settings(max_examples=300)
@given(st.data(), st.sampled_from([32, 64]), st.integers(1, 9), st.integers(1, 150))
def test_any_finite_floats_are_searched_exactly(data, precision, width, count):
    floats = st.floats(allow_nan=False, allow_infinity=False, width=precision)
    vectors = data.draw(arrays(f"float{precision}", (count, width), elements=floats))
    queries = data.draw(arrays(f"float{precision}", (2, width), elements=floats))
    assert_nearest(VAFile(vectors), vectors, np.vstack([queries, vectors[:1]]), 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_that_span_the_whole_range_are_searched_exactly(dtype):
    points = np.random.default_rng(0).uniform(-1, 1, (3020, 2)) * np.finfo(dtype).max
    points = points.astype(dtype)
    assert_nearest(VAFile(points[20:]), points[20:], points[:20], 5)


@settings(max_examples=150)
@given(cases(), st.floats(0, 1))
def test_a_radius_search_finds_every_row_up_to_and_at_the_radius(case, share):
    vectors, bits, queries, allowed = case
    file = VAFile(vectors, bits=bits)
    radius = float(file.search(queries, len(vectors))[0][0, int(share * (len(vectors) - 1))])
    all_distances, all_rows = file.search(queries, len(vectors), allowed=allowed)
    within = all_distances.astype(np.float64) <= radius
    limits, distances, rows = file.search_radius(queries, radius, allowed=allowed)
    assert_array_equal(limits, [0, *within.sum(axis=1).cumsum()])
    assert_array_equal(distances, all_distances[within])
    assert_array_equal(rows, all_rows[within])


@pytest.mark.parametrize("width", [300, 1500])
def test_wide_vectors_do_not_overflow_the_bounds(width):
    points = np.random.default_rng(0).integers(2, size=(303, width)).astype(np.float32)
    points[0] = 1 - points[3]
    assert_nearest(VAFile(points[3:]), points[3:], points[:3], 300)
    assert_nearest(VAFile(points[3:]), points[3:], points[:3], 4)


def test_more_rows_than_one_block_of_shelves_hold():
    points = np.random.default_rng(0).random((270_010, 3), np.float32)
    assert_nearest(VAFile(points[10:]), points[10:], points[:10], 20)


def test_the_scan_gives_the_same_bits():
    vectors, queries = texture_like()
    assert_array_equal(VAFile(vectors).search(queries, 50), Scan(vectors).search(queries, 50))


def test_threads_change_nothing():
    vectors, _ = texture_like()
    file = VAFile(vectors)
    assert_array_equal(file.search(vectors, 5, threads=3), file.search(vectors, 5, threads=1))


def test_most_of_a_file_is_never_read():
    vectors, queries = texture_like(50_000)
    file = VAFile(vectors)
    _, pages, distances = search_pages(file.pages, queries, 10, None, None)[2] / len(queries)
    assert pages < 0.25 * len(vectors) / 64
    assert distances < 0.01 * len(vectors)


def test_a_row_of_width_32_takes_at_most_170_bytes():
    vectors = np.random.default_rng(0).random((50_000, 32), np.float32)
    assert VAFile(vectors).nbytes <= 170 * len(vectors)


def test_loading_copies_nothing():
    saved = VAFile(texture_like()[0].repeat(2, axis=0)).to_arrays()
    for name, array in VAFile.from_arrays(saved).to_arrays().items():
        assert np.shares_memory(array, saved[name])


def test_a_file_outlives_its_input_and_a_pickle():
    vectors, queries = texture_like()
    scratch = vectors.copy()
    file = VAFile(scratch)
    scratch[:] = 0
    assert_nearest(pickle.loads(pickle.dumps(file)), vectors, queries, 5)


def test_lists_integers_and_a_single_query_are_taken():
    distances, rows = VAFile([[0, 0], [3, 4], [1, 1]]).search([1, 0.5], 9)
    assert (distances.tolist(), rows.tolist()) == ([[0.5, 1.5, 5.5]], [[2, 0, 1]])


def test_no_queries_give_no_results():
    file = VAFile(np.eye(3))
    assert file.search(np.empty((0, 3)), 2)[1].shape == (0, 2)
    assert [part.tolist() for part in file.search_radius(np.empty((0, 3)), 1)] == [[0], [], []]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda file: VAFile(np.empty((0, 3))), "at least one row"),
        (lambda file: VAFile([[0, 1], [np.nan, 1]]), "row 1 holds NaN"),
        (lambda file: VAFile([[0, 1], [2]]), "equal length"),
        (lambda file: VAFile(np.eye(3), bits=1), "bits must be"),
        (lambda file: file.search([[0, 0]], 1), "width of 3, not 2"),
        (lambda file: file.search([[0, 0, np.inf]], 1), "finite"),
        (lambda file: file.search(np.eye(3), 0), "k must be"),
        (lambda file: file.search(np.eye(3), 1.5), "k must be"),
        (lambda file: file.search(np.eye(3), 1, threads=0), "threads must be"),
        (lambda file: file.search(np.eye(3), 1, allowed=[0, 1, 2]), "one bool for each"),
        (lambda file: file.search(np.eye(3), 1, allowed=[True]), "one bool for each"),
        (lambda file: file.search_radius(np.eye(3), -1), "radius must be"),
        (lambda file: file.search_radius(np.eye(3), np.nan), "radius must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call(VAFile(np.eye(3)))
