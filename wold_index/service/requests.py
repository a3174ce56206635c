"""The arguments of each route. The index checks their values; here they get their types."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Member = TypeVar("Member")
# A long list of wrong values is one mistake: describing each would take seconds.
Many = Annotated[list[Member], Field(fail_fast=True)]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _one_or_more(kind: Any) -> BeforeValidator:
    return BeforeValidator(_listed, json_schema_input_type=kind | list[kind])


def _rows(value: Any) -> Any:
    return value if isinstance(value, list) and value and isinstance(value[0], list) else [value]


def _of_length(count: int, description: str) -> Any:
    return Field(min_length=count, max_length=count, description=description)


# In a query string or a form, these are taken as they are written. The others are JSON.
TEXT_FIELDS = {"id", "ids", "hit", "source"}

Ids = Annotated[Many[str], _one_or_more(str)]
Box = Annotated[Many[int], _of_length(4, "x, y, width, height")]
Within = Annotated[Many[float], _of_length(4, "west, south, east, north, in degrees")]
Where = Annotated[dict[str, Any], Field(examples=[{"$periodicity": {"gt": 0.5}}])]
Metadata = Annotated[
    dict[str, Any] | Many[dict[str, Any] | None],
    Field(description="One object for all, or a list with one for each"),
]
Vectors = Annotated[Many[Many[float]], Field(description="Raw f_γ (32 wide) or f_μσ (62 wide)")]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Filtered(Arguments):
    where: Where | None = None
    within: Within | None = None


class Ranking(Arguments):
    """The options that decide a distance."""

    ranking: Literal["fused", "wold", "mrsar", "harmonic", "gabor"] | None = None
    rotation_invariant: bool = False
    scales: Annotated[Many[float], _one_or_more(float)] | None = None
    colour: float = 0.0


class Search(Filtered, Ranking):
    k: int = Field(10, ge=1)
    candidates: int | Literal["all"] | None = None
    max_distance: float | None = None
    max_overlap: float = 0.0
    group_by: Literal["source"] | None = None
    expand: bool = False


class ImageSearch(Search):
    box: Box | None = None


class IdSearch(Search):
    id: Ids = Field(description="Several ids are examples of one texture")


class IdBatch(Search):
    ids: Ids = Field(description="One search for each")


class VectorSearch(Search):
    vector: Annotated[
        Vectors, BeforeValidator(_rows, json_schema_input_type=list[float] | list[list[float]])
    ]


class VectorBatch(Search):
    vectors: Vectors


class PointSearch(Search):
    point: Annotated[Many[float], _of_length(2, "longitude, latitude")]


class OneQuery(Arguments):
    """An uploaded image, or else the `id` of a stored item."""

    id: str | None = None
    box: Box | None = None


class Why(OneQuery):
    hit: str
    angle: float = Field(0.0, ge=-360, le=360, description="The hit's angle")
    scale: float = Field(1.0, ge=1 / 16, le=16, description="The hit's scale")


class Sized(Arguments):
    size: int = Field(256, ge=32, le=2048, description="The longest side, in pixels")


class Map(OneQuery, Ranking, Filtered, Sized):
    source: str | None = Field(None, description="By default the query's own, or the only one")


class Thumbnail(Sized):
    id: str


class SourcePicture(Sized):
    source: str


class Listing(Filtered):
    id: Ids | None = Field(None, description="Get these items, in this order")
    limit: int = Field(100, ge=0)
    offset: int = Field(0, ge=0)
    shuffle: int | None = Field(None, ge=0, description="The seed of a random order")


class Addition(Arguments):
    id: Ids | None = Field(None, description="One for each image; by default, the file's name")
    metadata: Metadata | None = None


class VectorAddition(Arguments):
    id: Ids = Field(description="One for each vector")
    vectors: Vectors
    metadata: Metadata | None = None


class Amendment(Arguments):
    id: Ids = Field(description="Items, or whole sources")
    metadata: Metadata


class Deletion(Arguments):
    id: Ids | None = Field(None, description="Items, or whole sources")
    where: Where | None = None
