"""Floors on real pictures. tools.quality prints the whole table."""

import numpy as np
import pytest

from tools import quality
from tools.quality_changes import badly_exposed, retaken

pytestmark = pytest.mark.usefixtures("data")


def test_brodatz_and_its_expansion():
    plain = quality.indexed().rate()
    assert plain >= 90
    assert quality.indexed().rate(expand=True) >= plain + 0.5


def test_retaken_queries():
    assert quality.indexed().rate(quality.changed(retaken)) >= 80


def test_badly_exposed_queries_under_the_photo_preset():
    assert quality.indexed(preset="photo").rate(quality.changed(badly_exposed)) >= 85


def test_dim_16_bit_data_ranks_like_8_bit_data():
    tiles, labels = quality.tiles_of("Brodatz-1008")
    dim = quality.built(tiles.astype(np.uint16), labels)
    assert dim.rate() == pytest.approx(quality.indexed().rate(), abs=1)


def test_the_reranker_beats_its_filter_on_the_smallest_tiles():
    tiles = quality.tiles_of("Brodatz-1008")[0][4::18]
    small = tiles.reshape(-1, 4, 32, 4, 32).transpose(0, 1, 3, 2, 4).reshape(-1, 32, 32)
    index = quality.built(small, np.arange(len(small)) // 16)
    assert index.rate() > index.rate(ranking="gabor") + 5


def test_a_collection_of_small_classes_is_not_harmed_by_false_neighbours():
    tiles, labels = quality.tiles_of("Brodatz-1008")
    four = np.isin(np.arange(len(tiles)) % 9, [0, 1, 3, 4])
    assert quality.built(tiles[four], labels[four]).rate() >= 91
