"""Checks of arguments that several layers take."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from wold_index.errors import InvalidInputError


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """`value` as an int within [least, most]."""
    whole = isinstance(value, int | Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InvalidInputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, least: float = 0.0, most: float = math.inf) -> float:
    """`value` as a float within [least, most]."""
    real = isinstance(value, float | Real) and not isinstance(value, bool)
    if not real or not least <= float(value) <= most:
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InvalidInputError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """`value`, which must be among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InvalidInputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def finite_rows(name: str, values: Any, widths: Collection[int] | None = None) -> np.ndarray:
    """`values` as a finite (n, width) float array. One vector counts as one row."""
    try:
        rows = np.asarray(values)
    except ValueError as error:
        raise InvalidInputError(f"{name} must be rows of equal length") from error
    if rows.dtype.kind not in "fiub":
        raise InvalidInputError(f"{name} must be real numbers, not {rows.dtype}")
    if rows.dtype not in (np.float32, np.float64):
        rows = rows.astype(np.float64)
    if rows.ndim not in (1, 2) or rows.shape[-1] == 0:
        raise InvalidInputError(f"{name} must have the shape (n, width), not {rows.shape}")
    rows = np.atleast_2d(rows)
    if widths is not None and rows.shape[1] not in widths:
        wanted = " or ".join(map(str, widths))
        raise InvalidInputError(f"{name} must have a width of {wanted}, not {rows.shape[1]}")
    if not np.isfinite(rows).all():
        row = np.flatnonzero(~np.isfinite(rows).all(axis=1))[0]
        raise InvalidInputError(f"{name} must be finite, but row {row} holds NaN or infinity")
    return rows


def flag(name: str, value: Any) -> bool:
    """`value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InvalidInputError(f"{name} must be True or False, not {value!r}")
    return bool(value)
