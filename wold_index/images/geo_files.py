"""Read a GeoTIFF's place on the Earth, and write one."""

import math
import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from wold_index.errors import InvalidInputError, StorageError, import_extra
from wold_index.images.geo import Georeference
from wold_index.images.source import decoding

# GDAL is to see the one file: no .aux.xml, world file or overview beside it, which could name more.
_ONE_FILE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}


def read_georeference(origin: str | bytes) -> Georeference | None:
    """Of a GeoTIFF's path or content. None unless it has a transform and a CRS of the Earth."""
    rasterio = import_extra("rasterio", "geo")
    with decoding(), rasterio.Env(**_ONE_FILE), ExitStack() as stack:
        if isinstance(origin, bytes):
            name = stack.enter_context(rasterio.MemoryFile(origin)).name
            file = rasterio.open(name, driver="GTiff", GEOREF_SOURCES="INTERNAL")
        else:  # Python opens it, so that GDAL never takes a part of the name for a URL or archive
            opener = _OneFile(Path(origin))
            file = rasterio.open(
                opener.NAME, driver="GTiff", opener=opener, GEOREF_SOURCES="INTERNAL"
            )
        with file:
            crs, transform, size = file.crs, file.transform, (file.width, file.height)
        if not crs or transform.is_identity:
            return None
        try:
            code = crs.to_authority(confidence_threshold=100)
            text = ":".join(code) if code else crs.to_wkt()
            place = Georeference(text, tuple(transform)[:6], size)
            return place if 0 < place.resolution < math.inf else None
        except InvalidInputError:  # a site's own grid, or another planet
            return None


class _OneFile:
    """A rasterio opener that knows a single file."""

    NAME = "image.tif"

    def __init__(self, path: Path) -> None:
        self._path = path

    def __call__(self, name: str, mode: str = "rb") -> object:
        if name != self.NAME:
            raise FileNotFoundError(name)
        return self._path.open("rb")


def write_geotiff(
    path: str | os.PathLike[str], array: np.ndarray, georeference: Georeference
) -> None:
    """Write (h, w) or (h, w, bands) on the pixel grid of `georeference`. NaN is nodata."""
    rasterio = import_extra("rasterio", "geo")
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "uif":
        raise InvalidInputError(
            "a GeoTIFF needs numbers of shape (height, width) or (height, width, bands), "
            f"not {array.dtype} of shape {array.shape}"
        )
    bands = np.moveaxis(np.atleast_3d(array), 2, 0)
    with rasterio.Env(**_ONE_FILE), rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            count=len(bands),
            height=bands.shape[1],
            width=bands.shape[2],
            dtype=bands.dtype,
            crs=georeference.crs,
            transform=rasterio.Affine(*georeference.transform),
            nodata=math.nan if bands.dtype.kind == "f" else None,
            compress="deflate",
            tiled=True,
        ) as file:
            file.write(bands)
        try:
            Path(path).write_bytes(memory.getbuffer())
        except OSError as error:
            raise StorageError(f"cannot write {path}: {error.strerror}") from error
