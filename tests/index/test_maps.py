import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio import Affine, warp
from scipy import ndimage

import wold_index as wi
from wold_index.errors import InvalidInputError, MissingFeatureError, UnknownIdError
from wold_index.features.synthesis import sample_textures
from wold_index.index import maps
from wold_index.pictures.maps import save_map

# rasterio applies a transform with `*`, which affine 3 frowns on, and affine 2 has no other way.
pytestmark = pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")

# Six textures of 128×128, in two rows, and some more pixels that make no whole tile.
PATCHES = list(sample_textures(6, 160).values())
MOSAIC = np.pad(np.block([[p[:128, :128] for p in PATCHES[n : n + 3]] for n in (0, 3)]), (0, 11))
QUERY = PATCHES[4][90:154, 90:154]
ROTATED = "EPSG:32618", Affine(1.6, 1.2, 500000, 1.2, -1.6, 4000000)


def write(path, crs, transform, pixels=MOSAIC, **more):
    with rasterio.open(
        path, "w", "GTiff", *pixels.T.shape, 1, crs, transform, "uint8", **more
    ) as f:
        f.write(pixels, 1)
    return path


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Two sources, so that the mosaic's rows do not come first."""
    folder = tmp_path_factory.mktemp("maps")
    Image.fromarray(PATCHES[0]).save(folder / "a.png")
    write(folder / "mosaic.tif", *ROTATED)
    return wi.Index.build(folder.with_suffix(".wold"), folder, tile=64, stride=32)


def searched(index, image, **options):
    options["where"] = {"$source": "mosaic.tif", **options.get("where", {})}
    grid = np.full((7, 11), np.nan)
    for hit in index.search(image, 1000, max_overlap=1, **options):
        grid[hit.box[1] // 32, hit.box[0] // 32] = hit.distance
    return grid


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"ranking": ranking} for ranking in ("wold", "mrsar", "harmonic", "gabor")),
        {"rotation_invariant": True, "scales": (0.8, 1), "colour": 1},
        {"where": {"$x": {"lt": 100}}},
        {"where": {"$x": -1}},
        {"within": (-75, 36.144, -74.995, 36.15)},
    ],
    ids=str,
)
def test_each_cell_holds_the_distance_that_a_search_gives(index, options, monkeypatch):
    monkeypatch.setattr(maps, "_BATCH_ROWS", 16)
    found = index.similarity_map(QUERY, source="mosaic.tif", **options)
    assert (found.distances.dtype, found.size) == (np.float32, (395, 267))
    np.testing.assert_allclose(found.distances, searched(index, QUERY, **options), rtol=1e-5)


def test_several_examples_make_one_map(index):
    found = index.similarity_map([QUERY, PATCHES[2]], source="mosaic.tif")
    np.testing.assert_allclose(found.distances, searched(index, [QUERY, PATCHES[2]]), rtol=1e-5)


def test_an_id_a_point_and_a_box_of_one_tile_give_one_map(index):
    (lon,), (lat,) = warp.transform(ROTATED[0], "EPSG:4326", *zip(ROTATED[1] * (190, 195)))
    path = index.path.with_suffix("") / "mosaic.tif"
    by_id = index.similarity_map(id="mosaic.tif#160,160")
    assert by_id.distances[5, 5] == 0
    for query in ({"point": (lon, lat)}, {"image": path, "box": (160, 160, 64, 64)}):
        other = index.similarity_map(**query)
        assert (other.source, other.query_boxes) == ("mosaic.tif", [(160, 160, 64, 64)])
        np.testing.assert_allclose(other.distances, by_id.distances, atol=2e-3)
    elsewhere = index.similarity_map(id="mosaic.tif#160,160", source="a.png")
    assert (elsewhere.distances.shape, elsewhere.query_boxes) == ((4, 4), [])


def test_the_colour_scale_starts_at_the_nearest_tile_apart_from_the_query(index):
    found = index.similarity_map(id="mosaic.tif#160,160")
    assert found.limits[0] == index.search_by_id("mosaic.tif#160,160", 1).distances[0]
    assert found.limits[0] < found.limits[1] < found.distances.max()


