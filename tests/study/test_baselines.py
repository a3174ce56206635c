import numpy as np
import pytest

from tests.support import textures
from tools import baselines
from wold_index.study import retrieval_study


@pytest.fixture(scope="module")
def tiles():
    quarters = np.array(list(textures(6).values()), np.float32).reshape(6, 2, 128, 2, 128)
    return quarters.swapaxes(2, 3).reshape(24, 128, 128)


@pytest.mark.parametrize(
    "method", [baselines.shift_invariant_pca, baselines.tree_structured_wavelets, baselines.tamura]
)
def test_each_baseline_tells_plainly_different_textures_apart(tiles, method):
    study = retrieval_study(distances=method(tiles), classes=np.arange(24) // 4)
    assert study.table["rate"][0].as_py() > 0.8


def test_pca_of_magnitudes_ignores_shifts(tiles):
    distances = baselines.shift_invariant_pca(
        np.stack([np.roll(tiles[0], (9, 31), (0, 1)), *tiles])
    )
    assert distances[0, 1] < 1e-4 * distances[0, 2]


def test_tamuras_features_mean_what_they_say():
    noise = np.random.default_rng(0).normal(128, 30, (128, 128))
    blocks = noise[:16, :16].repeat(8, 0).repeat(8, 1)
    assert baselines.coarseness(blocks) > 2 * baselines.coarseness(noise)
    assert baselines.contrast(noise) == pytest.approx(30 / 3**0.25, rel=0.02)
    assert baselines.directionality(np.tile(noise[0], (128, 1))) == 1
    assert abs(baselines.directionality(noise)) < 0.1
