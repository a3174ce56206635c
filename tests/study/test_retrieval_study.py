import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import cdist

import wold_index as wi
from tests.support import gammas, noise, save, save_textures, textures
from wold_index.errors import InvalidInputError
from wold_index.features.filtering import f_mu_sigma
from wold_index.models.equalizer import NORMALIZERS
from wold_index.study import retrieval_study


def rates(study):
    return dict(zip(*study.table.select(["method", "rate"]).to_pydict().values(), strict=True))


def by_class(study, column="rate"):
    return {row["class"]: row[column] for row in study.tables["classes"].to_pylist()}


def plain_relevance(distances, labels):
    """(n, n − 1): whether each query's first, second… hit is a classmate."""
    labels = np.asarray(labels)
    order = np.argsort(distances + np.diag(np.full(len(labels), np.inf)), kind="stable")[:, :-1]
    return labels[order] == labels[:, None]


def plain_rate(distances, labels):
    return np.mean([row[: row.sum()].mean() for row in plain_relevance(distances, labels)])


@pytest.fixture(scope="module")
def hard():
    """Tiles whose classes overlap, so that methods differ."""
    tiles = np.array([noise(seed) for seed in range(60)])
    return tiles, np.digitize(tiles.std(axis=(1, 2)), [20, 28, 36])


def test_scores_follow_their_definitions():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(5), [3, 5, 8, 14, 110]))
    distances = rng.random((140, 140)) - 0.3 * (labels == labels[:, None])  # not symmetric
    study = retrieval_study(distances=distances, classes=labels)

    relevant = plain_relevance(distances, labels)
    assert rates(study) == {"distances": pytest.approx(plain_rate(distances, labels))}
    assert study.table["first_hit"][0].as_py() == pytest.approx(relevant[:, 0].mean())
    curves, found = study.tables["curves"], relevant.cumsum(axis=1)
    sizes = curves["retrieved"].to_numpy()
    assert sizes[:100].tolist() == list(range(1, 101)) and sizes[-1] == 139
    np.testing.assert_allclose(curves["precision"], found.mean(axis=0)[sizes - 1] / sizes)
    np.testing.assert_allclose(curves["recall"], (found / found[:, -1:]).mean(axis=0)[sizes - 1])
    assert curves["recall_low"][-1].as_py() >= curves["recall_low"][-2].as_py()
    assert by_class(study)["2"] == pytest.approx(relevant[labels == 2, :7].mean())


def test_ties_score_the_mean_over_every_order_of_the_items():
    labels = np.array([0, 0, 0, 1, 1, 1])
    distances = np.random.default_rng(1).integers(0, 2, (6, 6)).astype(float)
    orders = map(list, itertools.permutations(range(6)))
    expected = np.mean([plain_rate(distances[np.ix_(o, o)], labels[o]) for o in orders])
    assert rates(retrieval_study(distances=distances, classes=labels))[
        "distances"
    ] == pytest.approx(expected)


def test_identical_items_score_chance_in_every_class_however_they_are_named():
    tiles, labels = np.tile(noise(0), (180, 1, 1)), np.repeat(list("abcdef"), 30)
    methods = ["fused", "wold", "gabor", "gamma-standard"]
    study = retrieval_study(tiles, classes=labels, methods=methods, candidates=16, queries=24)
    np.testing.assert_allclose(study.tables["classes"]["rate"], 29 / 179)


def test_the_papers_descriptors_are_l1_between_normalized_vectors(hard):
    tiles, labels = hard
    raw = {"gamma": wi.gabor_gamma(tiles), "mu-sigma": f_mu_sigma(tiles.astype(np.float32))}
    expected = {}
    for (kind, values), (name, normalizer) in itertools.product(raw.items(), NORMALIZERS.items()):
        vectors = normalizer().fit_transform(values)
        expected[f"{kind}-{name}"] = plain_rate(cdist(vectors, vectors, "cityblock"), labels)
    assert len(set(expected.values())) == 4
    assert rates(retrieval_study(raw["mu-sigma"], classes=labels)) == pytest.approx(expected)
    from_tiles = rates(retrieval_study(tiles, classes=labels))
    assert list(from_tiles) == ["fused", "wold", "mrsar", "gabor", *expected]
    assert {name: from_tiles[name] for name in expected} == pytest.approx(expected)


