import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from wold_index import RayleighEqualizer
from wold_index.backends.contract import texture_like
from wold_index.errors import ImageError, InvalidInputError
from wold_index.features import gabor
from wold_index.integrations.sklearn import (
    GaborTransformer,
    GammaNormalizer,
    VANeighborsTransformer,
)


@parametrize_with_checks([VANeighborsTransformer(), VANeighborsTransformer(mode="connectivity")])
def test_the_neighbours_transformer_is_a_proper_estimator(estimator, check):
    check(estimator)


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_graphs_equal_scikit_learns(mode, dtype):
    samples, queries = (part.astype(dtype) for part in texture_like(600))
    ours = VANeighborsTransformer(mode=mode, n_neighbors=7, n_jobs=-1)
    theirs = KNeighborsTransformer(mode=mode, n_neighbors=7, metric="manhattan")
    assert_same_graph(ours.fit_transform(samples), theirs.fit_transform(samples))
    assert_same_graph(ours.transform(queries), theirs.transform(queries))
    assert_same_graph(ours.kneighbors_graph(mode=mode), theirs.kneighbors_graph(mode=mode))


def test_a_sample_is_not_its_own_neighbour_among_copies():
    fitted = VANeighborsTransformer(n_neighbors=2).fit(np.ones((5, 3)))
    assert fitted.kneighbors()[1].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_too_many_neighbours_are_refused():
    with pytest.raises(InvalidInputError, match=r"6 neighbours are needed.*only 5"):
        VANeighborsTransformer(n_neighbors=5).fit_transform(np.eye(5))


@pytest.fixture(scope="module")
def stripes():
    """Noisy stripes of three directions, and their labels."""
    rng, labels = np.random.default_rng(0), np.arange(36) % 3
    y, x = np.mgrid[:64, :64]
    waves = np.array([np.sin((x, y, x + y)[label] + rng.uniform(0, 6)) for label in labels])
    return (128 + 30 * waves + rng.uniform(-60, 60, waves.shape)).astype(np.uint8), labels


def test_every_form_of_image_gives_its_gamma(stripes, tmp_path):
    tiles = stripes[0]
    paths = [str(tmp_path / f"{number}.png") for number in range(len(tiles))]
    for tile, path in zip(tiles, paths, strict=True):
        Image.fromarray(tile).save(path)
    expected = gabor.measure(tiles.astype(np.float32))["gamma"]
    backwards = range(len(paths), 0, -1)
    for images in (
        tiles,
        tiles[..., None].repeat(3, axis=3),
        paths,
        [Image.fromarray(tile) for tile in tiles],
        pd.Series(paths, backwards),
        pd.DataFrame({"path": paths}, backwards),
    ):
        assert_allclose(GaborTransformer(n_jobs=2).transform(images), expected, rtol=1e-4)
    heights = GaborTransformer(value_range=(0, 2550)).transform(tiles * 10.0)
    assert_allclose(heights, expected, rtol=1e-4)


def test_columns_are_named_for_their_filters(stripes):
    table = pd.DataFrame({"picture": list(stripes[0][:2]), "price": [3, 4]})
    columns = ColumnTransformer([("texture", GaborTransformer(), "picture")])
    gamma = columns.set_output(transform="pandas").fit_transform(table)
    strongest = gamma.iloc[:, :30].idxmax(axis=1)
    assert [name.rsplit("_", 1)[1] for name in strongest] == ["0", "90"]


def test_bad_images_are_refused_with_their_cause(stripes):
    with pytest.raises(ImageError, match=r"image 1: .*too small"):
        GaborTransformer().transform([stripes[0][0], stripes[0][1, :8]])
    for single in ("brick.png", stripes[0][0], Image.fromarray(stripes[0][0])):
        with pytest.raises(InvalidInputError, match="put a single image in a list"):
            GaborTransformer().transform(single)


def test_a_pipeline_from_images_to_classes_can_be_tuned_and_pickled(stripes):
    tiles, labels = stripes
    pipeline = make_pipeline(
        GaborTransformer(),
        RayleighEqualizer(),
        VANeighborsTransformer(n_neighbors=3),
        KNeighborsClassifier(3, metric="precomputed"),
    )
    grid = {"rayleighequalizer__share_scales": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(tiles[6:], labels[6:])
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(tiles[:6]), labels[:6])


def test_names_and_tables_pass_through_the_normalizer(stripes):
    pipeline = make_pipeline(GaborTransformer(), GammaNormalizer())
    table = pipeline.set_output(transform="pandas").fit_transform(stripes[0])
    assert list(table.columns[[0, -1]]) == ["gamma_0_0", "std"]
    gamma = GaborTransformer().transform(stripes[0])
    assert_array_equal(table, RayleighEqualizer().fit_transform(gamma))
    assert_allclose(GammaNormalizer("standard").fit_transform(gamma).mean(axis=0), 0, atol=1e-4)
