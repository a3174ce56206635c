"""Backends by name, through the entry-point group `wold_index.backends`."""

from collections.abc import Mapping
from importlib.metadata import distribution, entry_points

import numpy as np

from wold_index.backends.protocol import Backend, Options
from wold_index.checks import one_of
from wold_index.errors import InvalidInputError, MissingExtraError

GROUP = "wold_index.backends"

_found: dict[str, type[Backend]] = {}


def backend_names() -> list[str]:
    """The names of the installed backends. None of them is imported."""
    return sorted(entry_points(group=GROUP).names)


def find_backend(name: str) -> type[Backend]:
    """The backend class registered under `name`."""
    if not isinstance(name, str) or name not in _found:
        # Ours first: reading every package's takes milliseconds, and a plugin may not replace one.
        points = distribution("wold-index").entry_points.select(group=GROUP)
        if not any(point.name == name for point in points):
            points = entry_points(group=GROUP)
        one_of("backend", name, sorted(points.names))
        try:
            _found[name] = points[name].load()
        except ImportError as error:
            raise MissingExtraError(f"the backend {name!r} cannot be imported: {error}") from error
    return _found[name]


def check_options(name: str, options: Options | None) -> None:
    """Refuse a bad name or bad options before any long work, by indexing a single vector."""
    backend = find_backend(name)
    if options is None:
        return
    if not isinstance(options, Mapping):
        raise InvalidInputError(f"backend_options must map names to values, not {options!r}")
    if options:
        try:
            backend.build(np.zeros((1, 32), np.float32), options, 1)
        except ValueError as error:
            raise InvalidInputError(f"backend {name!r}: {error}") from error
