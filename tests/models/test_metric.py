import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from wold_index.features.describe import describe_regions
from wold_index.features.evidence import WIDTH, gather_evidence
from wold_index.features.probes import KINDS, measure_probes
from wold_index.features.recipe import Recipe
from wold_index.features.synthesis import sample_textures
from wold_index.models.fitted import Models, fit_models
from wold_index.models.metric import UNIT, Metric
from wold_index.models.neighbours import likely_pairs
from wold_index.models.prior import built_in
from wold_index.ranking.records import derive_records

RECIPE = Recipe.for_preset("default")
PICTURES = np.array(list(sample_textures(24, 128).values()), np.float32)
TILES = PICTURES.reshape(24, 2, 64, 2, 64).transpose(0, 1, 3, 2, 4).reshape(96, 64, 64)
LABELS = np.arange(96) // 4


@pytest.fixture(scope="module")
def described():
    return describe_regions(TILES, RECIPE)


@pytest.fixture(scope="module")
def probes():
    return measure_probes(TILES, RECIPE)


def rate(metric, evidence):
    points = metric.embed(evidence)[:, 0] / UNIT
    return np.mean(LABELS[np.argsort(-points @ points.T)[:, 1:4]] == LABELS[:, None])


def test_an_embedding_is_the_direction_of_the_projected_evidence(described, probes):
    evidence = gather_evidence(described)
    metric = Metric.fit(evidence, probes)
    points = np.einsum("ni,kij->nkj", (evidence - metric.centre).astype(float), metric.axes)
    points[:, :, 0] = 3
    points /= np.linalg.norm(points, axis=2, keepdims=True)
    np.testing.assert_allclose(metric.embed(evidence) / UNIT, points, atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, 3, 7, 96])
def test_a_fit_to_any_number_of_items_tells_other_textures_apart(described, probes, count):
    evidence = gather_evidence(described)
    assert rate(Metric.fit(evidence[:count], probes[:count]), evidence) > 0.85


def test_blank_tiles_and_copies_do_not_set_the_metric(described, probes):
    blank = np.linspace(0, 255, 60, dtype=np.float32)[:, None, None] * np.ones((64, 64), "f")
    blank[::2, 5, 5] += 1
    evidence = gather_evidence(described)
    crowded = np.vstack([*[evidence] * 8, gather_evidence(describe_regions(blank, RECIPE))])
    metric = Metric.fit(crowded, np.vstack([probes, measure_probes(blank, RECIPE)]))
    assert rate(metric, evidence) > rate(Metric.fit(evidence, probes), evidence) - 0.02


def test_a_fit_does_not_depend_on_blas_threads_or_on_the_order_of_items(described, probes):
    evidence = gather_evidence(described)
    with threadpool_limits(2):
        first = Metric.fit(evidence, probes)
    assert np.array_equal(first.axes, Metric.fit(evidence[::-1], probes).axes)


@pytest.mark.parametrize("preset", ["default", "photo"])
def test_records_depend_neither_on_their_batch_nor_on_saving_the_models(described, probes, preset):
    recipe = Recipe.for_preset(preset)
    models = fit_models(described, probes, recipe)
    loaded = Models.from_arrays(models.to_arrays())
    alone = [derive_records(described.take([row]), loaded, recipe) for row in range(96)]
    assert np.concatenate(alone).tobytes() == derive_records(described, models, recipe).tobytes()


def test_a_probe_depends_on_its_item_alone(probes):
    assert np.array_equal(measure_probes(TILES[5:6], RECIPE), probes[5:6])


@pytest.mark.parametrize("preset", ["default", "photo"])
@pytest.mark.parametrize("shape", [(32, 32), (33, 500), (300, 40)])
def test_probes_of_degenerate_regions_are_finite(preset, shape):
    y, x = np.indices(shape)
    regions = np.array([0 * x, 0 * x + 100.1, 0 * x + 255, x % 2 * 255, (x + y == 9) * 255], "f")
    found = measure_probes(regions, Recipe.for_preset(preset))
    assert found.shape == (5, KINDS * WIDTH)
    assert np.isfinite(found).all()


@pytest.mark.parametrize("size", [2, 3, 4, 9])
def test_pairs_that_cross_between_small_classes_weigh_little(size):
    rng = np.random.default_rng(0)
    labels = np.arange(60 * size) // size
    points = rng.standard_normal((60, 8))[labels] + 0.1 * rng.standard_normal((len(labels), 8))
    pairs = likely_pairs(points / np.linalg.norm(points, axis=1, keepdims=True), indirect=True)
    true = labels[pairs.first] == labels[pairs.second]
    assert pairs.weights[true].sum() > 0.4 * len(labels)
    assert pairs.weights[~true].sum() < 0.05 * pairs.weights.sum()


@pytest.mark.usefixtures("data")
def test_the_built_in_statistics_are_those_of_todays_features():
    from tools import fit_prior

    sources = fit_prior.pictures(np.random.default_rng(0))
    fresh = fit_prior.evidence([fit_prior.window(picture) for picture in sources])
    np.testing.assert_allclose(fresh.mean(axis=0), built_in().centre, atol=2e-3)
