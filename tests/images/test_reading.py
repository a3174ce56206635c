import io
import json
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

from wold_index.errors import ImageError, InvalidInputError, LimitError
from wold_index.images.options import ReadOptions
from wold_index.images.reading import grey_stack, open_image, read_picture

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (48, 64, 3), np.uint8)
GREY = np.resize(np.arange(256, dtype=np.uint8), (48, 64))

FORMS = {
    "uint16": lambda a: a.astype(np.uint16) * 257,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "float64": lambda a: a / 255,
    "float32": lambda a: a.astype(np.float32) / 255,
    "float32 by reciprocal": lambda a: a * np.float32(1 / 255),
    "fortran": np.asfortranarray,
    "masked": lambda a: np.ma.masked_array(a),
    "pil": Image.fromarray,
    "opaque alpha": lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_every_form_of_a_picture_gives_the_same_bits(pixels, form):
    expected, picture = read_picture(pixels), read_picture(FORMS[form](pixels))
    assert picture.grey.dtype == np.float32 and picture.grey.flags.c_contiguous
    assert picture.valid is None
    np.testing.assert_array_equal(picture.grey, expected.grey)
    np.testing.assert_array_equal(picture.rgb, expected.rgb)


def test_grey_is_bt601_luma_and_exact_for_grey_stored_as_rgb():
    np.testing.assert_allclose(read_picture(RGB).grey, RGB @ [0.299, 0.587, 0.114], atol=1e-4)
    np.testing.assert_array_equal(read_picture(np.dstack([GREY] * 3)).grey, GREY)


def test_every_16_bit_level_is_kept_and_equals_its_float():
    levels = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    grey = read_picture(levels).grey
    np.testing.assert_allclose(grey, levels / 257, rtol=1e-7)
    np.testing.assert_array_equal(read_picture(levels.astype(np.float32) / 65535).grey, grey)


def test_floats_are_not_quantised():
    faint = RNG.random((32, 32)) * 1e-6
    np.testing.assert_allclose(read_picture(faint).grey, faint * 255, rtol=1e-6)


def test_bool_spans_the_full_range():
    np.testing.assert_array_equal(read_picture(GREY > 99).grey, (GREY > 99) * 255)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4", "i8", "u4"])
def test_data_without_a_natural_range_needs_value_range(dtype):
    with pytest.raises(ImageError, match="value_range"):
        read_picture(GREY.astype(dtype))
    options = ReadOptions(value_range=(100, 2650))
    np.testing.assert_array_equal(read_picture(GREY.astype(dtype) * 10 + 100, options).grey, GREY)


def test_value_range_clips_and_leaves_8_bit_queries_alone():
    options = ReadOptions(value_range=(0, 1000))
    assert read_picture(np.full((32, 32), 4000, np.uint16), options).grey.max() == 255
    np.testing.assert_array_equal(read_picture(GREY, options).grey, GREY)


def test_band_counts_from_one_and_is_needed_for_many_bands():
    bands = RNG.integers(0, 256, (40, 40, 6), np.uint8)
    second = ReadOptions(band=2)
    for array in (bands, np.moveaxis(bands, 2, 0), bands[:, :, 1]):
        np.testing.assert_array_equal(read_picture(array, second).grey, bands[:, :, 1])
    with pytest.raises(ImageError, match="6 bands: choose one with band="):
        read_picture(bands)
    with pytest.raises(ImageError, match="band=7"):
        read_picture(bands, ReadOptions(band=7))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.moveaxis(RGB, 2, 0), "channels last"),
        (np.zeros(64), "shape"),
        (np.zeros((0, 64)), "shape"),
        (np.zeros((64, 64), complex), "real numbers"),
        (GREY[:31], "64×31 pixels, too small"),
        (np.full((32, 32), np.nan), "nodata"),
        (7, "not int"),
    ],
)
def test_what_is_no_picture_is_refused_by_cause(image, message):
    with pytest.raises(ImageError, match=message):
        read_picture(image)


def test_box_crops():
    picture = read_picture(RGB, box=np.array([20, 5, 40, 33]))
    np.testing.assert_array_equal(picture.rgb, RGB[5:38, 20:60])


@pytest.mark.parametrize(
    "box", [(-1, 0, 32, 32), (33, 0, 32, 32), (0, 0, 32), (0, 0, 0, 32), (0.5, 0, 32, 32), "0,0", 4]
)
def test_bad_boxes_are_refused(box):
    with pytest.raises(InvalidInputError, match="box"):
        read_picture(GREY, box=box)


