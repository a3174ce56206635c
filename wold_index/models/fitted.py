"""Everything that is fitted to a collection, as one value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from wold_index.checks import one_of
from wold_index.descriptors import Descriptors
from wold_index.features.evidence import gather_evidence
from wold_index.features.exposure import without_exposure
from wold_index.features.gabor import FILTERS
from wold_index.features.recipe import Recipe
from wold_index.models.equalizer import NORMALIZERS, RayleighEqualizer, StandardNormalizer
from wold_index.models.harmonicity import Harmonicity
from wold_index.models.metric import SAMPLE_LIMIT, Metric

# What is left of mean and deviation in a filter that ignores exposure: enough to break ties.
_EXPOSURE_SHARE = np.float32(0.01)


@dataclass(frozen=True)
class Models:
    """`metric` is None in an index of vectors alone. `photo` makes the filter ignore exposure."""

    normalizer: RayleighEqualizer | StandardNormalizer
    harmonicity: Harmonicity
    metric: Metric | None
    photo: bool = False

    def filter_vectors(self, gamma: np.ndarray) -> np.ndarray:
        """Raw f_γ as the (n, 32) float32 vectors that the backend searches."""
        if not self.photo:
            return self.normalizer.transform(gamma)
        vectors = self.normalizer.transform(without_exposure(gamma))
        vectors[:, FILTERS:] *= _EXPOSURE_SHARE
        return vectors

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Numeric arrays, for `from_arrays`."""
        kind = next(name for name, cls in NORMALIZERS.items() if type(self.normalizer) is cls)
        parts = {kind: self.normalizer.to_arrays(), "harmonicity": self.harmonicity.to_arrays()}
        parts["filter"] = {"photo": np.array([self.photo])}
        if self.metric is not None:
            parts["metric"] = vars(self.metric)
        return {f"{part}.{name}": a for part, arrays in parts.items() for name, a in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The models that `to_arrays` described."""
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            part, name = key.split(".")
            parts.setdefault(part, {})[name] = np.array(array)
        kind = next(name for name in NORMALIZERS if name in parts)
        return cls(
            NORMALIZERS[kind].from_arrays(parts[kind]),
            Harmonicity.from_arrays(parts["harmonicity"]),
            Metric(**parts["metric"]) if "metric" in parts else None,
            bool(parts["filter"]["photo"][0]),
        )


def fit_models(
    sample: Descriptors, probes: np.ndarray, recipe: Recipe, normalization: str = "rayleigh"
) -> Models:
    """Fit to a sample of the collection, which may be empty, and to its items' probes."""
    normalizer = NORMALIZERS[one_of("normalization", normalization, NORMALIZERS)]()
    photo = recipe.preset == "photo"
    normalizer.fit(without_exposure(sample.gamma) if photo else sample.gamma)
    if not recipe.reranks:
        return Models(normalizer, Harmonicity(), None)
    count = min(len(sample), SAMPLE_LIMIT)
    evidence = gather_evidence(sample.take(np.arange(count) * len(sample) // max(count, 1)))
    metric = Metric.fit(evidence, probes, harsh=photo)
    return Models(normalizer, Harmonicity.fit(sample.energy_ratio), metric, photo)
