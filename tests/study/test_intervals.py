"""Intervals are judged by how often they hold the truth of a simulation."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from wold_index.study.intervals import WITHIN_A_CLASS, difference_interval, share_interval

TRIALS = 1000


@pytest.mark.parametrize("classes", [5, 30])
def test_intervals_cover_when_classes_differ_and_would_not_if_queries_counted_singly(classes):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(classes), rng.integers(10, 40, classes)))
    shares = rng.binomial(8, rng.beta(3, 1, (classes, TRIALS))[groups]) / 8

    def coverage(units):
        _, low, high = share_interval(shares, units)
        return np.mean((low < 0.75) & (high > 0.75))

    assert 0.92 < coverage(groups) < 0.98
    assert coverage(np.arange(len(groups))) < 0.55


def test_a_classs_interval_allows_for_queries_that_share_their_classmates():
    rng = np.random.default_rng(0)
    others, shares = rng.normal(0, 3, (300, 4)), []
    for _ in range(TRIALS):
        own = rng.normal(0, 1.2, (16, 4))
        distances = cdist(own, np.vstack([own, others]))
        shares.append((distances.argsort()[:, 1:16] < 16).mean(axis=1))
    shares = np.transpose(shares)

    def coverage(inflation):
        _, low, high = share_interval(shares, np.arange(16), inflation)
        return np.mean((low < shares.mean()) & (shares.mean() < high))

    assert coverage(WITHIN_A_CLASS) > 0.93 and coverage(1.0) < 0.85


def test_a_perfect_score_is_less_certain_from_fewer_classes():
    lows = [share_interval(np.ones(600), np.arange(600) % count)[1] for count in (1, 3, 100)]
    assert 0 == lows[0] < lows[1] < 0.5 and 0.95 < lows[2] < 1


def test_a_difference_between_equal_classes_is_a_t_interval_on_their_means():
    differences = np.random.default_rng(0).normal(0.02, 0.1, (12, 9))
    expected = stats.ttest_1samp(differences.mean(axis=1), 0).confidence_interval()
    found = difference_interval(differences.ravel(), np.arange(12).repeat(9))
    assert found == pytest.approx((differences.mean(), *expected))
