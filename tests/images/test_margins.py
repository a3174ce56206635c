import io

import numpy as np
import pytest
from PIL import Image

from wold_index.images.margins import trim_margin
from wold_index.images.reading import read_picture

TEXTURE = np.random.default_rng(4).integers(40, 216, (100, 120), np.uint8)
Y, X = np.mgrid[:128, :128]
PATTERNS = {
    "flat": np.full((128, 128), 0.5),
    "stripes": Y // 16 % 2 == 0,
    "upright stripes": X // 40 % 2 == 0,
    "uneven stripes": np.where(Y < 40, 1.0, Y // 4 % 3 / 3),
    "waves": 0.5 + 0.5 * np.cos(Y / 9),
    "ramp": X / 127,
    "dots": (X % 32 - 16) ** 2 + (Y % 32 - 16) ** 2 < 40,
    "bricks": (Y % 32 > 5) & ((X + Y // 32 * 16) % 32 > 5),
    "noise": TEXTURE,
}


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_left_alone(name):
    picture = read_picture(PATTERNS[name])
    assert trim_margin(picture) is picture


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16], ids=["bright", "dim"])
@pytest.mark.parametrize("colour", [0, 128, 255])
@pytest.mark.parametrize("pad", [20, 150, ((0, 30), (0, 0)), ((3, 0), (40, 9))], ids=str)
def test_a_plain_margin_goes_exactly(pad, colour, dtype):
    texture = TEXTURE.astype(dtype)
    trimmed = trim_margin(read_picture(np.pad(texture, pad, constant_values=colour)))
    np.testing.assert_array_equal(trimmed.grey, read_picture(texture).grey)
    assert trimmed.grey.flags.c_contiguous


def test_a_coloured_margin_goes_through_jpeg_noise():
    canvas, file = Image.new("RGB", (161, 141), (250, 240, 30)), io.BytesIO()
    canvas.paste(Image.fromarray(TEXTURE), (21, 19))
    canvas.save(file, "JPEG", quality=70)
    assert trim_margin(read_picture(file.getvalue())).rgb.shape == (100, 120, 3)


def test_a_margin_round_stripes_goes():
    stripes = (Y // 4 % 2 * 100 + 50).astype(np.uint8)
    trimmed = trim_margin(read_picture(np.pad(stripes, 20, constant_values=255)))
    np.testing.assert_array_equal(trimmed.grey, stripes)


def test_a_transparent_margin_goes():
    trimmed = trim_margin(read_picture(np.pad(TEXTURE / 255, 70, constant_values=np.nan)))
    np.testing.assert_array_equal(trimmed.grey, TEXTURE)
    assert trimmed.valid is None


def test_no_side_goes_under_32():
    trimmed = trim_margin(read_picture(np.pad(TEXTURE[:10], ((2, 60), (20, 20)))))
    assert trimmed.grey.shape == (32, 120)
    np.testing.assert_array_equal(trimmed.grey[2:12], TEXTURE[:10])
