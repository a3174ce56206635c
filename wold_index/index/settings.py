"""What is chosen when an index is made, and kept for all its life."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self, TypedDict

from wold_index.backends.registry import check_options
from wold_index.checks import flag, one_of, whole_number
from wold_index.errors import InvalidInputError
from wold_index.features.recipe import Recipe
from wold_index.images.options import ReadOptions
from wold_index.images.picture import MIN_SIDE
from wold_index.models.equalizer import NORMALIZERS


class FilterChoices(TypedDict, total=False):
    """The settings that `reindex` can change, as they need no pixels."""

    backend: str
    backend_options: Mapping[str, Any] | None
    normalization: str


class Choices(FilterChoices, total=False):
    """The keyword arguments that make an index's settings."""

    tile: int | None
    stride: int | None
    regions: bool
    preset: str
    band: int | None
    max_side: int | None
    value_range: tuple[float, float] | None
    max_pixels: int
    resolution: float | None


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    reading: ReadOptions = field(default_factory=ReadOptions)
    tile: int | None = None
    stride: int | None = None
    regions: bool = False
    backend: str = "va"
    backend_options: dict[str, Any] = field(default_factory=dict)
    normalization: str = "rayleigh"

    @classmethod
    def for_images(
        cls,
        *,
        tile: int | None = None,
        stride: int | None = None,
        regions: bool = False,
        preset: str = "default",
        **others: Any,
    ) -> Self:
        regions = flag("regions", regions)
        if tile is not None:
            tile = whole_number("tile", tile, MIN_SIDE)
            stride = tile if stride is None else whole_number("stride", stride)
            if regions:
                raise InvalidInputError("tile and regions both cut a picture up: give only one")
        elif stride is not None:
            raise InvalidInputError("stride is the step between tiles: give tile too")
        reading = {name: others.pop(name) for name in vars(ReadOptions()) if name in others}
        settings = cls(Recipe.for_preset(preset), ReadOptions(**reading), tile, stride, regions)
        return settings.with_filter(**others)

    def with_filter(
        self,
        *,
        backend: str | None = None,
        backend_options: Mapping[str, Any] | None = None,
        normalization: str | None = None,
    ) -> Self:
        """These settings with some changes. A new backend starts from its default options."""
        backend = self.backend if backend is None else backend
        if backend_options is None:
            backend_options = self.backend_options if backend == self.backend else {}
        check_options(backend, backend_options)
        try:
            options = json.loads(json.dumps(dict(backend_options), default=lambda v: v.item()))
        except (AttributeError, TypeError, ValueError) as error:
            raise InvalidInputError("backend_options must be plain JSON values") from error
        normalization = self.normalization if normalization is None else normalization
        one_of("normalization", normalization, NORMALIZERS)
        return replace(self, backend=backend, backend_options=options, normalization=normalization)

    @property
    def vectors_only(self) -> bool:
        return not self.recipe.reranks

    @property
    def tiles_overlap(self) -> bool:
        return self.tile is not None and self.stride is not None and self.stride < self.tile

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "recipe": self.recipe.to_json(), "reading": asdict(self.reading)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        recipe, reading = Recipe.from_json(stored["recipe"]), ReadOptions(**stored["reading"])
        return cls(**{**stored, "recipe": recipe, "reading": reading})
