import numpy as np
import pytest
import rasterio
from PIL import Image, ImageColor

import wold_index as wi
from wold_index.errors import InvalidInputError, MissingFeatureError, StorageError
from wold_index.features.synthesis import sample_textures
from wold_index.pictures.maps import COLOURS, map_layer, map_picture, save_map

PATCHES = list(sample_textures(6, 128).values())
MOSAIC = np.pad(np.block([PATCHES[:3], PATCHES[3:]]), (0, 16), "reflect")
FAR, NEAR = (ImageColor.getcolor(COLOURS[end], "RGBA") for end in (0, -1))
MARGIN = 12


def mosaic_index(folder, **options):
    Image.fromarray(MOSAIC).save(folder / "a.png")
    return wi.Index.build(folder / "i.wold", [folder / "a.png"], **{"tile": 64} | options)


def painted(layer, colour):
    """The box (left, top, right, bottom) of the pixels of that colour."""
    return Image.fromarray((np.asarray(layer) == colour).all(axis=2)).getbbox()


@pytest.mark.parametrize(
    ("options", "id_", "cell", "covered"),
    [
        ({}, "a.png#128,64", (128, 64, 192, 128), (0, 0, 384, 256)),
        ({"stride": 32}, "a.png#128,64", (144, 80, 176, 112), (0, 0, 384, 256)),
        ({"stride": 32}, "a.png#0,192", (0, 208, 48, 256), (0, 0, 384, 256)),
        ({"stride": 100}, "a.png#100,100", (100, 100, 164, 164), (0, 0, 364, 264)),
        ({"max_side": 200}, "a.png#128,128", (128, 128, 256, 256), (0, 0, 384, 256)),
    ],
)
def test_the_layer_paints_each_tile_where_it_lies(tmp_path, options, id_, cell, covered):
    layer = map_layer(mosaic_index(tmp_path, **options).similarity_map(id=id_), limits=(0, 1e-3))
    assert (layer.mode, layer.size) == ("RGBA", (400, 272))
    assert painted(layer, NEAR) == cell
    assert layer.getchannel("A").getbbox() == covered
    assert {colour for _, colour in layer.getcolors()} == {NEAR, FAR, (0, 0, 0, 0)}


def test_nearer_is_lighter_and_a_missing_tile_is_clear(tmp_path):
    index = mosaic_index(tmp_path)
    index.delete("a.png#64,0")
    found = index.similarity_map(PATCHES[4])
    cells = np.asarray(map_layer(found).convert("LA"))[32:256:64, 32:384:64].astype(int)
    held = ~np.isnan(found.distances)
    np.testing.assert_array_equal(cells[..., 1], 255 * held)
    lightness = cells[held, 0][found.distances[held].argsort()]
    assert (np.diff(lightness) <= 0).all()
    assert lightness[0] - lightness[-1] > 200


def test_a_small_layer_keeps_the_best_of_the_tiles_in_a_pixel(tmp_path):
    index = mosaic_index(tmp_path, tile=32, stride=6)
    for x in (120, 126, 132):
        layer = map_layer(index.similarity_map(id=f"a.png#{x},60"), 32, limits=(0, 1e-3))
        assert painted(layer, NEAR)[:2] == (int((x + 16) / 12.5), 6)


def test_the_picture_shows_the_source_the_query_and_a_colour_bar(tmp_path):
    found = mosaic_index(tmp_path).similarity_map(id="a.png#128,128")
    picture = map_picture(found)
    inside = np.asarray(picture.convert("L"))[MARGIN:, MARGIN:][:64, :64]
    assert np.corrcoef(inside.ravel(), MOSAIC[:64, :64].ravel())[0, 1] > 0.95
    assert painted(picture, (0x19, 0xE6, 0xFF)) == (138, 138, 206, 206)
    below = picture.crop((0, 272 + MARGIN, *picture.size))
    assert painted(below, NEAR[:3])[0] == MARGIN < 300 < painted(below, FAR[:3])[0]


def test_without_its_file_the_map_stands_alone(tmp_path):
    found = mosaic_index(tmp_path).similarity_map(PATCHES[0])
    size = map_picture(found).size
    (tmp_path / "a.png").unlink()
    picture = map_picture(found)
    assert picture.size == size
    shown = picture.crop((MARGIN, MARGIN, 384 + MARGIN, 256 + MARGIN))
    np.testing.assert_array_equal(shown, np.asarray(map_layer(found))[:256, :384, :3])


@pytest.mark.parametrize("where", [None, {"$x": -1}])
def test_a_map_of_one_tile_or_none_is_still_drawn(tmp_path, where):
    index = wi.Index.build(tmp_path / "i.wold", [PATCHES[0]], tile=128)
    found = index.similarity_map(id="0#0,0", where=where)
    assert map_layer(found).getcolors() == [(128 * 128, (0, 0, 0, 0) if where else NEAR)]
    assert map_picture(found).width > 360


@pytest.mark.parametrize("masked", [False, True])
def test_a_large_raster_is_shown_from_its_overviews_but_indexed_from_its_pixels(tmp_path, masked):
    path, place = tmp_path / "a.tif", ("EPSG:32618", rasterio.Affine(2, 0, 5e5, 0, -2, 4e6))
    with rasterio.open(path, "w", "GTiff", 400, 272, 1, *place, "uint8", tiled=True) as file:
        file.write(np.full_like(MOSAIC, 40), 1)
        if masked:
            file.write_mask(np.broadcast_to(np.arange(400) >= 80, MOSAIC.shape))
        file.build_overviews([2, 4, 8])
    with rasterio.open(path, "r+") as file:
        file.write(MOSAIC, 1)
    index = wi.Index.build(tmp_path / "i.wold", [path], tile=32, max_side=100)
    found = index.similarity_map(path, box=(128, 0, 128, 128))
    assert found.distances[0, 1] < 0.01 < 0.5 < found.distances[1, 1]
    small = found.picture(100)
    assert (small.grey.shape, small.grey.mean()) == ((68, 100), pytest.approx(40))
    assert small.valid.mean() == 0.8 if masked else small.valid is None
    assert found.picture(300).grey.std() > 10


def test_a_source_under_another_name_is_not_overwritten(tmp_path):
    found = mosaic_index(tmp_path, ids=["north"]).similarity_map(PATCHES[0])
    with pytest.raises(InvalidInputError, match="a picture of this index"):
        save_map(found, tmp_path / "a.png")


def test_saving_refuses_what_it_cannot_do_and_spares_the_source(tmp_path):
    found = mosaic_index(tmp_path).similarity_map(PATCHES[0])
    save_map(found, tmp_path / "map.PNG", 200)
    with Image.open(tmp_path / "map.PNG") as saved:
        np.testing.assert_array_equal(saved, map_picture(found, 200))
    for name, error, message in [
        ("map.tif", MissingFeatureError, "no place"),
        ("map.gif", InvalidInputError, r"\.png or \.tif"),
        ("a.png", InvalidInputError, "a picture of this index"),
        ("missing/map.png", StorageError, "cannot write"),
    ]:
        with pytest.raises(error, match=message):
            save_map(found, tmp_path / name)
    for limits in ((1, 1), (2, 1), (0, np.inf), 3, "ab"):
        with pytest.raises(InvalidInputError, match="limits"):
            map_layer(found, limits=limits)
    with pytest.raises(InvalidInputError, match="max_side"):
        map_layer(found, 0)
