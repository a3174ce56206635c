"""Rayleigh, Rice and Gaussian distributions, fitted to many samples of magnitudes at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

MODELS = ("rayleigh", "rice", "gaussian")
# The distributions are compared at this many quantiles, which finds their largest gap to 0.01.
_SHARES = (np.arange(100) + 0.5) / 100
# Past this ratio of amplitude to noise, Rice is Gaussian to within 0.01, and slow to evaluate.
_NEARLY_GAUSSIAN = 20.0
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True)
class Fits:
    """One entry for each sample, of which none may be all zeros.

    gamma: Rayleigh's parameter, by maximum likelihood (eq. 7 of the Rayleigh paper).
    amplitude, noise: Rice's A and σ (eq. 5), from the second and fourth moments.
    mean, deviation: the Gaussian's.
    log_odds: how much likelier Rayleigh makes a value than the Gaussian does, as a mean logarithm.
    """

    quantiles: np.ndarray
    gamma: np.ndarray
    amplitude: np.ndarray
    noise: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def to(cls, samples: np.ndarray) -> Self:
        """Fit to each row."""
        ordered = np.sort(samples, axis=1)
        squares = np.square(ordered, dtype=np.float64)
        mean, second = ordered.mean(axis=1, dtype=np.float64), squares.mean(axis=1)
        fourth = np.einsum("ij,ij->i", squares, squares) / squares.shape[1]
        steady = np.sqrt((2 * second**2 - fourth).clip(0))
        least = second * _LEAST_SPREAD**2
        deviation = np.sqrt(np.maximum(second - mean**2, least))
        logs = (
            np.log(np.maximum(squares, least[:, None], out=squares), out=squares).mean(axis=1) / 2
        )
        return cls(
            ordered[:, (_SHARES * ordered.shape[1]).astype(int)].astype(np.float64),
            np.sqrt(second / 2),
            np.sqrt(steady),
            np.sqrt(np.maximum((second - steady) / 2, least)),
            mean,
            deviation,
            logs - np.log(second / 2) + np.log(deviation * np.sqrt(2 * np.pi)) - 0.5,
        )

    def misfits(self) -> np.ndarray:
        """(samples, models): the Kolmogorov–Smirnov distance of each of MODELS."""
        x, noise = self.quantiles, self.noise[:, None]
        ratio = self.amplitude / self.noise
        gaussian = special.ndtr((x - self.mean[:, None]) / self.deviation[:, None])
        rayleigh = -np.expm1(-0.5 * (x / self.gamma[:, None]) ** 2)
        rice = np.where(ratio[:, None] > 0, gaussian, rayleigh)
        between = (ratio > 0) & (ratio < _NEARLY_GAUSSIAN)
        rice[between] = special.chndtr((x / noise)[between] ** 2, 2, ratio[between, None] ** 2)
        return np.abs(np.stack([rayleigh, rice, gaussian], axis=1) - _SHARES).max(axis=2)

    def densities(self, row: int, x: np.ndarray) -> dict[str, np.ndarray]:
        """Each model's density for one sample."""

        def rice(amplitude: float, noise: float) -> np.ndarray:
            envelope = x / noise**2 * np.exp(-0.5 * ((x - amplitude) / noise) ** 2)
            return envelope * special.i0e(x * amplitude / noise**2)

        bell = np.exp(-0.5 * ((x - self.mean[row]) / self.deviation[row]) ** 2)
        return {
            "rayleigh": rice(0.0, self.gamma[row]),
            "rice": rice(self.amplitude[row], self.noise[row]),
            "gaussian": bell / (self.deviation[row] * np.sqrt(2 * np.pi)),
        }
