"""95% confidence intervals for a mean over queries that come in dependent groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
# Two classmates find each other or miss each other, so a class's rate is a U-statistic of pairs,
# whose variance is four times that of a mean over independent queries (Hoeffding, 1948).
WITHIN_A_CLASS = 4.0


def share_interval(
    shares: np.ndarray, groups: np.ndarray, inflation: float = 1.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of shares along the first axis, and its lower and upper limits.

    This is Wilson's interval, for the number of independent trials that would vary as much as the
    groups do. It stays inside [0, 1], and keeps a width when every query is perfect.
    """
    mean, variance, count = _jackknife(shares, groups)
    if count < 2:
        return mean, np.zeros_like(mean), np.ones_like(mean)
    binomial = mean * (1 - mean)
    per_trial = np.full_like(mean, 1 / count)
    np.divide(inflation * variance, binomial, out=per_trial, where=binomial > 1e-12)
    reach = _quantile(count) ** 2 * per_trial
    centre, half = mean + reach / 2, np.sqrt(reach * binomial.clip(0) + reach**2 / 4)
    low, high = (centre - half) / (1 + reach), (centre + half) / (1 + reach)
    return mean, low.clip(0, mean), high.clip(mean, 1)


def difference_interval(differences: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """The mean of paired differences between shares, and its limits by Student's t."""
    mean, variance, count = _jackknife(differences, groups)
    half = _quantile(count) * np.sqrt(variance) if count > 1 else 2.0
    return float(mean), max(float(mean - half), -1.0), min(float(mean + half), 1.0)


def limit_columns(name: str, values: Iterable[Any]) -> dict[str, Any]:
    """A mean and its limits, as the columns NAME, NAME_low and NAME_high."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _jackknife(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The mean, its variance by leaving out one whole group at a time, and the groups' number."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    mean, count = np.asarray(values.mean(axis=0)), len(sizes)
    if count < 2:
        return mean, np.zeros_like(mean), count
    sums = np.add.reduceat(values[numbers.argsort()], sizes.cumsum() - sizes)
    without = (sums.sum(axis=0) - sums).T / (len(values) - sizes)
    return mean, np.asarray((count - 1) * without.var(axis=-1)), count


def _quantile(groups: int) -> float:
    return float(stdtrit(groups - 1, (1 + CONFIDENCE) / 2))
