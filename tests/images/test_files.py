import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from wold_index.errors import ImageError, LimitError, NotAnImageError
from wold_index.images.options import ReadOptions
from wold_index.images.reading import has_image_suffix, open_image, read_picture

RNG = np.random.default_rng(1)
RGB = RNG.integers(0, 256, (48, 64, 3), np.uint8)
DEEP = RNG.integers(0, 65536, (48, 64, 3), np.uint16)
FORMATS = ["PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP", "PPM", "JPEG2000"]


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\x10IDAT" + bytes(20)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, mode) for kind in FORMATS for mode in ("L", "RGB")]
    + [(kind, mode) for kind in ("PNG", "TIFF", "BMP") for mode in ("1", "P")]
    + [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("TIFF", "LAB"), ("PPM", "1")],
)
def test_a_file_its_bytes_and_its_pil_image_agree(tmp_path, kind, mode):
    content = encode(Image.fromarray(RGB).convert(mode), kind)
    path = tmp_path / "Töne 布.IMG"
    path.write_bytes(content)
    with Image.open(path) as image:
        from_pil = read_picture(image)
        expected = read_picture(np.asarray(image.convert("RGB"))).grey
    for picture in (from_pil, read_picture(path), read_picture(content)):
        np.testing.assert_array_equal(picture.grey, expected)


@pytest.mark.parametrize("pixels", [DEEP, DEEP[:, :, 0].copy()], ids=["rgb", "grey"])
@pytest.mark.parametrize("kind", ["png", "tiff", "jpeg2k", "pnm", "plain pnm"])
def test_16_bit_files_keep_every_bit(kind, pixels):
    if kind == "pnm":
        content = b"P%d 64 48 65535\n" % (pixels.ndim + 3) + pixels.astype(">u2").tobytes()
    elif kind == "plain pnm":
        numbers = " ".join(map(str, pixels.flat)).encode()
        content = b"P%d\n# remark\n64 48\n65535\n" % pixels.ndim + numbers
    else:
        content = getattr(imagecodecs, f"{kind}_encode")(pixels)
    np.testing.assert_array_equal(read_picture(content).grey, read_picture(pixels).grey)


def test_a_pnm_is_scaled_by_its_own_white():
    pixels = DEEP[:, :, 0] % 1001
    grey = read_picture(b"P5 64 48 1000\n" + pixels.astype(">u2").tobytes()).grey
    np.testing.assert_allclose(grey, pixels * 0.255, rtol=1e-6)


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(kind, tag):
    exif = Image.Exif()
    exif[274] = tag
    content = encode(Image.fromarray(RGB), kind, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert upright.shape[0] == (64 if tag > 4 else 48)
    for image in (content, Image.open(io.BytesIO(content))):
        with open_image(image) as raster:
            np.testing.assert_array_equal(raster.read((3, 5, 33, 40)).rgb, upright[5:45, 3:36])
            np.testing.assert_array_equal(raster.read().rgb, upright)


def test_a_large_picture_is_the_same_read_in_strips():
    rgba = RNG.integers(0, 256, (1100, 1000, 4), np.uint8)
    with open_image(Image.fromarray(rgba)) as raster:
        for box in (None, (5, 6, 70, 80)):
            picture, expected = raster.read(box), read_picture(rgba, box=box)
            np.testing.assert_array_equal(picture.grey, expected.grey)
            np.testing.assert_array_equal(picture.valid, expected.valid)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "RGBA"), ("PNG", "LA"), ("WEBP", "RGBA"), ("TIFF", "RGBA"), ("GIF", "RGBA")],
)
def test_transparent_pixels_are_invalid(kind, mode):
    alpha = np.full((48, 64), 255, np.uint8)
    alpha[:10] = 0
    content = encode(Image.fromarray(np.dstack([RGB, alpha])).convert(mode), kind)
    np.testing.assert_array_equal(read_picture(content).valid, alpha > 0)


