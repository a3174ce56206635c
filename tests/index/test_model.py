"""Random operations against a dict and brute force."""

import numpy as np
import pytest

import wold_index as wi
from tests.support import gammas
from wold_index.index import writer


def check(index, model, rng):
    rows = {row.pop("id"): row for row in index.scan().to_pylist()}
    assert len(index) == len(rows) == len(model)
    assert {name: row["n"] for name, row in rows.items()} == {k: n for k, (_, n) in model.items()}
    query, limit, k = gammas(1, rng), int(rng.integers(1, 11)), int(rng.integers(1, 40))
    names = sorted(name for name, (_, n) in model.items() if n is not None and n < limit)
    hits = index.search_by_vector(query, k, where={"n": {"lt": limit}})
    if not names:
        assert not hits
        return
    equalize = index.snapshot.models.filter_vectors
    vectors = equalize(np.array([model[name][0] for name in names])).astype(np.float64)
    distances = np.abs(vectors - equalize(query)).sum(axis=1)
    best = np.argsort(distances, kind="stable")[:k]
    assert hits.ids == [names[row] for row in best]
    np.testing.assert_allclose(hits.distances, distances[best], rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_agree_with_a_dict(path, seed, monkeypatch):
    # Shrink the thresholds, so that a few hundred rows meet backends, merges and full segments.
    monkeypatch.setattr(writer, "LEAST_BACKEND_ROWS", 20)
    monkeypatch.setattr(writer, "_ALWAYS_MERGED_ROWS", 2)
    monkeypatch.setattr(writer, "BATCH_ROWS", 32)
    monkeypatch.setattr(writer, "MAX_SEGMENT_ROWS", 128)
    rng = np.random.default_rng(seed)
    pool = gammas(150, rng)  # few enough for many duplicates
    index = wi.Index.from_vectors(path, pool[:1], ids="first", metadata={"n": 0})
    model, most_segments = {"first": (pool[0], 0)}, 0
    for _ in range(120):
        names = [f"é{n}" for n in rng.choice(400, rng.choice([1, 1, 3, 10, 60]), replace=False)]
        step, n = rng.integers(20), int(rng.integers(10))
        if step < 10:
            vectors = pool[rng.integers(len(pool), size=len(names))]
            report = index.add(vectors, ids=names, metadata={"n": n} if step < 7 else None)
            assert report.replaced == len(model.keys() & names) == len(names) - report.added
            for name, vector in zip(names, vectors, strict=True):
                model[name] = vector, n if step < 7 else model.get(name, (0, None))[1]
        elif step < 13:
            assert index.delete(names) == len([model.pop(name) for name in model.keys() & names])
        elif step < 14:
            index.delete(where={"n": n})
            model = {name: item for name, item in model.items() if item[1] != n}
        elif step < 17:
            index.update_metadata(known := sorted(model.keys() & names), {"n": n})
            model |= {name: (model[name][0], n) for name in known}
        elif step < 18:
            index.compact()
        else:
            index = wi.Index.open(path)
        check(index, model, rng)
        most_segments = max(most_segments, index.info()["segments"])
    index.verify()
    needed = {file.name for file in index.snapshot.manifest.files()} | {"manifest.json", "lock"}
    assert {file.name for file in path.iterdir()} == needed
    assert 3 <= most_segments <= 12
