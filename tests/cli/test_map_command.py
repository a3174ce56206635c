import json

import numpy as np
import pytest
import rasterio
from PIL import Image

import wold_index as wi
from wold_index.cli.app import app
from wold_index.errors import InvalidInputError
from wold_index.features.synthesis import sample_textures

PATCHES = list(sample_textures(4, 128).values())
MOSAIC = np.block([PATCHES[:2], PATCHES[2:]])
PLACE = "EPSG:4326", rasterio.Affine(1e-5, 0, -75.002, 0, -1e-5, -10)


def command(line):
    app(line.split(), standalone_mode=False)


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with rasterio.open("scene.tif", "w", "GTiff", 256, 256, 1, *PLACE, "uint8") as file:
        file.write(MOSAIC, 1)
    Image.fromarray(MOSAIC.T).save("plain.png")
    Image.fromarray(PATCHES[1]).save("query.png")
    return wi.Index.build("i.wold", ["scene.tif", "plain.png"], tile=64)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("query.png --source scene.tif", {"image": "query.png", "source": "scene.tif"}),
        (
            "scene.tif --box 9 9 80 80 --scales 1,2 --rotation-invariant --colour 1",
            {"image": "scene.tif", "box": (9, 9, 80, 80), "scales": (1, 2), "colour": 1}
            | {"rotation_invariant": True},
        ),
        (
            '--id scene.tif#64,0 --ranking gabor --where {"$y":0}',
            {"id": "scene.tif#64,0", "ranking": "gabor", "where": {"$y": 0}},
        ),
        (
            "--point -75.001 -10.001 --within -76 -11 -75.001 -9",
            {"id": "scene.tif#64,64", "within": (-76, -11, -75.001, -9)},
        ),
    ],
)
def test_a_georeferenced_source_gets_a_picture_and_a_geotiff(index, words, arguments):
    command(f"map i.wold {words}")
    wanted = index.similarity_map(**arguments)
    with Image.open("scene-map.png") as picture, rasterio.open("scene-map.tif") as file:
        np.testing.assert_array_equal(picture, wi.map_picture(wanted))
        np.testing.assert_array_equal(file.read(1), wanted.distances)


def test_a_plain_source_gets_only_a_picture(index, tmp_path):
    command("map i.wold query.png --source plain.png")
    assert [path.name for path in tmp_path.glob("*map.*")] == ["plain-map.png"]
    command("map i.wold query.png --source plain.png -o small.png --max-side 99 --limits 0 3")
    wanted = wi.map_picture(
        index.similarity_map("query.png", source="plain.png"), 99, limits=(0, 3)
    )
    with Image.open("small.png") as picture:
        np.testing.assert_array_equal(picture, wanted)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "one kind of query"),
        ("query.png", "--source"),
        ("query.png --source plain.png -o query.png", "is an input"),
        ("query.png --source plain.png -o scene.tif", "a picture of this index"),
    ],
)
def test_a_refused_map_writes_nothing(index, tmp_path, words, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    with pytest.raises(InvalidInputError, match=message):
        command(f"map i.wold {words}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_search_takes_a_point_and_a_box_of_degrees_and_writes_geojson(index, tmp_path):
    command("search i.wold --point -75.001 -10.001 --within -76 -11 -75.001 -9 --geojson out.json")
    wanted = index.search_by_id("scene.tif#64,64", within=(-76, -11, -75.001, -9))
    assert len(wanted) == 7
    assert json.loads((tmp_path / "out.json").read_text()) == wanted.to_geojson()
