"""How a search is ranked."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from wold_index.checks import one_of, real_number
from wold_index.errors import InvalidInputError, LimitError, MissingFeatureError
from wold_index.features.recipe import Recipe

RANKINGS = ("fused", "wold", "mrsar", "harmonic", "gabor")
# Clean queries need a third as many: it is the filter that loses blurred or darker ones.
DEFAULT_CANDIDATES = 768
MAX_SCALES = 32
MAX_ZOOM = 16.0


@dataclass(frozen=True)
class RankOptions:
    """The options of a search that decide its order. docs/ranking.md describes them."""

    ranking: str = "fused"
    rotation_invariant: bool = False
    expand: bool = False
    scales: tuple[float, ...] | None = None
    colour: float = 0.0

    def __post_init__(self) -> None:
        one_of("ranking", self.ranking, RANKINGS)
        for name in ("rotation_invariant", "expand"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InvalidInputError(f"{name} must be True or False, not {value!r}")
        object.__setattr__(self, "colour", real_number("colour", self.colour, 0.0, 100.0))
        if self.scales is not None:
            object.__setattr__(self, "scales", _zooms(self.scales))
        for name in ("expand", "colour"):
            if getattr(self, name) and self.ranking != "fused":
                raise InvalidInputError(f"{name} needs ranking='fused', not {self.ranking!r}")

    def check(self, recipe: Recipe) -> None:
        """Refuse what an index described by `recipe` cannot do."""
        if self.ranking != "gabor" and not recipe.reranks:
            raise MissingFeatureError(
                f"this index holds only Gabor vectors, so it lacks ranking {self.ranking!r}: "
                "use ranking='gabor'"
            )


def _zooms(scales: object) -> tuple[float, ...]:
    if isinstance(scales, Real):
        scales = (scales,)
    if isinstance(scales, str | bytes) or not isinstance(scales, Iterable):
        raise InvalidInputError(f"scales must be a list of zooms, not {scales!r}")
    zooms = tuple(real_number("each of scales", zoom, 1 / MAX_ZOOM, MAX_ZOOM) for zoom in scales)
    if not zooms:
        raise InvalidInputError("scales must hold at least one zoom")
    if len(zooms) > MAX_SCALES:
        raise LimitError(f"scales may hold at most {MAX_SCALES} zooms, not {len(zooms)}")
    return zooms
