"""Liu and Picard's harmonicity test (1996, section 3.2): two Gaussians over the energy ratio."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

# Posteriors nearer than this to 0 or 1 are rounded there, as in the paper.
CUT_OFF = 0.001
# The built-in classes count as this many items, so that a few items cannot pull them far.
_BUILT_IN_ITEMS = 20.0
# EM splits any collection in two. These bounds keep the classes' meanings where every item is
# random, or every item periodic: sand is not harmonic for being the most regular sand.
_MEAN_BOUNDS = ([0.0, 0.25], [0.15, 1.0])
_VARIANCE_BOUNDS = ([0.01**2, 0.08**2], [0.08**2, 1.0])
# EM runs on a histogram, so that its cost does not grow with the collection.
_BINS = 500
_MOST_STEPS = 200


@dataclass(frozen=True)
class Harmonicity:
    """Each pair holds the harmonic class, then the random one. The defaults are built in."""

    means: tuple[float, ...] = (0.0636, 0.4369)
    variances: tuple[float, ...] = (0.0010, 0.0296)
    priors: tuple[float, ...] = (0.127, 0.873)

    @classmethod
    def fit(cls, energy_ratios: Any) -> Self:
        """The mixture fitted by EM to any number of ratios, starting from the paper's Table 1."""
        counts, edges = np.histogram(energy_ratios, _BINS, (0.0, 1.0))
        ratios = ((edges[:-1] + edges[1:]) / 2)[counts > 0].astype(np.float64)
        counts = counts[counts > 0]
        model = start = cls()
        imagined = _BUILT_IN_ITEMS * np.array(start.priors)
        for _ in range(_MOST_STEPS):
            harmonic = model._exact_posterior(ratios)
            members = np.stack([harmonic, 1 - harmonic]) * counts
            sizes = members.sum(axis=1) + imagined
            means = ((members * ratios).sum(axis=1) + imagined * start.means) / sizes
            means = means.clip(*_MEAN_BOUNDS)
            scatter = (members * (ratios - means[:, None]) ** 2).sum(axis=1)
            scatter += imagined * (start.variances + (start.means - means) ** 2)
            variances = (scatter / sizes).clip(*_VARIANCE_BOUNDS)
            moved = np.abs(means - model.means).max()
            model = cls.from_arrays(
                {"means": means, "variances": variances, "priors": sizes / sizes.sum()}
            )
            if moved < 1e-6:
                break
        return model

    def joint_densities(self, energy_ratios: Any) -> np.ndarray:
        """p(r, harmonic) and p(r, random), along a new last axis."""
        ratios = np.asarray(energy_ratios, np.float64)[..., None]
        variances = np.array(self.variances)
        heights = self.priors / np.sqrt(2 * np.pi * variances)
        return heights * np.exp(-((ratios - self.means) ** 2) / (2 * variances))

    def posterior(self, energy_ratios: Any) -> np.ndarray:
        """p(harmonic | r) by eq. 4, with the paper's cut-off.

        A ratio below the harmonic mean counts as that mean. The random class has the longer tails,
        so eq. 4 alone would call the most periodic textures random.
        """
        exact = self._exact_posterior(np.maximum(energy_ratios, self.means[0]))
        return np.where(np.minimum(exact, 1 - exact) < CUT_OFF, np.round(exact), exact)

    def _exact_posterior(self, energy_ratios: Any) -> np.ndarray:
        joint = self.joint_densities(energy_ratios)
        return joint[..., 0] / joint.sum(axis=-1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The parameters, for `from_arrays`."""
        return {name: np.array(pair) for name, pair in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The mixture that `to_arrays` described."""
        return cls(*(tuple(map(float, arrays[name])) for name in ("means", "variances", "priors")))
