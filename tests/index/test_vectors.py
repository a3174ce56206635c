import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wold_index as wi
from tests.support import gammas, noise
from wold_index import errors


def test_search_is_l1_between_equalized_vectors(path):
    gamma, query = gammas(3000), gammas(1, seed=1)
    equalizer = wi.RayleighEqualizer().fit(gamma)
    distances = np.abs(equalizer.transform(gamma) - equalizer.transform(query)).sum(axis=1)
    hits = wi.Index.from_vectors(path, gamma).search_by_vector(query[0], 20)
    assert hits.ids == [str(row) for row in np.argsort(distances)[:20]]
    np.testing.assert_allclose(hits.distances, np.sort(distances)[:20], rtol=1e-5)
    assert hits[0].box is None


@pytest.mark.parametrize("backend", ["va", "faiss-flat", "faiss-ivf", "faiss-hnsw"])
def test_where_gives_k_hits_whenever_k_items_match(path, backend):
    gamma = gammas(4000)
    gamma[::100] += 30  # the few that match lie far from the query
    numbers = pa.table({"n": np.arange(4000) % 100})
    options = {"nprobe": 1} if backend == "faiss-ivf" else None
    index = wi.Index.from_vectors(
        path, gamma, metadata=numbers, backend=backend, backend_options=options
    )
    index.delete(["0", "100"])
    for where, k, count in [({"n": 0}, 30, 30), ({"n": 0}, 50, 38), ({"n": {"lt": 50}}, 900, 900)]:
        hits = index.search_by_id("1", k, where=where)
        assert len(set(hits.ids)) == count
        assert set(hits.ids) <= set(index.scan(where)["id"].to_pylist()) - {"1"}


def test_vectors_come_from_files_in_several_layouts(tmp_path):
    mean_std = np.random.default_rng(0).rayleigh(3, (20, 62))
    gamma, ids = wi.gamma_from_mean_std(mean_std), [f"v{n}" for n in range(20)]
    np.save(tmp_path / "a.npy", mean_std)
    pq.write_table(pa.table({"id": ids, "v": list(gamma), "n": range(20)}), tmp_path / "b.parquet")
    wide = {f"f{n}": column for n, column in enumerate(mean_std.T)}
    pq.write_table(pa.table({"id": ids, **wide}), tmp_path / "c.parquet")
    for name in ("a.npy", "c.parquet", "b.parquet"):
        own = ids if name == "a.npy" else None
        index = wi.Index.from_vectors(tmp_path / f"{name}.wold", tmp_path / name, ids=own)
        np.testing.assert_array_equal(index.descriptors(ids).gamma, gamma)
        assert index.search_by_vector(mean_std[7]).ids[0] == "v7"
    assert index.get("v7").to_pylist() == [{"id": "v7", "n": 7}]


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (np.full((2, 32), np.nan), "NaN"),
        (np.ones((2, 31)), "width"),
        (-np.ones((2, 32)), "negative"),
        (-np.ones((2, 62)), "negative"),
        (np.full((2, 32), 1e300), "float32"),
        (np.ones((0, 32)), "no images or vectors"),
        ("missing.npy", "cannot read"),
        (pa.table({"v": [[1.0] * 32, [1.0]]}), "one width"),
        (pa.table({"text": ["a"]}), "needs one column"),
    ],
)
def test_bad_vectors_name_their_cause_and_leave_nothing(path, vectors, cause):
    with pytest.raises(errors.InvalidInputError, match=cause):
        wi.Index.from_vectors(path, vectors)
    assert not path.exists()


def test_rankings_that_lack_their_features_say_so(path, tiled):
    tiles = np.stack([noise(seed) for seed in range(5)])
    index = wi.Index.from_vectors(path, wi.gabor_gamma(tiles))
    assert index.search(tiles[3]).ids[0] == "3"
    for ranking in ("fused", "wold", "mrsar", "harmonic"):
        with pytest.raises(errors.MissingFeatureError, match=ranking):
            index.search_by_id("0", ranking=ranking)
        with pytest.raises(errors.MissingFeatureError, match=ranking):
            tiled.search_by_vector(gammas(1), ranking=ranking)
    stored = tiled.descriptors("sand-1.png#0,0").gamma[0]
    assert tiled.search_by_vector(stored).ids[0] == "sand-1.png#0,0"
