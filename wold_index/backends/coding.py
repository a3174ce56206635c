"""One-byte codes whose L1 distance bounds the vectors' own from below.

A code is a signed sum of correlated dimensions, scaled, clipped and rounded:

    code[g] = round(clip(Σ_{j in g} ±scale · (x[j] − centre[j]) + shift[j], 0, top))

As |Σx − Σq| ≤ Σ|x − q|, and clipping brings no two values further apart,

    Σ_g |code(x)[g] − code(q)[g]| ≤ scale · Σ_j |x[j] − q[j]| + the rounding of both codes.

This holds for any groups and any scale. They are learned only to make the bound tight.
"""

import numpy as np

from wold_index.backends.distance import frozen, inner_kernel
from wold_index.blas import one_blas_thread

# How one dimension enters its group's code. `least` and `most` are its extremes in the data.
DIMENSION = np.dtype(
    [(name, np.float64) for name in ("centre", "weight", "shift", "top", "least", "most")]
    + [("group", np.int64)]
)
# The search adds codes two at a time, and sums them in 16 bits.
GROUP_STEP = 2
LARGEST_SUM = 2**16 - 1
_MOST_GROUPS = 1024
# Terms are clipped here, so that their sum is finite and exact to far less than one step.
_LARGEST_TERM = 2.0**20

_SAMPLE_ROWS, _SAMPLE_PAIRS = 4096, 512
# Merging stops once the bound has lost this share of the distance between near rows. Beyond it,
# more rows reach the exact distance than the shorter code saves.
_LOSS_BUDGET = 0.15
# Independent dimensions lose 1 − 1/√2 = 29% of their distance when summed: those stay apart.
_WORST_MERGE = 0.22


