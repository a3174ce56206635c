import numpy as np
import pytest
from scipy.stats import norm

from wold_index.models.harmonicity import Harmonicity


def test_the_built_in_mixture_gives_the_posteriors_in_the_paper():
    posteriors = Harmonicity().posterior([0.0636, 0.0641, 0.1188])
    np.testing.assert_allclose(posteriors, [0.893, 0.892, 0.489], atol=0.002)


def test_the_posterior_follows_bayes_rule_with_a_cut_off():
    model, ratios = Harmonicity((0.08, 0.6), (0.002, 0.01), (0.3, 0.7)), np.linspace(0.08, 1, 200)
    harmonic, random = 0.3 * norm.pdf(ratios, 0.08, 0.002**0.5), 0.7 * norm.pdf(ratios, 0.6, 0.1)
    expected = harmonic / (harmonic + random)
    expected[expected < 0.001], expected[expected > 0.999] = 0, 1
    np.testing.assert_allclose(model.posterior(ratios), expected)


def test_em_recovers_a_mixture():
    rng = np.random.default_rng(0)
    model = Harmonicity.fit(np.r_[rng.normal(0.1, 0.025, 6000), rng.normal(0.55, 0.12, 14000)])
    np.testing.assert_allclose(model.means, (0.1, 0.55), rtol=0.02)
    np.testing.assert_allclose(np.sqrt(model.variances), (0.025, 0.12), rtol=0.03)
    np.testing.assert_allclose(model.priors, (0.3, 0.7), atol=0.01)
    assert Harmonicity.from_arrays(model.to_arrays()) == model


@pytest.mark.parametrize(
    "ratios",
    [[], [0.5], [1.0] * 5000, [0.0] * 5000, [0.14] * 5000, np.linspace(0.4, 0.6, 5000)],
    ids=["empty", "one", "flat", "lattices", "stripes", "sand"],
)
def test_the_classes_keep_their_meaning_in_any_collection(ratios):
    model = Harmonicity.fit(ratios)
    posteriors = model.posterior(np.linspace(0, 1, 101))
    assert (np.diff(posteriors) <= 0).all()
    assert posteriors[0] > 0.5
    assert posteriors[45] == 0
