import numpy as np
import pytest

import wold_index as wi
from tools import datasets


@pytest.fixture(scope="module")
def brodatz(data):
    return datasets.brodatz()


@pytest.fixture(scope="module")
def bulk(brodatz, tmp_path_factory):
    return wi.Index.build(tmp_path_factory.mktemp("bulk") / "index", brodatz[0].astype(np.uint8))


def rate(index, labels, **options):
    found = [index.search_by_id(str(row), 8, **options).ids for row in range(len(labels))]
    return 100 * np.mean(labels[np.array(found, int)] == labels[:, None])


def test_the_reranker_beats_its_filter(brodatz, bulk):
    assert rate(bulk, brodatz[1]) >= 90
    assert 76 < rate(bulk, brodatz[1], ranking="gabor") < 80


def test_one_tile_at_a_time_ranks_like_the_bulk_build(brodatz, bulk, path):
    index = wi.Index.create(path)
    for tile in brodatz[0].astype(np.uint8):
        index.add(tile)
    assert abs(rate(index, brodatz[1]) - rate(bulk, brodatz[1])) <= 1
    assert sum(file.stat().st_size for file in path.iterdir()) <= 2 * bulk.info()["bytes"]


def test_dim_16_bit_data_ranks_like_8_bit_data(brodatz, bulk, path):
    dim = wi.Index.build(path, brodatz[0].astype(np.uint16))
    assert abs(rate(dim, brodatz[1]) - rate(bulk, brodatz[1])) <= 1


def test_every_sample_file_is_indexed_or_names_the_option_it_needs(data, path):
    index = wi.Index.build(path, data / "formats")
    assert len(index) > 150
    for name, problem in index.report.failed.items():
        assert any(
            cause in problem for cause in ("value_range", "band=", "resolution=", "32×32")
        ), name
