"""The built-in statistics of the evidence, which stand in where a collection has too few items.

tools/fit_prior.py fits them to synthetic and public-domain pictures.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

_FILE = Path(__file__).with_name("prior.npz")


@dataclass(frozen=True)
class Prior:
    """The evidence's mean, and its scatter matrices under each kind of change."""

    centre: np.ndarray
    scatters: dict[str, np.ndarray]

    def save(self) -> None:
        """Replace the built-in file. Half a correlation matrix in float16 keeps it small."""
        spreads = np.sqrt([np.diag(scatter) + 1e-12 for scatter in self.scatters.values()])
        correlations = list(self.scatters.values()) / (spreads[:, :, None] * spreads[:, None, :])
        np.savez(
            _FILE,
            centre=self.centre,
            names=list(self.scatters),
            spreads=spreads.astype(np.float32),
            correlations=correlations[:, *np.tril_indices(len(self.centre), -1)].astype(np.float16),
        )


@cache
def built_in() -> Prior:
    """What `Prior.save` wrote."""
    with np.load(_FILE) as stored:
        centre, names, spreads = stored["centre"], stored["names"].tolist(), stored["spreads"]
        lower = np.zeros((len(names), len(centre), len(centre)))
        lower[:, *np.tril_indices(len(centre), -1)] = stored["correlations"]
    correlations = lower + lower.transpose(0, 2, 1) + np.eye(len(centre))
    scatters = correlations * spreads[:, :, None] * spreads[:, None, :]
    return Prior(centre, dict(zip(names, scatters, strict=True)))