@pytest.mark.parametrize("marker", ["nan", "inf", "alpha", "mask"])
def test_invalid_pixels_are_marked_and_filled_without_an_edge(marker):
    ramp = np.tile(np.linspace(0.1, 0.9, 128), (128, 1))
    gap = np.zeros(ramp.shape, bool)
    gap[30:70, 5:50] = gap[100:, 90:] = True
    spoiled = np.where(gap, 7.0, ramp)
    image = {
        "nan": np.where(gap, np.nan, ramp),
        "inf": np.where(gap, np.inf, ramp),
        "alpha": np.dstack([spoiled, ~gap]),
        "mask": np.ma.masked_array(spoiled, gap),
    }[marker]
    picture = read_picture(image)
    np.testing.assert_array_equal(picture.valid, ~gap)
    np.testing.assert_array_equal(picture.grey[~gap], read_picture(ramp).grey[~gap])
    steps = max(np.abs(np.diff(picture.grey, axis=axis)).max() for axis in (0, 1))
    assert steps < 8  # the mean grey in these gaps would make steps of 100


def test_a_stack_equals_its_pictures():
    stack = RNG.random((3, 32, 40))
    stack[1, :4] = np.nan
    for array in (stack, (np.nan_to_num(stack) * 65535).astype(np.uint16)):
        np.testing.assert_array_equal(grey_stack(array), [read_picture(a).grey for a in array])
    with pytest.raises(ImageError, match=r"\(n, height, width\)"):
        grey_stack(GREY)


@pytest.mark.parametrize("max_side", [37, 100, 299])
def test_max_side_is_pillows_antialiased_cubic(max_side):
    rgb = RNG.integers(64, 192, (200, 300, 3), np.uint8)
    with open_image(rgb, ReadOptions(max_side=max_side)) as raster:
        size, picture = (raster.width, raster.height), raster.read()
        assert (size[0], raster.scale) == (max_side, max_side / 300)
        np.testing.assert_array_equal(raster.read((9, 7, 20, 11)).grey, picture.grey[7:18, 9:29])
    grey = Image.fromarray(read_picture(rgb).grey).resize(size, Image.Resampling.BICUBIC)
    colour = Image.fromarray(rgb).resize(size, Image.Resampling.BICUBIC)
    np.testing.assert_allclose(picture.grey, grey, atol=1e-2)
    np.testing.assert_allclose(picture.rgb.astype(int), colour, atol=1)


def test_shrinking_keeps_flat_flat_and_lets_no_nodata_bleed():
    flat = np.full((300, 300), 0.6)
    flat[:, 200:] = np.nan
    picture = read_picture(flat, ReadOptions(max_side=70))
    assert np.ptp(picture.grey) == 0
    assert picture.valid[:, :46].all() and not picture.valid[:, 47:].any()


def test_a_large_jpeg_shrunk_while_decoding_is_close_to_the_full_decode():
    photo = Image.fromarray(RNG.integers(0, 256, (100, 150), np.uint8)).resize((2600, 1700))
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=90)
    options = ReadOptions(max_side=300)
    quick, full = (read_picture(x, options).grey for x in (file.getvalue(), Image.open(file)))
    assert 0 < np.abs(quick - full).mean() < 2


def test_max_pixels_is_a_limit():
    with pytest.raises(LimitError, match="64×48"):
        read_picture(GREY, ReadOptions(max_pixels=3000))


def test_options_survive_json():
    options = ReadOptions(band=np.int64(2), max_side=500, value_range=np.array([-5, 5]))
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options


@pytest.mark.parametrize(
    "bad",
    [
        {"band": 0},
        {"max_side": 31},
        {"value_range": (3, 3)},
        {"value_range": (0, np.inf)},
        {"value_range": 255},
        {"resolution": 0},
        {"resolution": 1, "max_side": 100},
    ],
)
def test_bad_options_are_refused_by_name(bad):
    with pytest.raises(InvalidInputError, match=next(iter(bad))):
        ReadOptions(**bad)


def test_an_endless_thin_picture_is_refused_before_it_is_resized():
    with pytest.raises(LimitError, match="a side"):
        read_picture(np.zeros((1, 3_000_000), np.uint8), ReadOptions(max_side=256))