def test_a_ranking_scores_what_searches_return_after_adds_and_deletes(hard, tmp_path):
    tiles, labels = hard
    metadata = [{"kind": int(label), "other": 1} for label in labels]
    index = wi.Index.build(tmp_path / "index", tiles[:50], metadata=metadata[:50])
    index.add(tiles[50:], metadata=metadata[50:])
    index.delete(["3", "55"])
    shares = []
    for item in index.scan().to_pylist():
        hits = index.search_by_id(item["id"], index.count({"kind": item["kind"]}) - 1)
        shares.append(np.mean([hit.metadata["kind"] == item["kind"] for hit in hits]))
    study = retrieval_study(index, classes="kind")
    assert rates(study)["fused"] == pytest.approx(np.mean(shares))
    assert "f_μσ is left out, since '0' was not added from a file" in study.notes[-1]
    with pytest.raises(InvalidInputError, match="which column holds the classes: 'kind', 'other'"):
        retrieval_study(index)


def test_classes_come_from_the_first_folders_that_differ(tmp_path):
    for name, texture in itertools.islice(textures().items(), 3):
        for part in range(4):
            folder = tmp_path / "all" / name / f"batch {part % 2}"
            save(folder / f"{part}.png", texture[:, 64 * part : 64 * part + 64])
    save(tmp_path / "stray.png", texture[:, :64])
    (tmp_path / "all" / name / "cut.png").write_bytes((folder / "3.png").read_bytes()[:500])
    study = retrieval_study(tmp_path, methods="fused")
    assert by_class(study) == dict.fromkeys(list(textures())[:3], 1.0)
    assert "without a class, which are left out: 1." in study.notes[0]
    assert "could not be read, and are left out: 1." in study.notes[1]


def test_tiles_are_classed_by_source_and_overlapping_ones_do_not_count(tmp_path):
    folder = save_textures(tmp_path, 3)
    study = retrieval_study(folder, tile=128, stride=64, methods=["gabor", "mu-sigma-rayleigh"])
    assert set(by_class(study, "items").values()) == {9}
    # The middle tile overlaps all the others. Corners keep five classmates, and edges three.
    assert study.table["queries"].to_pylist() == [24, 24]
    assert study.table["classmates"].to_pylist() == [4, 4]
    assert rates(study) == {"gabor": 1, "mu-sigma-rayleigh": 1}


def test_across_sources_gives_no_credit_for_the_querys_own_picture():
    first, second = list(textures().values())[:2]
    pictures, options = [first, second, first[::-1, ::-1], second[::-1, ::-1]], {"tile": 128}
    options |= {"classes": ["a", "a", "b", "b"], "methods": "gabor"}
    assert rates(retrieval_study(pictures, **options))["gabor"] > 0.25
    assert rates(retrieval_study(pictures, across_sources=True, **options))["gabor"] == 0


def test_vectors_take_classes_from_their_own_table_or_from_a_csv_file(tmp_path):
    gamma, names = gammas(40), [f"v{number}" for number in range(40)]
    labels = ["near", "far", None, "near"] * 10
    gamma[1::4] += 2
    expected = retrieval_study(
        np.delete(gamma, slice(2, None, 4), 0), classes=["near", "far", "near"] * 10
    )
    pq.write_table(
        pa.table({"id": names, "gamma": list(gamma), "kind": labels}), tmp_path / "v.parquet"
    )
    assert retrieval_study(tmp_path / "v.parquet").tables == expected.tables
    lines = [f"{name};{label or ''}" for name, label in zip(names, labels, strict=True)]
    (tmp_path / "v.csv").write_text("\r\n".join(["id;sort", *lines[::-1]]), "utf-8-sig")
    from_csv = retrieval_study(tmp_path / "v.parquet", metadata=tmp_path / "v.csv", classes="sort")
    assert from_csv.tables == expected.tables
    by_name = dict(zip(names, labels, strict=True))
    assert retrieval_study(tmp_path / "v.parquet", classes=by_name).tables == expected.tables


