import numpy as np
import pytest

from wold_index.backends.contract import brute_force, texture_like
from wold_index.backends.faiss import FaissHNSW, FaissIVF


@pytest.fixture(scope="module")
def collection():
    vectors, queries = texture_like(12_000)
    return vectors, queries, brute_force(vectors, queries).argsort(axis=1)[:, :10]


def recall(backend, queries, truth):
    rows = backend.search(queries, truth.shape[1])[1]
    return (rows[:, :, None] == truth[:, None]).any(axis=2).mean()


@pytest.mark.parametrize(
    ("kind", "build", "narrow"),
    [
        (FaissIVF, {}, {"nprobe": 1}),
        (FaissHNSW, {"m": 4}, {"ef_search": 1}),
    ],
)
def test_the_default_search_is_thorough_and_an_option_narrows_it(
    collection, kind, build, narrow, capfd
):
    vectors, queries, truth = collection
    built = kind.build(vectors, build, 1)
    assert recall(built, queries, truth) >= 0.98
    assert recall(kind.load(built.save(), narrow), queries, truth) < 0.95
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", [FaissIVF, FaissHNSW])
def test_thousands_of_blank_tiles_cost_no_recall(collection, kind):
    vectors, queries, _ = collection
    vectors = np.concatenate([vectors, vectors])
    vectors[np.random.default_rng(0).random(len(vectors)) < 0.4] = 0.5
    tenth = np.sort(brute_force(vectors, queries), axis=1)[:, 9:10]
    distances = kind.build(vectors, {}, 1).search(queries, 10)[0]
    assert np.mean(distances <= tenth * 1.00001) >= 0.99


def test_more_lists_than_rows_are_cut_down_quietly(capfd):
    vectors, queries = texture_like(20)
    rows = FaissIVF.build(vectors, {"nlist": 4096}, 1).search(queries, 3)[1]
    np.testing.assert_array_equal(rows, brute_force(vectors, queries).argsort(axis=1)[:, :3])
    assert capfd.readouterr().err == ""
