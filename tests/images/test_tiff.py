import io
import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from wold_index.errors import ImageError, LimitError
from wold_index.images.options import ReadOptions
from wold_index.images.reading import open_image, read_picture
from wold_index.images.tiles import cut

RNG = np.random.default_rng(2)
RGB = RNG.integers(1, 65536, (100, 150, 3), np.uint16)
GREY = RNG.integers(1, 256, (100, 150), np.uint8)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def nodata(text):
    return [(42113, "s", 0, text, True)]


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">", "bigtiff": True},
        {"tile": (32, 48)},
        {"tile": (64, 64), "compression": "zstd"},
        {"rowsperstrip": 7, "compression": "lzw", "predictor": True},
    ],
    ids=str,
)
def test_any_window_of_any_layout_is_exact(layout, planar):
    stored = np.moveaxis(RGB, 2, 0) if planar else RGB
    content = tiff(stored, photometric="rgb", planarconfig=2 if planar else 1, **layout)
    for options in (ReadOptions(), ReadOptions(band=3)):
        expected = read_picture(RGB, options).grey
        with open_image(content, options) as raster:
            assert raster.windowed
            for x, y, w, h in [(0, 0, 150, 100), (47, 31, 60, 40), (50, 60, 100, 40), (9, 9, 1, 1)]:
                window = raster.read((x, y, w, h)).grey
                np.testing.assert_array_equal(window, expected[y : y + h, x : x + w])


def test_jpeg_tiles_come_out_as_rgb():
    content = tiff((RGB >> 8).astype(np.uint8), tile=(64, 64), compression="jpeg")
    np.testing.assert_array_equal(read_picture(content).rgb, tifffile.imread(io.BytesIO(content)))


def test_ycbcr_without_jpeg_comes_out_as_rgb():
    file, rgb = io.BytesIO(), (RGB >> 8).astype(np.uint8)
    Image.fromarray(rgb).convert("YCbCr").save(file, "TIFF", compression="tiff_lzw")
    np.testing.assert_allclose(read_picture(file.getvalue()).rgb.astype(int), rgb, atol=4)


@pytest.mark.parametrize("pixels", [GREY, GREY > 99], ids=["8-bit", "1-bit"])
def test_min_is_white_is_inverted(pixels):
    grey = read_picture(tiff(pixels, photometric="miniswhite")).grey
    np.testing.assert_array_equal(grey, 255 - read_picture(pixels).grey)


def test_packed_samples_are_scaled_by_their_own_white(data):
    path = data / "formats/pillow/12in16bit.tif"
    np.testing.assert_allclose(read_picture(path).grey, tifffile.imread(path) / 257, rtol=1e-6)
    twelve = RGB[:, :, 0] >> 4
    grey = read_picture(tiff(twelve, bitspersample=12)).grey
    np.testing.assert_allclose(grey, twelve / 4095 * 255, rtol=1e-6)


def test_a_16_bit_palette_keeps_its_bits_and_nodata_names_an_entry():
    palette = RNG.integers(0, 65536, (3, 256), np.uint16)
    picture = read_picture(tiff(GREY, colormap=palette, extratags=nodata("7")))
    np.testing.assert_array_equal(picture.valid, GREY != 7)
    expected = read_picture(palette.T[GREY]).grey
    np.testing.assert_array_equal(picture.grey[GREY != 7], expected[GREY != 7])


def test_premultiplied_colour_is_restored():
    halved = np.dstack([RGB // 2, np.full((100, 150), 32768, np.uint16)])
    picture = read_picture(tiff(halved, photometric="rgb", extrasamples=["assocalpha"]))
    np.testing.assert_allclose(picture.grey, read_picture(RGB).grey, atol=0.01)


def test_bands_of_a_raster_and_of_a_stack_of_pages():
    bands = RNG.integers(0, 256, (5, 40, 40), np.uint8)
    raster = tiff(bands, photometric="minisblack", planarconfig="separate")
    with pytest.raises(ImageError, match="band="):
        read_picture(raster)
    for content in (raster, tiff(bands, photometric="minisblack")):
        np.testing.assert_array_equal(read_picture(content, ReadOptions(band=4)).grey, bands[3])
        with pytest.raises(ImageError, match="5 bands"):
            read_picture(content, ReadOptions(band=6))


def test_near_infrared_beside_rgb_is_not_alpha():
    four = np.dstack([RGB, np.zeros((100, 150), np.uint16)])
    picture = read_picture(tiff(four, photometric="rgb", extrasamples=["unspecified"]))
    np.testing.assert_array_equal(picture.grey, read_picture(RGB).grey)


def test_zero_is_nodata_only_when_tagged_and_in_every_band():
    rgb = RGB.copy()
    rgb[:10] = rgb[10:20, :, 1:] = 0
    assert read_picture(tiff(rgb)).valid is None
    valid = read_picture(tiff(rgb, extratags=nodata("0"))).valid
    assert not valid[:10].any() and valid[10:].all()


@pytest.mark.parametrize("marker", ["-9999", "-3.39999999999999996e+38", "-3.4028234663852886e+38"])
def test_float_nodata_is_not_out_of_range(marker):
    pixels = (GREY / 255).astype(np.float32)
    pixels[:10] = float(marker)
    picture = read_picture(tiff(pixels, extratags=nodata(marker)))
    assert not picture.valid[:10].any()
    np.testing.assert_array_equal(picture.grey[10:], GREY[10:])


def test_an_internal_mask_marks_nodata():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(GREY, tile=(32, 32))
        writer.write(GREY > 9, tile=(32, 32), subfiletype=4, photometric="mask")
    np.testing.assert_array_equal(read_picture(file.getvalue()).valid, GREY > 9)


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    """30,000 pixels square. All tiles but the first of each row are left out of the file."""
    path = tmp_path_factory.mktemp("huge") / "huge.tif"
    tile = np.resize(GREY, (512, 512))
    tiles = (None if index % 59 else tile for index in range(59 * 59))
    tifffile.imwrite(
        path, tiles, shape=(30000, 30000), dtype="u1", tile=(512, 512), extratags=nodata("0")
    )
    return path, tile


def test_a_huge_tiff_is_cut_in_bounded_memory(huge):
    path, tile = huge
    tracemalloc.start()
    try:
        with open_image(path) as raster:
            batches = [batch for batch in cut(raster, 128, rows=range(200, 204))]  # noqa: C416
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6
    assert sum(batch.skipped for batch in batches) == 4 * 230
    np.testing.assert_array_equal(batches[0].grey[1], tile[:128, 128:256])


def test_a_huge_tiff_is_refused_whole_but_can_be_shrunk(huge):
    with open_image(huge[0]) as raster, pytest.raises(LimitError, match=r"tile=.*max_side="):
        next(cut(raster, None))
    with open_image(huge[0], ReadOptions(max_side=3000)) as raster:
        valid = raster.read((0, 1000, 64, 64)).valid
    assert valid[:, :51].all() and not valid[:, 52:].any()


def test_a_truncated_tiff_is_refused_on_opening():
    with pytest.raises(ImageError, match="truncated"):
        open_image(tiff(GREY, tile=(32, 32))[:-100])