@pytest.mark.parametrize(
    "labels",
    [
        pa.chunked_array([[1, 2, None] * 3]),
        pd.Series([1, 2, None] * 3, dtype="Int64"),
        np.array([1, "2", np.nan] * 3, object),
        ["1", "2", ""] * 3,
    ],
)
def test_a_missing_label_is_no_class_however_it_is_written(labels):
    assert by_class(retrieval_study(gammas(9), classes=labels), "items") == {"1": 3, "2": 3}


def test_where_limits_both_queries_and_hits(hard, tmp_path):
    gamma, labels = wi.gabor_gamma(hard[0]), hard[1]
    metadata = [{"kind": int(label), "even": n % 2 == 0} for n, label in enumerate(labels)]
    index = wi.Index.from_vectors(tmp_path / "index", gamma, metadata=metadata)
    vectors = wi.RayleighEqualizer().fit_transform(gamma)[::2]
    study = retrieval_study(index.path, classes="kind", where={"even": True}, methods="gabor")
    expected = plain_rate(cdist(vectors, vectors, "cityblock"), labels[::2])
    assert rates(study)["gabor"] == pytest.approx(expected)


def test_a_sample_of_queries_is_seeded_and_searches_everything():
    labels = np.arange(300) % 10
    options = {"distances": np.abs(labels - labels[:, None]), "classes": labels, "queries": 50}
    study = retrieval_study(**options, threads=2)
    assert study.tables == retrieval_study(**options, threads=1).tables
    assert study.table.select(["rate", "queries", "classmates"]).to_pylist() == [
        {"rate": 1, "queries": 50, "classmates": 29}
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": None}, "no classes to score against"),
        ({"classes": "aabb"}, "one of 'folder', 'source', not 'aabb'"),
        ({"classes": [1, 1, 1, 1]}, "two classes or more"),
        ({"classes": [1, 2, 3, 4]}, "no item has a classmate"),
        ({"classes": [1, 2]}, "2 labels for 4 items"),
        ({"classes": 4}, "a name or a list of labels"),
        ({"methods": "best"}, "each of methods must be one of"),
        ({"methods": []}, "nothing to compare"),
        ({"methods": "fused"}, "needs images or an index"),
        ({"methods": "mu-sigma-rayleigh"}, "f_γ has lost it"),
        ({"candidates": 5}, "are for rankings"),
        ({"tile": 64}, "tile does not apply to vectors"),
        ({"distances": np.ones((4, 3))}, "square matrix"),
        ({"distances": np.ones((5, 5))}, "5 rows for 4 items"),
        ({"distances": np.full((4, 4), np.nan)}, "row 0 .* holds NaN"),
        ({"distances": {"gamma-standard": np.ones((4, 4))}}, "another name"),
        ({"distances": "missing.npy"}, "cannot read the distances"),
        ({"source": None}, "give images, an index or vectors"),
        ({"source": "missing"}, "no file or folder at 'missing'"),
        ({"source": -gammas(4)}, "some are negative"),
        ({"source": -np.ones((4, 62))}, "negative"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        retrieval_study(**{"source": gammas(4), "classes": [1, 1, 2, 2]} | options)


def test_the_rayleigh_papers_order_of_descriptors_holds_on_brodatz(data):
    from tools.datasets import brodatz

    tiles, labels = brodatz()
    found = rates(retrieval_study(f_mu_sigma(tiles), classes=labels))
    assert found["gamma-standard"] < found["gamma-rayleigh"] < found["mu-sigma-rayleigh"]
    assert found["mu-sigma-rayleigh"] - found["gamma-rayleigh"] < 0.03


def test_few_candidates_cost_rate_though_the_curves_search_deeper():
    pictures, options = list(textures(6).values()), {"tile": 64, "methods": "fused"}
    found = [retrieval_study(pictures, candidates=count, **options) for count in (1, 100)]
    assert rates(found[0])["fused"] < rates(found[1])["fused"]
