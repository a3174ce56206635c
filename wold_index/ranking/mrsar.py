"""Mahalanobis distances between MRSAR features, and the logarithm of their covariance."""

from functools import cache

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.mrsar import PACKED, WIDTH

# What a distance needs of one item. The mean holds the residuals' logarithms, and
# whitener × scale is L⁻¹ for the covariance L Lᵀ, in 16 bits.
ROW = np.dtype([("mean", np.float32, WIDTH), ("scale", np.float32), ("whitener", np.int16, PACKED)])
_ROW_BYTES = np.dtype((np.void, ROW.itemsize))

_POLES = 16
_FUSE = {"contract"}


def derive_rows(mean: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """(n,) of ROW, from the fields `mrsar_mean` and `mrsar_factor`."""
    inverse = np.empty((len(mean), PACKED), np.float32)
    _invert(factor.astype(np.float32, order="C"), inverse)
    rows = np.empty(len(mean), ROW)
    rows["mean"] = mean
    rows["mean"][:, 4::5] = np.log(mean[:, 4::5].astype(np.float64))
    rows["scale"] = np.abs(inverse).max(axis=1) / np.iinfo(np.int16).max
    rows["whitener"] = np.rint(inverse / rows["scale"][:, None])
    return rows


def distances(query: np.ndarray, candidates: np.ndarray, *, paper: bool = False) -> np.ndarray:
    """(n,) float32 distances from one ROW to n of them; 0 for an equal mean.

    With δ the difference of means, Liu and Picard's distance is √(δᵀ C⁻¹ δ) for the query's
    covariance C. The default adds the same under the candidate's, and takes differences of
    residuals as log ratios, so that it is symmetric.
    """
    out = np.empty(len(candidates), np.float32)
    _distances(_packed(np.asarray(query).reshape(1)), _packed(candidates), paper, out)
    return out


def log_covariance(factor: np.ndarray) -> np.ndarray:
    """(n, 120) float32: the matrix logarithm of the covariance, with residuals relative.

    The lower triangle comes row by row, with √2 on what is off the diagonal: the L2 distance
    between two rows is the log-Euclidean distance between their matrices.
    """
    out = np.empty((len(factor), PACKED), np.float32)
    _logarithms(factor.astype(np.float32, order="C"), *_partial_fractions(), out)
    return out


def _packed(rows: np.ndarray) -> np.ndarray:
    """A contiguous copy. Plain bytes copy several times faster than fields."""
    return rows.view(_ROW_BYTES).copy().view(ROW)


@kernel()
def _invert(factors: np.ndarray, inverses: np.ndarray) -> None:
    """L⁻¹ by forward substitution; both are packed row by row."""
    for n in range(len(factors)):
        for i in range(WIDTH):
            row = i * (i + 1) // 2
            reciprocal = 1.0 / factors[n, row + i]
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    below = inverses[n, np.uintp(k * (k + 1) // 2 + j)]
                    total += factors[n, np.uintp(row + k)] * below
                inverses[n, row + j] = -total * reciprocal
            inverses[n, row + i] = reciprocal


@kernel(fastmath=_FUSE)
def _distances(query: np.ndarray, candidates: np.ndarray, paper: bool, out: np.ndarray) -> None:
    ours, count = query[0], len(candidates)
    deltas = np.empty((WIDTH, count), np.float32)
    for n in range(count):
        for i in range(WIDTH):
            deltas[i, n] = candidates[n]["mean"][i] - ours["mean"][i]
    if paper:
        for i in range(4, WIDTH, 5):
            for n in range(count):
                deltas[i, n] = np.expm1(deltas[i, n])

    # The query's L⁻¹ serves every candidate, so this product runs along the candidates.
    whitener = np.zeros(WIDTH, np.float32)
    out[:] = 0
    for i in range(WIDTH):
        for j in range(i + 1):
            whitener[j] = ours["whitener"][i * (i + 1) // 2 + j]
        for n in range(count):
            total = np.float32(0)
            for j in range(WIDTH):
                total += whitener[j] * deltas[j, n]
            out[n] += total * total
    for n in range(count):
        out[n] = ours["scale"] * np.sqrt(out[n])
    if paper:
        return

    for n in range(count):
        theirs, square = candidates[n], np.float32(0)
        for i in range(WIDTH):
            total = np.float32(0)
            for j in range(WIDTH):  # a fixed count, so that the compiler unrolls both loops
                if j <= i:
                    total += np.float32(theirs["whitener"][i * (i + 1) // 2 + j]) * deltas[j, n]
            square += total * total
        out[n] += theirs["scale"] * np.sqrt(square)


@cache
def _partial_fractions() -> tuple[np.ndarray, np.ndarray, float]:
    """Poles s, weights w and a constant c with log a ≈ c + Σ w / (a + s).

    It is within 1e-3 over all the variances that a stored covariance can have, and it lets the
    matrix logarithm be a sum of inverses, which vectorize, where an eigensolver does not.
    """
    poles = np.geomspace(2e-7, 2e4, _POLES)
    a = np.geomspace(5e-7, 1e4, 8 * _POLES)[:, None]
    basis = np.hstack([poles / (a + poles), np.ones_like(a)])
    fit = np.linalg.lstsq(basis, np.log(a[:, 0]))[0]
    return poles, fit[:-1] * poles, float(fit[-1])


@kernel(fastmath=_FUSE)
def _logarithms(
    factors: np.ndarray, poles: np.ndarray, weights: np.ndarray, constant: float, out: np.ndarray
) -> None:
    """c I + Σ w (L Lᵀ + s I)⁻¹, inverting for all poles at once by Gauss–Jordan sweeps."""
    lanes = len(poles)
    matrix = np.empty(WIDTH * WIDTH * _POLES)
    pivot = np.empty((WIDTH + 1) * _POLES)
    for n in range(len(factors)):
        for i in range(WIDTH):
            for j in range(i + 1):
                value = 0.0
                for k in range(j + 1):
                    left = np.float64(factors[n, np.uintp(i * (i + 1) // 2 + k)])
                    value += left * factors[n, np.uintp(j * (j + 1) // 2 + k)]
                for s in range(_POLES):
                    matrix[(i * WIDTH + j) * _POLES + s] = value
                    matrix[(j * WIDTH + i) * _POLES + s] = value
            for s in range(_POLES):
                matrix[(i * WIDTH + i) * _POLES + s] += poles[s]
        for k in range(WIDTH):
            for s in range(lanes):
                reciprocal = 1 / matrix[(k * WIDTH + k) * _POLES + s]
                matrix[(k * WIDTH + k) * _POLES + s] = 1
                pivot[WIDTH * _POLES + s] = reciprocal
            for s in range(lanes):
                for j in range(WIDTH):
                    matrix[(k * WIDTH + j) * _POLES + s] *= pivot[WIDTH * _POLES + s]
                    pivot[j * _POLES + s] = matrix[(k * WIDTH + j) * _POLES + s]
            for i in range(WIDTH):
                if i != k:
                    for s in range(lanes):
                        pivot[WIDTH * _POLES + s] = matrix[(i * WIDTH + k) * _POLES + s]
                        matrix[(i * WIDTH + k) * _POLES + s] = 0
                    for s in range(lanes):
                        multiple = pivot[WIDTH * _POLES + s]
                        for j in range(WIDTH):
                            matrix[(i * WIDTH + j) * _POLES + s] -= multiple * pivot[j * _POLES + s]
        for i in range(WIDTH):
            for j in range(i + 1):
                value = 0.0
                for s in range(_POLES):
                    value += weights[s] * matrix[(i * WIDTH + j) * _POLES + s]
                out[n, i * (i + 1) // 2 + j] = value + constant if i == j else value * np.sqrt(2)
