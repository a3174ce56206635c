"""What every decoder provides: upright samples of any window, in the data's own type."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wold_index.errors import ImageError, WoldIndexError
from wold_index.images.picture import Box

if TYPE_CHECKING:
    from wold_index.images.geo import Georeference

GDAL_NODATA = 42113  # the TIFF tag


class Samples(NamedTuple):
    """`values` is (h, w, 1) or (h, w, 3); `valid` is (h, w) bool, or None for all."""

    values: np.ndarray
    valid: np.ndarray | None = None


class Source(ABC):
    width: int
    height: int
    windowed = False  # reading a window decodes only that part
    white: int | None = None  # the largest sample, where that is not its type's: 4095 at 12 bits
    inverted = False  # the lowest sample is white
    content: bytes | None = None  # all of the file, if it has been read at once

    @abstractmethod
    def read(self, box: Box) -> Samples: ...

    def georeference(self) -> "Georeference | None":
        return None

    def expect_size(self, width: int, height: int) -> None:  # noqa: B027
        """Learn that the picture will be resized to this. The source may then become smaller."""

    def use_overview(self, width: int, height: int) -> None:  # noqa: B027
        """Become the smallest stored copy of the picture that has at least this size."""

    def close(self) -> None:  # noqa: B027
        """Let go of the file."""


def pick_bands(count: int, band: int | None) -> slice:
    """Which of `count` bands make the picture. A lone band is taken to be the one asked for."""
    if count == 1 or (count == 3 and band is None):
        return slice(0, count)
    if band is None:
        raise ImageError(f"the image has {count} bands: choose one with band= (1 to {count})")
    if band > count:
        raise ImageError(f"band={band} was asked for, but the image has {count} bands")
    return slice(band - 1, band)


def both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """The pixels valid in two masks, of which None allows all."""
    if first is None or second is None:
        return second if first is None else first
    return first & second


def differs_from(values: np.ndarray, nodata: float | None) -> np.ndarray | None:
    """The pixels with a band other than `nodata`: pure red is data even when nodata is 0."""
    if nodata is None:
        return None
    with np.errstate(over="ignore"):
        marker = values.dtype.type(nodata) if values.dtype.kind == "f" else nodata
    valid = values[..., 0] != marker
    for band in range(1, values.shape[2]):
        valid |= values[..., band] != marker
    return valid


def parse_nodata(text: str | None) -> float | None:
    """The value of a GDAL_NODATA tag. Whole numbers stay ints, which compare faster."""
    if text is None or not text.strip():
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


@contextmanager
def decoding() -> Iterator[None]:
    """Turn a decoder's complaint, which may be of any class, into an ImageError."""
    try:
        yield
    except (WoldIndexError, MemoryError):
        raise
    except Exception as error:
        raise ImageError(f"the image is damaged, truncated or unsupported ({error})") from error
