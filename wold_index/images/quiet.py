"""Keep decoders' remarks on ordinary files off the terminal, and only while we call them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ours = ContextVar("decoding", default=False)


def _is_someone_elses(record: logging.LogRecord) -> bool:
    return not _ours.get()


@contextmanager
def quietly() -> Iterator[None]:
    """tifffile logs GDAL's usual float nodata, and libpng every interlaced file. Faults raise."""
    for name in ("tifffile", "imagecodecs"):
        logging.getLogger(name).addFilter(_is_someone_elses)
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)