def test_a_transparent_colour_is_invalid():
    content = encode(Image.fromarray(RGB), "PNG", transparency=tuple(RGB[4, 9].tolist()))
    assert np.argwhere(~read_picture(content).valid).tolist() == [[4, 9]]


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF"])
def test_the_first_frame_is_read(kind):
    first, second = (Image.fromarray(RGB[:, :, band]) for band in (0, 1))
    content = encode(first, kind, save_all=True, append_images=[second], lossless=True)
    np.testing.assert_array_equal(read_picture(content).grey, first)


@pytest.mark.parametrize("lenient_host", [False, True])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_truncated_file_is_a_damaged_image(tmp_path, monkeypatch, kind, lenient_host):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_host)
    content = encode(Image.fromarray(RGB), kind)
    path = tmp_path / "cut.png"
    for length in (0, 5, 30, len(content) // 2, len(content) * 9 // 10):
        path.write_bytes(content[:length])
        with pytest.raises(ImageError) as caught:
            read_picture(path)
        assert not isinstance(caught.value, NotAnImageError)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", b"BMW and P1 are not signatures"),
        ("plan.txt", b"P1 is the first phase"),
        ("empty", b""),
        ("._photo.jpg", b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"),
        ("figure.eps", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 64 64\n"),
    ],
)
def test_other_files_are_not_images(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert not has_image_suffix(name)
    for image in (tmp_path / name, content):
        with pytest.raises(NotAnImageError):
            read_picture(image)


def test_bytes_are_never_taken_for_a_path(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "A.PNG")
    assert has_image_suffix(tmp_path / "A.PNG")
    with pytest.raises(NotAnImageError):
        read_picture(bytes(tmp_path / "A.PNG"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"cannot open .*gone\.png"):
        read_picture(tmp_path / "gone.png")


def test_the_pixel_limit_is_above_200_megapixels_and_needs_only_the_header():
    before = Image.MAX_IMAGE_PIXELS
    with open_image(png_header(16320, 12288)) as raster:
        assert raster.width * raster.height > 200e6
    with pytest.raises(LimitError, match="250,000,000"):
        open_image(png_header(20000, 20000), ReadOptions(max_side=100))
    assert before == Image.MAX_IMAGE_PIXELS


def test_png_and_jpeg_need_no_heavy_import(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "a.jpg"]
    for path in paths:
        Image.fromarray(RGB[:, :, 0]).save(path)
    script = (
        "import sys; from wold_index.images.reading import read_picture;"
        "[read_picture(path) for path in sys.argv[1:]];"
        "print({'tifffile', 'imagecodecs', 'rasterio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths]).strip() == b"set()"


def test_the_png_suite_agrees_with_libpng(data):
    paths = sorted((data / "formats/pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        with open_image(path) as ours, open_image(imagecodecs.imread(path), ReadOptions()) as other:
            if path.name != "exif2c08.png":
                picture, expected = ours.read(), other.read()
                np.testing.assert_array_equal(picture.grey, expected.grey, path.name)
                np.testing.assert_array_equal(picture.valid, expected.valid, path.name)


def test_every_sample_file_is_read_and_refused_when_cut(data, caplog):
    paths = [path for path in (data / "formats").glob("*/*") if has_image_suffix(path)]
    assert len(paths) > 200
    for path in paths:
        options = ReadOptions(band=1, value_range=(-5, 65535), max_side=200)
        with open_image(path, options) as raster:
            grey = raster.read().grey
        assert grey.shape == (raster.height, raster.width)
        assert 0 <= grey.min() <= grey.max() <= 255
        if path.name not in ("iss634.gif", "multipage.tiff"):  # their first frames stay whole
            content = path.read_bytes()
            with (
                pytest.raises(ImageError),
                open_image(content[: len(content) // 2], options) as cut,
            ):
                cut.read()
    assert not caplog.records
