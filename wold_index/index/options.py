"""The options of a search, checked once."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict

from wold_index.checks import one_of, real_number, whole_number
from wold_index.errors import InvalidInputError
from wold_index.index.inputs import check_option_names
from wold_index.index.snapshot import Snapshot
from wold_index.index.where import Selection, select
from wold_index.ranking.options import DEFAULT_CANDIDATES, RankOptions

EVERYTHING = 2**62


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of every search. docs/ranking.md describes them."""

    ranking: str | None
    candidates: int | Literal["all"] | None
    where: Mapping[str, Any] | None
    within: Iterable[float] | None
    max_distance: float | None
    max_overlap: float
    group_by: Literal["source"] | None
    rotation_invariant: bool
    expand: bool
    scales: Iterable[float] | None
    colour: float


@dataclass(frozen=True)
class Request:
    """`max_overlap` is None where no tile can cover another."""

    k: int
    candidates: int
    ranking: RankOptions
    selection: Selection
    max_distance: float
    max_overlap: float | None
    one_a_source: bool

    @classmethod
    def checked(
        cls,
        snapshot: Snapshot,
        k: int,
        *,
        ranking: str | None = None,
        candidates: Any = None,
        where: Any = None,
        within: Any = None,
        max_distance: float | None = None,
        max_overlap: float = 0.0,
        group_by: str | None = None,
        **ordering: Any,
    ) -> Self:
        check_option_names("a search", ordering, SearchOptions.__annotations__)
        settings = snapshot.settings
        k = min(whole_number("k", k), EVERYTHING)
        if ranking is None:
            ranking = "gabor" if settings.vectors_only else "fused"
        options = RankOptions(ranking, **ordering)
        options.check(settings.recipe)
        if isinstance(candidates, str):
            if candidates != "all":
                raise InvalidInputError(f"candidates must be a number or 'all', not {candidates!r}")
            candidates = EVERYTHING
        elif candidates is None:
            candidates = k if ranking == "gabor" else DEFAULT_CANDIDATES
        max_overlap = real_number("max_overlap", max_overlap, 0, 1)
        return cls(
            k,
            max(k, whole_number("candidates", candidates)),
            options,
            select(snapshot, where, within),
            math.inf if max_distance is None else real_number("max_distance", max_distance),
            max_overlap if settings.tiles_overlap and max_overlap < 1 else None,
            group_by is not None and bool(one_of("group_by", group_by, ("source",))),
        )
