import sys

import numpy as np
import pytest
import rasterio
from rasterio import Affine, warp
from rasterio.transform import xy

from wold_index.errors import InvalidInputError, MissingExtraError, StorageError
from wold_index.images.geo import Georeference
from wold_index.images.geo_files import write_geotiff
from wold_index.images.options import ReadOptions
from wold_index.images.reading import open_image

PIXELS = np.random.default_rng(5).integers(0, 256, (200, 300), np.uint8)
BOXES = [(0, 0, 64, 64), (100, 50, 128, 90)]
# CRS, transform, and the ground metres of a pixel's sides from geodetic tables.
PLACES = {
    "projected": ("EPSG:32618", (2, 0, 500000, 0, -2, 4000000), (2, 2)),
    "rotated": ("EPSG:32618", (1.6, 1.2, 500000, 1.2, -1.6, 4000000), (2, 2)),
    "geographic": ("EPSG:4326", (1e-5, 0, 10, 0, -1e-5, 60), (0.558, 1.114)),
    "web mercator": ("EPSG:3857", (2, 0, 1e6, 0, -2, 8399738), (1.0025, 1.0008)),
    "feet": ("EPSG:2263", (1, 0, 1e6, 0, -1, 2e5), (0.3048, 0.3048)),
}


def write(path, crs, transform, pixels=PIXELS):
    height, width = pixels.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, crs, Affine(*transform), pixels.dtype
    ) as file:
        file.write(pixels, 1)
    return path


@pytest.mark.parametrize("name", PLACES)
def test_footprints_bounds_and_places_are_rasterios(tmp_path, name):
    crs, transform, metres = PLACES[name]
    path = write(tmp_path / "a b!c?.tif", crs, transform)
    with open_image(path) as raster, open_image(path.read_bytes()) as from_bytes:
        place = raster.georeference
        assert place == from_bytes.georeference == Georeference(crs, transform, (300, 200))
    np.testing.assert_allclose(place.pixel_size, metres, rtol=2e-3)
    assert Georeference(crs, transform).resolution == pytest.approx(np.prod(metres) ** 0.5, 2e-3)
    found = zip(BOXES, place.footprints(BOXES), place.bounds(BOXES), strict=True)
    for (x, y, w, h), footprint, bounds in found:
        columns, rows = [x, x, x + w, x + w], [y, y + h, y + h, y]
        xs, ys = xy(Affine(*transform), rows, columns, offset="ul")
        lon, lat = warp.transform(crs, "EPSG:4326", xs, ys)
        np.testing.assert_allclose(footprint, np.transpose([lon, lat]), rtol=0, atol=1e-9)
        np.testing.assert_allclose(bounds, [min(xs), min(ys), max(xs), max(ys)], rtol=1e-12)
        np.testing.assert_allclose(place.pixel_of(lon, lat), [columns, rows], atol=1e-3)
        assert place.pixel_of(lon[2], lat[2]) == pytest.approx((x + w, y + h), abs=1e-3)


@pytest.mark.parametrize("resolution", [0.5, 3])
@pytest.mark.parametrize("name", PLACES)
def test_resolution_gives_square_pixels_over_the_same_ground(tmp_path, name, resolution):
    path = write(tmp_path / "a.tif", *PLACES[name][:2])
    with open_image(path) as original, open_image(path, ReadOptions(resolution=resolution)) as new:
        np.testing.assert_allclose(new.georeference.pixel_size, resolution, rtol=0.025)
        np.testing.assert_allclose(
            new.georeference.footprints([0, 0, new.width, new.height]),
            original.georeference.footprints([0, 0, 300, 200]),
            rtol=1e-12,
        )
        assert new.read().grey.mean() == pytest.approx(PIXELS.mean(), abs=0.5)


def test_resampling_does_not_alias_and_is_skipped_at_the_same_resolution(tmp_path):
    stripes = np.tile(np.uint8([0, 255]), (200, 150))
    path = write(tmp_path / "a.tif", *PLACES["projected"][:2], stripes)
    with open_image(path, ReadOptions(resolution=6)) as raster:
        assert raster.read().grey.std() < 4
    with open_image(path, ReadOptions(resolution=2)) as raster:
        np.testing.assert_array_equal(raster.read().grey, stripes)


def test_a_picture_with_no_place_on_earth_keeps_its_pixels(tmp_path):
    site = write(tmp_path / "a.tif", 'LOCAL_CS["site",UNIT["metre",1]]', (2, 0, 0, 0, -2, 0))
    for image in (site, PIXELS):
        with open_image(image, ReadOptions(resolution=9)) as raster:
            assert (raster.georeference, raster.width) == (None, 300)


def test_files_beside_a_geotiff_are_not_consulted(tmp_path):
    path = write(tmp_path / "a.tif", *PLACES["projected"][:2])
    (tmp_path / "a.tif.aux.xml").write_text("<PAMDataset><SRS>EPSG:32619</SRS></PAMDataset>")
    with open_image(path) as raster:
        assert raster.georeference.crs == "EPSG:32618"


def test_without_the_extra_a_geotiff_is_read_by_pixels(tmp_path, monkeypatch):
    path = write(tmp_path / "a.tif", *PLACES["projected"][:2])
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with open_image(path) as raster:
        assert raster.georeference is None
        np.testing.assert_array_equal(raster.read().grey, PIXELS)
    with pytest.raises(MissingExtraError, match="geo"):
        open_image(path, ReadOptions(resolution=5))


def test_places_that_a_crs_cannot_hold():
    globe = Georeference("+proj=ortho +lat_0=0 +lon_0=0 +datum=WGS84", (1e3, 0, 0, 0, -1e3, 0))
    x, _ = globe.pixel_of([0, 170], [0, 0])
    np.testing.assert_allclose(x, [0, np.nan], atol=1e-9)
    with pytest.raises(InvalidInputError, match="latitude"):
        globe.pixel_of(40, 120)


def test_a_written_geotiff_opens_in_gdal(tmp_path):
    place = Georeference(*PLACES["rotated"][:2])
    scores = np.where(PIXELS > 9, PIXELS / 255, np.nan).astype(np.float32)
    write_geotiff(tmp_path / "map.tif", scores, place)
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.crs, file.transform) == (place.crs, Affine(*place.transform))
        assert np.isnan(file.nodata)
        np.testing.assert_array_equal(file.read(1), scores)
    with pytest.raises(StorageError, match="cannot write"):
        write_geotiff(tmp_path / "missing" / "map.tif", scores, place)
