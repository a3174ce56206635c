import numpy as np

import wold_index as wi
from tools import datasets


def test_the_paper_preset_reproduces_liu_and_picard(data, tmp_path):
    tiles, labels = datasets.brodatz()
    rows = np.random.default_rng(0).permutation(len(tiles))  # ties go by id, not by class
    tiles, labels = tiles[rows].astype(np.uint8), labels[rows]
    with wi.Index.build(tmp_path / "paper.wold", tiles, preset="paper") as index:

        def rate(ranking, queries):
            hits = [index.search_by_id(str(row), 8, ranking=ranking).ids for row in queries]
            return np.mean(labels[np.array(hits).astype(int)] == labels[queries, None])

        assert rate("wold", np.arange(len(tiles))) >= 0.72
        for picture in (3, 52):
            (queries,) = np.nonzero(labels == picture - 1)
            assert rate("wold", queries) >= max(rate("mrsar", queries), 0.85)
