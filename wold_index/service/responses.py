"""The shapes of the answers, for the schema. Routes build them as plain values, which is faster."""

from typing import Any

from pydantic import BaseModel, Field


class Failure(BaseModel):
    error: str = Field(description="The cause, as a fixed word")
    detail: str


class Stored(BaseModel):
    id: str
    source: str
    box: list[int] | None = Field(None, description="x, y, width, height in the source's pixels")
    metadata: dict[str, Any]


class Hit(Stored):
    distance: float
    components: dict[str, float]
    angle: float | None = None
    scale: float | None = None
    crs: str | None = None
    bounds: list[float] | None = None


class Hits(BaseModel):
    hits: list[Hit]


class Batch(BaseModel):
    results: list[Hits]


class Item(Stored):
    measures: dict[str, Any] = Field(description="The other built-in columns, without their $")


class Items(BaseModel):
    total: int = Field(description="How many items match, on all pages")
    items: list[Item]


class Added(BaseModel):
    sources: list[str]
    added: int
    replaced: int
    unchanged: int
    skipped: int
    failed: list[str] = Field(description="Sources left as they were; the log says why")


class Updated(BaseModel):
    updated: int


class Deleted(BaseModel):
    deleted: int


class Side(BaseModel):
    spectrum: str = Field(description="A JPEG, as a data: URL")
    peaks: list[list[float]] = Field(description="fx, fy in cycles a pixel, and magnitude")
    harmonicity: float


class Why(BaseModel):
    query: Side
    hit: Side


class Info(BaseModel):
    items: int
    generation: int
    preset: str
    backend: str
    tile: int | None
    stride: int | None
    vectors_only: bool
    columns: dict[str, str] = Field(description="What `where` can test, and each one's kind")
    writable: bool
    limits: dict[str, int]


class Health(BaseModel):
    status: str