def test_skipped_and_deleted_tiles_are_nan_whatever_is_written_later(tmp_path):
    holed = MOSAIC.copy()
    holed[:, 310:] = holed[:64, :64] = 0
    path = write(tmp_path / "a.tif", *ROTATED, holed, nodata=0)
    index = wi.Index.build(tmp_path / "i.wold", [path], tile=64)
    index.add([QUERY], ids=["gone"])
    index.delete(["gone", "a.tif#64,192"])
    index.update_metadata("a.tif#128,0", {"crop": "plum"})
    missing = np.zeros((4, 6), bool)
    missing[:, 5] = missing[0, 0] = missing[3, 1] = True
    for _ in range(2):
        found = index.similarity_map(MOSAIC[:64, 128:192]).distances
        np.testing.assert_array_equal(np.isnan(found), missing)
        assert np.nanargmin(found) == 2
        index.compact()


@pytest.mark.parametrize("stride", [64, 23, 80])
@pytest.mark.parametrize("scale", [{}, {"max_side": 301}, {"resolution": 1.3}])
@pytest.mark.parametrize("place", [ROTATED, ("EPSG:4326", Affine(2e-5, 0, 10, 0, -2e-5, 50))])
def test_the_geotiff_lies_on_its_source(tmp_path, place, scale, stride):
    path = write(tmp_path / "a.tif", *place)
    index = wi.Index.build(tmp_path / "i.wold", [path], tile=64, stride=stride, **scale)
    path.unlink()
    found = index.similarity_map(QUERY)
    save_map(found, tmp_path / "map.tif")
    hits = index.search(QUERY, 1000, max_overlap=1)
    centres = hits.boxes[:, :2] + hits.boxes[:, 2:] / 2
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.crs, file.width * file.height) == (place[0], len(hits))
        xs, ys = place[1] * centres.T
        np.testing.assert_allclose(
            np.ravel([*file.sample(zip(xs, ys, strict=True))]), hits.distances, 1e-5
        )
        rows, columns = np.array(file.index(xs[0], ys[0]))
        assert ~place[1] * file.xy(rows, columns) == pytest.approx(centres[0], abs=0.5)
    assert (found.centres[0][columns], found.centres[1][rows]) == pytest.approx(centres[0], abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, InvalidInputError, "one query"),
        ({"image": QUERY, "id": "a.png#0,0"}, InvalidInputError, "one query"),
        ({"image": QUERY}, InvalidInputError, r"source=.*such as 'a\.png'"),
        ({"id": ["a.png#0,0", "mosaic.tif#0,0"]}, InvalidInputError, "source="),
        ({"image": QUERY, "source": "b.png"}, UnknownIdError, r"b\.png"),
        ({"image": QUERY, "source": ["a.png"]}, InvalidInputError, "one source"),
        ({"id": "a.png#1,1"}, UnknownIdError, "1,1"),
        ({"id": "a.png#0,0", "box": (0, 0, 32, 32)}, InvalidInputError, "box"),
        ({"id": "a.png#0,0", "scales": [2]}, InvalidInputError, "scales"),
        ({"id": "a.png#0,0", "expand": True}, InvalidInputError, "no option expand"),
    ],
)
def test_a_request_that_makes_no_map_names_the_cause(index, arguments, error, message):
    with pytest.raises(error, match=message):
        index.similarity_map(**arguments)


def test_an_index_without_tiles_has_no_map(tmp_path):
    with pytest.raises(MissingFeatureError, match="tile="):
        wi.Index.build(tmp_path / "whole.wold", [MOSAIC]).similarity_map(QUERY)
    with pytest.raises(InvalidInputError, match="empty"):
        wi.Index.create(tmp_path / "empty.wold", tile=64).similarity_map(QUERY)


@pytest.mark.parametrize("number", range(0, 20, 4))
def test_the_map_of_a_real_mosaic_is_nearest_inside_the_querys_region(tmp_path, data, number):
    path = data / f"mosaics/{number:03}.png"
    labels = np.asarray(Image.open(data / "mosaics/gt.png").convert("L"))
    index = wi.Index.build(tmp_path / "i.wold", [path], tile=64, stride=16)
    for label in np.unique(labels):
        depth = ndimage.distance_transform_cdt(np.pad(labels == label, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        found = index.similarity_map(path, box=(x - 32, y - 32, 64, 64))
        xs, ys = (centres.astype(int) for centres in found.centres)
        apart = (np.abs(ys - y) >= 64)[:, None] | (np.abs(xs - x) >= 64)
        regions, distances = labels[np.ix_(ys, xs)][apart], found.distances[apart]
        assert regions[distances.argmin()] == label
        assert min(set(regions), key=lambda r: distances[regions == r].mean()) == label
