"""The metric that a collection calibrates for itself."""

from dataclasses import dataclass
from typing import Self

import numpy as np

AXES = 64


@dataclass(frozen=True)
class Metric:
    """Evidence x becomes the unit vector along (x − centre) · axes."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, evidence: np.ndarray, differences: np.ndarray) -> Self:
        """Whiten by the scatter of `differences`; keep the main axes of `evidence`."""
        width = evidence.shape[1]
        d = differences.astype(np.float64).reshape(-1, width)
        within = (d.T @ d + 0.01 * np.eye(width)) / (len(d) + 1)
        white = np.linalg.inv(np.linalg.cholesky(within + 0.3 * np.diag(np.diag(within)))).T
        centre = evidence.sum(axis=0) / (len(evidence) + 1e-2)
        y = (evidence - centre) @ white
        axes = white @ np.linalg.eigh(y.T @ y)[1][:, -AXES:]
        return cls(centre.astype(np.float32), axes.astype(np.float32))

    def embed(self, evidence: np.ndarray) -> np.ndarray:
        """(n, AXES) float32 unit vectors."""
        y = np.einsum("ni,ij->nj", evidence - self.centre, self.axes)
        return y / (np.linalg.norm(y, axis=1, keepdims=True) + 1e-9)
