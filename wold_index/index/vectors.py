"""Existing f_γ or f_μσ vectors, from an array, a .npy file or a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.checks import finite_rows
from wold_index.errors import InvalidInputError
from wold_index.features.gabor import GAMMA_WIDTH, MEAN_STD_WIDTH, gamma_from_mean_std
from wold_index.index.inputs import is_path
from wold_index.storage.metadata import LABELS, Metadata, arrow_table

_WIDTHS = (GAMMA_WIDTH, MEAN_STD_WIDTH)


def raw_gamma(vectors: Any, name: str = "vectors") -> np.ndarray:
    """(n, 32) float32 f_γ, from that or from f_μσ."""
    rows = finite_rows(name, vectors, _WIDTHS)
    with np.errstate(over="ignore"):
        gamma = gamma_from_mean_std(rows) if rows.shape[1] == MEAN_STD_WIDTH else rows
        gamma = np.array(gamma, np.float32, order="C")
    if np.isinf(gamma).any():
        raise InvalidInputError(f"{name} must fit in float32")
    if (rows[:, :-2] < 0).any():
        raise InvalidInputError(
            f"{name} must be raw filter magnitudes, but some are negative: pass them before any "
            "normalization, or search them with VAFile, which takes any numbers"
        )
    return gamma


def read_vectors(given: Any) -> tuple[Any, pa.ChunkedArray | None, Metadata | None]:
    """The unchecked vectors and, from a table, its `id` column and its other columns."""
    if is_path(given):
        try:
            if Path(given).suffix.lower() == ".npy":
                given = np.load(given, mmap_mode="r")
            else:
                import pyarrow.parquet as pq

                given = pq.ParquetFile(pa.py_buffer(Path(given).read_bytes())).read()
        except (OSError, ValueError, EOFError, pa.ArrowException) as error:
            raise InvalidInputError(f"cannot read {given} as .npy or Parquet: {error}") from error
    if not hasattr(given, "columns") and not hasattr(given, "schema"):
        return _stacked(given), None, None
    table = arrow_table(given, "the vectors")
    named = [name for name in table.column_names if name.casefold() in ("$id", "id")]
    key = next(iter(named), LABELS if LABELS in table.column_names else None)
    ids = None if key is None else table[key]
    used, values = _vector_columns(table.drop([key] if key else []))
    others = [
        field.name
        for field in table.schema
        if field.name not in (key, *used) and field.name[:1] != "$" and not _is_numbers(field.type)
    ]
    return values, ids, Metadata(table.select(others)) if others else None


def _stacked(vectors: Any) -> Any:
    """A column or an iterator of vectors, as a list of them."""
    if hasattr(vectors, "to_pylist"):
        return vectors.to_pylist()
    objects = str(getattr(vectors, "dtype", "")) == "object" and vectors.ndim == 1
    return list(vectors) if objects or isinstance(vectors, Iterator) else vectors


def _vector_columns(table: pa.Table) -> tuple[list[str], np.ndarray]:
    """One column of lists, or one column for each number."""
    import pyarrow.compute as pc

    lists = [
        field.name
        for field in table.schema
        if _is_numbers(field.type)
        and pc.max(pc.list_value_length(table[field.name])).as_py() in _WIDTHS
    ]
    lists = [name for name in lists if name in ("gamma", "$gamma")] or lists
    if len(lists) == 1:
        lengths = pc.list_value_length(table[lists[0]])
        if lengths.null_count or pc.min(lengths) != pc.max(lengths):
            raise InvalidInputError(f"the vectors in {lists[0]!r} must all have one width")
        return lists, pc.list_flatten(table[lists[0]]).to_numpy().reshape(len(table), -1)
    floats = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    if not lists and len(floats) in _WIDTHS:
        return floats, np.column_stack([table[name].to_numpy() for name in floats])
    raise InvalidInputError(
        "a table of vectors needs one column of lists of 32 or 62 numbers (name it gamma if "
        f"there are several), or that many float columns; it has {', '.join(table.column_names)}"
    )


def _is_numbers(kind: pa.DataType) -> bool:
    """Whether a column holds lists of floats, or of peaks: features, not metadata."""
    member = kind.value_type if pa.types.is_nested(kind) and kind.num_fields == 1 else pa.null()
    return pa.types.is_floating(member) or pa.types.is_struct(member) or member == pa.uint8()
