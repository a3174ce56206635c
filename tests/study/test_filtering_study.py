import numpy as np
import pytest

import wold_index as wi
from tests.support import save_textures
from wold_index.backends.contract import brute_force, texture_like
from wold_index.errors import InvalidInputError
from wold_index.study.filtering import filtering_study, filtering_table, plain_candidates


@pytest.fixture(scope="module")
def gamma():
    """Skewed, correlated columns, as raw γ has."""
    return np.sqrt(-np.log(texture_like(6000)[0])) * 10


@pytest.mark.parametrize("bits", [2, 5, 8])
def test_plain_candidates_follow_their_definition(bits):
    vectors, queries = texture_like(800)
    edges = np.linspace(vectors.min(axis=0), vectors.max(axis=0), 2**bits + 1, dtype=float)
    cells = (vectors[:, None] >= edges[1:-1]).sum(axis=1)
    low, high = (np.take_along_axis(edges, cells + side, axis=0) for side in (0, 1))
    lower = np.abs(queries[:, None].clip(low, high) - queries[:, None]).sum(axis=2)
    upper = np.maximum(queries[:, None] - low, high - queries[:, None]).sum(axis=2)
    truth = brute_force(vectors, queries)
    assert (lower <= truth + 1e-6).all() and (truth <= upper + 1e-6).all()
    expected = (lower <= np.sort(upper, axis=1)[:, 19:20]).sum(axis=1)
    np.testing.assert_allclose(plain_candidates(vectors, queries, 20, bits), expected, atol=1)


def test_fewer_bits_leave_more_candidates_and_pages_save_bytes(gamma):
    rows = filtering_table(gamma).to_pylist()
    assert [(row["normalization"], row["bits"]) for row in rows] == [
        (name, bits) for name in ("standard", "rayleigh") for bits in (8, 7, 6, 5, 4)
    ]
    for part in (rows[:5], rows[5:]):
        assert part[0]["vectors"] == len(gamma) - 200
        assert np.all(np.diff([20] + [row["plain_candidates"] for row in part]) > 0)
        assert 20 <= part[0]["distances"] < part[-1]["distances"]
        assert part[0]["pages"] < part[0]["all_pages"]
        assert part[0]["bytes"] < part[0]["plain_bytes"]


def test_given_queries_and_mean_std_vectors_are_taken(gamma):
    mean_std = np.hstack([gamma[:, :30].repeat(2, axis=1), gamma[:, 30:]])
    direct = filtering_table(gamma[:500], gamma[-5:], bits=[6])
    assert direct["vectors"].to_pylist() == [500, 500]
    assert filtering_table(mean_std[:500], mean_std[-5:], bits=[6]) == direct


def test_a_few_identical_vectors_are_all_candidates():
    table = filtering_table(np.ones((4, 32)), bits=[8])
    assert table["plain_candidates"].to_pylist() == [3, 3]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((1, 32), {}, "at least one vector"),
        ((0, 32), {}, "at least one vector"),
        ((9, 31), {}, "width of 32 or 62"),
        ((9, 32), {"bits": [9]}, "bits must be"),
        ((9, 32), {"k": 0}, "k must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shape, options, message):
    with pytest.raises(InvalidInputError, match=message):
        filtering_table(np.ones(shape), **options)


def test_equalizing_real_gamma_leaves_fewer_candidates(data):
    from tools.datasets import brodatz
    from wold_index.features import gabor

    table = filtering_table(gabor.measure(brodatz()[0])["gamma"], bits=[5])
    standard, rayleigh = table["plain_candidates"].to_pylist()
    assert rayleigh < 0.7 * standard


def test_a_folder_its_index_and_its_vectors_give_one_table(tmp_path):
    folder = save_textures(tmp_path / "pictures", 4)
    index = wi.Index.build(tmp_path / "index", folder, tile=32)
    index.export(tmp_path / "vectors.parquet")
    expected = filtering_table(index.descriptors(index.scan()["id"]).gamma, k=5)
    assert filtering_study(folder, tile=32, k=5).table == expected
    assert filtering_study(index.path, k=5).table == expected
    assert filtering_study(tmp_path / "vectors.parquet", k=5).table == expected
    with pytest.raises(InvalidInputError, match="tile does not apply to an index"):
        filtering_study(index, tile=32)
