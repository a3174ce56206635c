"""How much one request may ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from wold_index.checks import one_of, whole_number
from wold_index.errors import LimitError


@dataclass(frozen=True)
class Limits:
    """docs/service.md says what each one counts."""

    upload_bytes: int = 64 << 20
    json_bytes: int = 4 << 20
    metadata_bytes: int = 16 << 10
    pixels: int = 64_000_000
    side: int = 65_535
    tiles: int = 20_000
    k: int = 1000
    hits: int = 20_000
    candidates: int = 50_000
    examples: int = 32
    scales: int = 12
    batch: int = 256
    ids: int = 10_000
    conditions: int = 32
    where_values: int = 10_000

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole_number(f"the limit {name}", value)

    @classmethod
    def with_changes(cls, changes: Mapping[str, int]) -> Self:
        for name in changes:
            one_of("a limit", name, vars(cls()))
        return cls(**changes)

    def check(self, name: str, amount: int, what: str) -> None:
        if amount > getattr(self, name):
            raise self.passed(name, f"{what} ({amount:,})")

    def passed(self, name: str, what: str) -> LimitError:
        return LimitError(f"{what} is past this server's limit {name}={getattr(self, name)}")
