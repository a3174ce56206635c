"""What the index asks of a backend."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from wold_index.errors import InvalidInputError

Options = Mapping[str, Any]


class Backend(Protocol):
    """An immutable set of vectors, searched under L1. It opens no files: the index does that.

    It may also have a static `search_sweep(k)`, listing options that `load` honours without a new
    build. The trade-off study tries each.
    """

    exact: ClassVar[bool]
    """Whether `search` finds the nearest rows, to float32's precision, ties going to the lowest."""

    layout_version: ClassVar[int]
    """Raised whenever `load` can no longer read what an earlier `save` returned."""

    @classmethod
    def build(cls, vectors: np.ndarray, options: Options, threads: int | None) -> Self:
        """Index (n, width) finite float32 vectors, n ≥ 1. Bad options raise a ValueError."""

    def save(self) -> dict[str, np.ndarray]:
        """Numeric arrays that hold everything `load` needs."""

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], options: Options) -> Self:
        """Wrap the saved arrays, which are read-only, mapped and 64-byte aligned, uncopied."""

    def search(
        self,
        queries: np.ndarray,
        k: int,
        *,
        allowed: np.ndarray | None = None,
        radius: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Float32 distances and int64 rows, both (m, k), nearest first, padded with inf and -1.

        `queries` is (m, width) float32, and k ≥ 1 may exceed n. `allowed` holds one bool a row.
        Rows farther than `radius` may be left out. A search runs on the caller's thread alone,
        and many threads may search at once.
        """


def refuse_unknown_options(options: Options, known: Collection[str]) -> None:
    """Raise if `options` holds a name outside `known`."""
    for name in options:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise InvalidInputError(f"unknown backend option {name!r}: this backend takes {takes}")
