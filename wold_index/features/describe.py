"""All the features of a recipe, measured together."""

from collections.abc import Callable

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.features import colour, gabor, harmonics, mrsar, patterns
from wold_index.features.recipe import Recipe

_MEASURES: dict[str, Callable[..., dict[str, np.ndarray]]] = {
    "gabor": gabor.measure,
    "harmonics": harmonics.measure,
    "mrsar": mrsar.measure,
    "patterns": patterns.measure,
}


def describe_regions(
    grey: np.ndarray, recipe: Recipe, rgb: np.ndarray | None = None
) -> Descriptors:
    """The descriptors of (n, h, w) float32 regions; `rgb` is (n, h, w, 3) uint8, or None."""
    fields: dict[str, np.ndarray] = {}
    for name, measure in _MEASURES.items():
        if name in recipe.features:
            fields |= measure(grey, **recipe.features[name]["parameters"])
    if "colour" in recipe.features:
        fields |= colour.measure(grey, rgb)
    return Descriptors(fields)
