"""Which items count as showing the same texture."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pyarrow as pa

from wold_index.errors import InvalidInputError
from wold_index.storage.columns import BOX


@dataclass(frozen=True)
class Classes:
    """
    basis: where the classes came from, in words.
    numbers: each item's place in `names`, or -1 if it has no class.
    sources, boxes: a number for each item's source, and its x, y, width and height there.
    across_sources: whether a query's own source is set aside, and not only what overlaps it.
    """

    basis: str
    names: list[str]
    numbers: np.ndarray
    sources: np.ndarray
    boxes: np.ndarray
    across_sources: bool = False

    def take(self, positions: np.ndarray) -> Self:
        parts = {name: getattr(self, name)[positions] for name in ("numbers", "sources", "boxes")}
        return replace(self, **parts)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.numbers[self.numbers >= 0], minlength=len(self.names))

    def askable(self) -> np.ndarray:
        """The items whose class has others, in another source if that is wanted."""
        alone: Any = 1
        if self.across_sources:
            pairs = self.numbers * len(self.sources) + self.sources
            _, places, counts = np.unique(pairs, return_inverse=True, return_counts=True)
            alone = counts[places]
        return np.flatnonzero(self.sizes[self.numbers] > alone)

    def set_aside(self, query: int) -> np.ndarray:
        """The items that neither count nor take up a place: the query, and its giveaways."""
        order, starts = self._by_source
        source = self.sources[query]
        kin = order[starts[source] : starts[source + 1]]
        if len(kin) == 1 or self.across_sources:
            return kin
        own, boxes = self.boxes[query], self.boxes[kin]
        meet = (boxes[:, :2] < own[:2] + own[2:]) & (own[:2] < boxes[:, :2] + boxes[:, 2:])
        return kin[meet.all(axis=1)]

    def classmates(self, query: int) -> int:
        """How many items there are for the query to find."""
        own = self.numbers[query]
        return int(self.sizes[own] - np.count_nonzero(self.numbers[self.set_aside(query)] == own))

    @cached_property
    def _by_source(self) -> tuple[np.ndarray, np.ndarray]:
        return self.sources.argsort(kind="stable"), np.r_[0, np.bincount(self.sources).cumsum()]


def find_classes(items: pa.Table, wanted: Any, across_sources: bool = False) -> Classes | None:
    """By "folder", "source", a column's name, a label an item, or {source: label}.

    By default they come from sub-folders, the sources of tiles, or the only metadata column,
    whichever is first to give any. None if none does.
    """
    encoded = items["$source"].combine_chunks().dictionary_encode()
    names, sources = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    boxes = np.zeros((len(items), 4), np.int64)
    if BOX[0] in items.column_names:
        boxes[:] = np.column_stack([items[name].to_numpy() for name in BOX])
    metadata = [name for name in items.column_names if not name.startswith("$")]

    def classes(basis: str, labels: Iterable[Any], picks: Any = slice(None)) -> Classes:
        texts, numbers = _numbered(labels)
        return Classes(basis, texts, numbers[picks], sources, boxes, across_sources)

    def named(name: str) -> Classes:
        if name in metadata:
            return classes(f"the column {name!r}", items[name].to_pylist())
        if name in ("folder", "$folder"):
            return classes("sub-folders", _folders(names), sources)
        if name in ("source", "$source"):
            return classes("the tiles' sources", names, sources)
        choices = ", ".join(map(repr, ["folder", "source", *metadata]))
        raise InvalidInputError(f"classes must be one of {choices}, not {name!r}")

    if wanted is None:
        tried = [
            "$folder",
            *["$source"] * (len(names) < len(items)),
            *metadata * (len(metadata) == 1),
        ]
        return next((c for c in map(named, tried) if len(c.names) > 1 and c.sizes.max() > 1), None)
    if isinstance(wanted, str):
        return named(wanted)
    if isinstance(wanted, Mapping):
        by_name = {str(name): label for name, label in wanted.items()}
        return classes("the labels given", map(by_name.get, names), sources)
    if not isinstance(wanted, Iterable) or getattr(wanted, "ndim", 1) != 1:
        raise InvalidInputError(f"classes must be a name or a list of labels, not {wanted!r:.60}")
    labels = wanted.to_pylist() if hasattr(wanted, "to_pylist") else list(wanted)
    if len(labels) not in (len(items), len(names)):
        raise InvalidInputError(f"there are {len(labels):,} labels for {len(items):,} items")
    return classes(
        "the labels given", labels, slice(None) if len(labels) == len(items) else sources
    )


def _folders(sources: list[str]) -> list[str | None]:
    """Each source's folder, at the first level where they differ."""
    paths = [source.split("/")[:-1] for source in sources]
    levels = zip(*filter(None, paths), strict=False)
    level = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    return [path[level] if len(path) > level else None for path in paths]


def _numbered(labels: Iterable[Any]) -> tuple[list[str], np.ndarray]:
    """The distinct labels as text, D2 before D10, and each one's number. Blanks get -1."""
    texts = ["" if _is_missing(label) else str(label) for label in labels]
    names = sorted(set(texts) - {""}, key=lambda text: (_zero_filled(text), text))
    places = {name: number for number, name in enumerate(names)}
    return names, np.array([places.get(text, -1) for text in texts], np.int64)


def _is_missing(label: Any) -> bool:
    """None, or what does not equal itself: NaN, and pandas's NA, which has no truth value."""
    same = label == label
    return label is None or not (same is True or same is np.True_)


def _zero_filled(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