@one_blas_thread()
def learn_coding(vectors: np.ndarray, rows: np.ndarray, bits: int) -> np.ndarray:
    """One DIMENSION record a column, fitted to a sample of `rows`."""
    picked = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), replace=False)
    sample, centre, unit = _standardize(vectors[picked].astype(np.float64))
    first, second = _near_pairs(sample)
    group, sign = _learn_groups(sample[first] - sample[second])
    top = min(2**bits - 1, LARGEST_SUM // (group.max() + 1))
    start, span = _learn_windows(_group_sums(sample * sign, group), first, second, top)

    coding = np.zeros(vectors.shape[1], DIMENSION)
    coding["centre"], coding["group"], coding["top"] = centre, group, top
    coding["weight"] = sign * min(max(int(top) / span / unit, 1e-306), 1e306)
    coding["shift"] = (-start * top / span / np.bincount(group))[group].clip(
        -_LARGEST_TERM, _LARGEST_TERM
    )
    coding["least"], coding["most"] = vectors.min(axis=0), vectors.max(axis=0)
    return frozen(coding)


def encode(vectors: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """The (n, groups) uint8 codes, padded with zeros to a multiple of GROUP_STEP groups."""
    groups = -(-(int(coding["group"].max()) + 1) // GROUP_STEP) * GROUP_STEP
    codes = np.empty((len(vectors), groups), np.uint8)
    _encode(frozen(vectors), coding, np.empty(groups), codes)
    return codes


@inner_kernel
def unrounded_code(vector: np.ndarray, coding: np.ndarray, code: np.ndarray) -> float:
    """Write the code of the nearest point in the data's bounding box; return the way there."""
    for g in range(len(code)):
        code[g] = 0.0
    outside = 0.0
    for j in range(len(coding)):
        dimension = coding[j]
        inside = min(max(vector[j], dimension.least), dimension.most)
        outside += abs(vector[j] - inside)
        term = (inside / 2 - dimension.centre / 2) * (2 * dimension.weight)  # halves never overflow
        code[dimension.group] += min(max(term, -_LARGEST_TERM), _LARGEST_TERM) + dimension.shift
    for g in range(len(code)):
        code[g] = min(max(code[g], 0.0), coding[0].top)
    return outside


@inner_kernel
def _encode(vectors: np.ndarray, coding: np.ndarray, code: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(vectors)):
        unrounded_code(vectors[row], coding, code)
        for g in range(len(code)):
            codes[row, g] = np.rint(code[g])


def _standardize(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """(sample − medians) / unit, with outliers pulled in, whatever the magnitudes."""
    centre = np.quantile(sample, 0.5, axis=0, method="lower")
    with np.errstate(over="ignore"):
        offsets = sample - centre
        reach = np.abs(offsets).max(axis=1)
        typical = np.quantile(reach, 0.5, method="higher") or 1.0
        unit = float(np.clip(typical, 1e-300, 1e300))
        return np.clip(offsets / unit, -1e4, 1e4), centre, unit


def _near_pairs(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows, and the nearest other row of each: the bound matters only between near rows."""
    first = np.arange(min(len(sample), _SAMPLE_PAIRS))
    points = sample.astype(np.float32)
    farness = np.square(points).sum(axis=1) / 2 - points[first] @ points.T
    farness[first, first] = np.inf
    return first, farness.argmin(axis=1)


def _learn_groups(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each dimension's group and sign. Greedily merges the two groups whose sum loses least.

    With σ the deviation of a gap between near rows, summing a and ±b loses σ(a) + σ(b) − σ(a ± b).
    """
    width = gaps.shape[1]
    group, sign = np.arange(width) * min(width, _MOST_GROUPS) // width, np.ones(width)
    gaps = _group_sums(gaps, group)
    gaps /= np.abs(gaps).sum(axis=1, keepdims=True) + 1e-300  # every pair counts alike
    covariance = gaps.T @ gaps
    sigma = np.sqrt(covariance.diagonal())
    live = np.ones(len(sigma), bool)

    def losses(a: int) -> np.ndarray:
        apart = sigma[a] + sigma
        loss = apart - np.sqrt(sigma[a] ** 2 + sigma**2 + 2 * np.abs(covariance[a]))
        loss[~live | (loss > _WORST_MERGE * apart)] = loss[a] = np.inf
        return loss

    loss = np.array([losses(a) for a in range(len(sigma))])
    budget = _LOSS_BUDGET * sigma.sum()
    while True:
        a, b = divmod(int(loss.argmin()), len(loss))
        budget -= loss[a, b]
        if loss[a, b] == np.inf or (budget < 0 and live.sum() % GROUP_STEP == 0):
            return np.unique(group, return_inverse=True)[1], sign
        turn = -1.0 if covariance[a, b] < 0 else 1.0
        sign[group == b] *= turn
        group[group == b], live[b] = a, False
        covariance[a] += turn * covariance[b]
        covariance[:, a] += turn * covariance[:, b]
        sigma[a] = np.sqrt(covariance[a, a])
        loss[a] = loss[:, a] = losses(a)
        loss[b] = loss[:, b] = np.inf


def _learn_windows(
    sums: np.ndarray, first: np.ndarray, second: np.ndarray, top: int
) -> tuple[np.ndarray, float]:
    """Where each group's codes start, and the span that all of them cover.

    A short span loses distance by clipping; a long one, by rounding: 3/4 of a step a group.
    """
    least, middle, most = np.quantile(sums, [0, 0.5, 1], axis=0)
    spans = max((most - least).max(), 1e-3) * 2 ** (-np.arange(48)[:, None] / 3)
    starts = np.maximum(np.minimum(middle - spans / 2, most - spans), least)
    # Far pairs count a little, lest a span too short to tell far rows apart wins on near ones.
    x, near, far = sums[first], sums[second], sums[-1 - first]
    kept_near, kept_far = (_shares_kept(x, y, starts, spans, top) for y in (near, far))
    best = np.argmax(kept_near + kept_far / 4)
    return starts[best], float(spans[best, 0])


def _shares_kept(
    x: np.ndarray, y: np.ndarray, starts: np.ndarray, spans: np.ndarray, top: int
) -> np.ndarray:
    """For each window, the shares of the pairs' distances that its codes keep, summed."""
    whole = np.abs(x - y).sum(axis=1)
    kept = [
        np.abs(x.clip(start, start + span) - y.clip(start, start + span)).sum(axis=1)
        - 0.75 * x.shape[1] * span / top
        for start, span in zip(starts, spans, strict=True)
    ]
    return np.maximum(kept, 0) @ (1 / (whole + np.median(whole) + 1e-12))


def _group_sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    order = np.argsort(group, kind="stable")
    return np.add.reduceat(values[:, order], np.flatnonzero(np.diff(group[order], prepend=-1)), 1)
