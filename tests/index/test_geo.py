"""An index of georeferenced rasters, used as an analyst would."""

import io
import json
import pickle
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import rasterio
from PIL import Image
from rasterio import Affine, warp

import wold_index as wi
from wold_index.errors import InvalidInputError, MissingExtraError, MissingFeatureError
from wold_index.features.synthesis import sample_textures
from wold_index.images.options import ReadOptions
from wold_index.images.reading import open_image

# rasterio applies a transform with `*`, which affine 3 frowns on, and affine 2 has no other way.
pytestmark = pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")

TILE = 64
WGS84 = "EPSG:4326"
# All have pixels of about 2 m by 2 m.
PLACES = {
    "projected": ("EPSG:32618", Affine(2, 0, 500000, 0, -2, 4000000)),
    "rotated": ("EPSG:32618", Affine(1.6, 1.2, 500000, 1.2, -1.6, 4000000)),
    "geographic": (WGS84, Affine(2.22e-5, 0, -75.001, 0, -1.8e-5, 36.145)),
    "south up": ("EPSG:32618", Affine(2, 0, 500000, 0, 2, 4000000)),
    "feet": ("EPSG:2263", Affine(6.5, 0, 1e6, 0, -6.5, 2e5)),
}
ACROSS_180 = {
    "projected": ("EPSG:32760", Affine(2, 0, 819300, 0, -2, 8118000)),
    "geographic": (WGS84, Affine(2e-5, 0, 179.998, 0, -2e-5, -17)),
    "from the west": ("EPSG:4269", Affine(2e-5, 0, -180.002, 0, -2e-5, 52)),
    "web mercator": ("EPSG:3857", Affine(2, 0, 20037300, 0, -2, -1900000)),
}


def ground(seed=0, side=TILE):
    """Three rows of four textures."""
    patches = np.reshape([*sample_textures(12, side, seed).values()], (3, 4, side, side))
    return patches.transpose(0, 2, 1, 3).reshape(3 * side, 4 * side).astype(np.uint8)


def write(path, crs, transform, pixels=None):
    pixels = ground() if pixels is None else pixels
    with rasterio.open(path, "w", "GTiff", *pixels.T.shape, 1, crs, transform, "uint8") as file:
        file.write(pixels, 1)
    return path


def build(folder, *rasters, **options):
    return wi.Index.build(folder / "geo.wold", list(rasters), **{"tile": TILE} | options)


def everything(index, **options):
    return index.search(ground()[:TILE, :TILE], 1000, max_overlap=1, **options)


def pixels_at(place, lon_lat):
    """By rasterio alone."""
    crs, transform = place
    return np.transpose(~transform * np.array(warp.transform(WGS84, crs, *np.transpose(lon_lat))))


def point_at(place, x, y):
    crs, transform = place
    (lon,), (lat,) = warp.transform(crs, WGS84, *zip(transform * (x, y)))
    return (lon + 180) % 360 - 180, lat


def opened_by_gdal(hits, folder):
    """The layer's description, its shapes and its columns."""
    pyogrio, shapely = pytest.importorskip("pyogrio"), pytest.importorskip("shapely")
    path = folder / "hits.geojson"
    path.write_text(json.dumps(hits.to_geojson(), allow_nan=False))
    layer, _, shapes, columns = pyogrio.raw.read(path)
    return layer, shapely.from_wkb(shapes), dict(zip(layer["fields"], columns, strict=True))


@pytest.mark.parametrize(
    ("scale", "side"), [({}, 64), ({"max_side": 201}, 81.5), ({"resolution": 1.7}, 54.4)]
)
@pytest.mark.parametrize("name", PLACES)
def test_footprints_lie_within_a_pixel_of_rasterios(tmp_path, name, scale, side):
    crs, transform = place = PLACES[name]
    hits = everything(build(tmp_path, write(tmp_path / "a.tif", *place), **scale))
    assert len(hits) >= 6
    with open_image(tmp_path / "a.tif", ReadOptions(**scale)) as read:
        true_side = TILE * np.divide(read.original_size, (read.width, read.height))
    np.testing.assert_allclose(true_side, side, rtol=0.02)
    for hit, feature in zip(hits, hits.to_geojson()["features"], strict=True):
        cell = np.rint(hit.box[:2] / true_side)
        corners = (cell + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])) * true_side
        ring = pixels_at(place, feature["geometry"]["coordinates"][0])
        assert len(ring) == 5
        assert np.linalg.norm(ring[:, None] - corners, axis=2).min(axis=0).max() < 0.75
        x, y, width, height = hit.box
        xs, ys = transform * np.array([[x, x, x + width, x + width], [y, y + height] * 2])
        assert hit.crs == crs
        assert hit.bounds == pytest.approx((min(xs), min(ys), max(xs), max(ys)), rel=1e-12)


@pytest.mark.parametrize("name", PLACES)
def test_gdal_opens_one_polygon_a_hit_nearest_first(tmp_path, name):
    metadata = [{"ID": "north field", "Rank": 7, "crop": 'a "plum", or two'}]
    index = build(tmp_path, write(tmp_path / "a.tif", *PLACES[name]), metadata=metadata)
    hits = index.search(ground()[TILE : 2 * TILE, :TILE], 5)
    layer, shapes, columns = opened_by_gdal(hits, tmp_path)
    assert (layer["crs"], layer["geometry_type"]) == (WGS84, "Polygon")
    assert all(shape.is_valid and shape.exterior.is_ccw for shape in shapes)
    assert list(columns["id"]) == hits.ids
    assert list(columns["rank"]) == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(columns["distance"], hits.distances)
    centre = shapes[0].centroid.coords
    np.testing.assert_allclose(pixels_at(PLACES[name], centre), [(32, 96)], atol=0.01)
    assert [columns[n][0] for n in ("x", "y", "width", "height")] == [0, 64, 64, 64]
    assert [columns[n][0] for n in ("metadata_ID", "metadata_Rank", "crop")] == [
        *metadata[0].values()
    ]


@pytest.mark.parametrize("name", ACROSS_180)
def test_a_hit_across_the_180th_meridian_is_cut_there(tmp_path, name):
    index = build(tmp_path, write(tmp_path / "a.tif", *ACROSS_180[name]))
    _, shapes, _ = opened_by_gdal(everything(index), tmp_path)
    cut = [shape for shape in shapes if shape.geom_type == "MultiPolygon"]
    assert (len(shapes), len(cut)) == (12, 3)
    assert all(shape.is_valid for shape in shapes)
    assert {(shape.bounds[0], shape.bounds[2]) for shape in cut} == {(-180, 180)}
    np.testing.assert_allclose([shape.area for shape in shapes], shapes[0].area, rtol=1e-3)
    lons = index.scan()["lon"].to_numpy()
    assert (np.abs(lons) <= 180).all()
    assert 0 < index.count(within=(179, -90, 180, 90)) == np.sum(lons > 0) < 12
    assert index.count(within=(179, -90, -179, 90)) == 12
    assert index.count(within=(-179, -90, 179, 90)) == 0


@pytest.mark.parametrize("corner", [(-100, 90), (-128, 128), (-128, 100.5)])
@pytest.mark.parametrize(("crs", "pole"), [("EPSG:3031", -90), ("EPSG:6931", 90)])
def test_hits_round_a_pole_cover_their_own_ground(tmp_path, crs, pole, corner):
    place = crs, Affine(1000, 0, 1000 * corner[0], 0, -1000, 1000 * corner[1])
    hits = everything(build(tmp_path, write(tmp_path / "a.tif", *place)))
    _, shapes, _ = opened_by_gdal(hits, tmp_path)
    assert all(shape.is_valid for shape in shapes)
    assert any(pole in shape.bounds for shape in shapes)
    shapely = pytest.importorskip("shapely")
    for x, y in np.random.default_rng(0).integers(0, (32, 24), (200, 2)) * 8 + 4:
        holders = np.flatnonzero(shapely.intersects_xy(shapes, *point_at(place, x, y)))
        assert [hits.ids[h] for h in holders] == [f"a.tif#{x - x % TILE},{y - y % TILE}"]


def test_the_long_edges_of_a_whole_scene_bend_with_the_earth(tmp_path):
    place = "EPSG:32633", Affine(2000, 0, 244000, 0, -2000, 7800000)
    hits = everything(build(tmp_path, write(tmp_path / "a.tif", *place), tile=None))
    ring = np.array(hits.to_geojson()["features"][0]["geometry"]["coordinates"][0])
    between = pixels_at(place, (ring[1:] + ring[:-1]) / 2)
    assert np.abs(np.hstack([between, between - (256, 192)])).min(axis=1).max() < 0.25


def test_a_raster_of_the_whole_world_is_one_polygon(tmp_path):
    path = write(tmp_path / "a.tif", WGS84, Affine(360 / 256, 0, -180, 0, -180 / 192, 90))
    _, (shape,), _ = opened_by_gdal(everything(build(tmp_path, path, tile=None)), tmp_path)
    assert (shape.geom_type, shape.area) == ("Polygon", 360 * 180)


@pytest.mark.parametrize(
    "place",
    [*PLACES.values(), *ACROSS_180.values(), (WGS84, Affine(2e-5, 0, 250, 0, -2e-5, 10))],
    ids=[*PLACES, *(f"{name} at 180" for name in ACROSS_180), "0 to 360"],
)
def test_a_point_finds_the_tile_under_it(tmp_path, place):
    index = build(tmp_path, write(tmp_path / "a.tif", *place))
    for x, y in [(1, 1), (63, 65), (130, 190), (255, 100)]:
        assert index.id_at(point_at(place, x, y)) == f"a.tif#{x - x % TILE},{y - y % TILE}"
    point = point_at(place, 70, 70)
    assert index.search_by_point(point, 3).ids == index.search_by_id("a.tif#64,64", 3).ids
    index.delete("a.tif#64,64")
    for nowhere in (point, point_at(place, -3, 10), point_at(place, 10, 195), (0, 0)):
        with pytest.raises(InvalidInputError, match="no item"):
            index.search_by_point(nowhere)


def test_of_overlapping_tiles_a_point_takes_the_one_centred_nearest(tmp_path):
    place = PLACES["rotated"]
    index = build(tmp_path, write(tmp_path / "a.tif", *place), stride=16)
    assert index.id_at(point_at(place, 115, 78)) == "a.tif#80,48"
    for bad in ((36.1, -175), (1, 2, 3), "here", (np.nan, 0)):
        with pytest.raises(InvalidInputError, match="itude"):
            index.id_at(bad)


def test_a_point_finds_a_large_scene_behind_many_small_ones(tmp_path):
    crs, transform = place = PLACES["projected"]
    chips = [
        write(
            tmp_path / f"{n}.tif", crs, transform * Affine.translation(-33, n), ground()[:32, :32]
        )
        for n in range(20)
    ]
    index = build(tmp_path, *chips, write(tmp_path / "a.tif", *place, ground(side=256)), tile=None)
    assert index.id_at(point_at(place, 100, 20)) == "a.tif"


def test_within_selects_across_rasters_in_different_systems(tmp_path):
    names = "projected", "rotated", "geographic", "feet"
    rasters = [write(tmp_path / f"{n}.tif", *PLACES[n], ground(s)) for s, n in enumerate(names)]
    index = build(tmp_path, *rasters)
    west, south, east, north = box = (-74.9995, 36.142, -74.9965, 36.146)
    wanted = set()
    for name in names:
        for x, y in np.ndindex(4, 3):
            lon, lat = point_at(PLACES[name], (x + 0.5) * TILE, (y + 0.5) * TILE)
            if west <= lon <= east and south <= lat <= north:
                wanted.add(f"{name}.tif#{x * TILE},{y * TILE}")
    assert {id_.split(".")[0] for id_ in wanted} == set(names[:3])
    inside = everything(index, within=box)
    assert inside.ids == [id_ for id_ in everything(index).ids if id_ in wanted]
    assert set(index.scan(within=box)["id"].to_pylist()) == wanted
    one = everything(index, within=box, where={"$source": "rotated.tif"})
    assert set(one.ids) == {id_ for id_ in wanted if id_.startswith("rotated")}
    assert everything(index, within=(0, 0, 1, 1)).to_geojson()["features"] == []
    for bad in ((500000, 3999000, 501000, 4000000), (0, 5, 1, 4), (1, 2, 3), "here"):
        with pytest.raises(InvalidInputError, match="west, south, east, north"):
            index.count(within=bad)


@pytest.fixture
def one_and_two_metres(tmp_path):
    fine = ground(side=2 * TILE)
    coarse = np.asarray(Image.fromarray(fine).reduce(2))
    crs, transform = PLACES["projected"]
    return (
        write(tmp_path / "fine.tif", crs, transform * Affine.scale(0.5), fine),
        write(tmp_path / "coarse.tif", crs, transform, coarse),
    )


def test_mixed_resolutions_are_refused_with_the_option_named(tmp_path, one_and_two_metres):
    fine, coarse = one_and_two_metres
    with pytest.raises(InvalidInputError, match="resolution="):
        build(tmp_path, fine, coarse)
    index = build(tmp_path, coarse)
    with pytest.raises(InvalidInputError, match=r"fine\.tif.*resolution="):
        index.add([fine])
    assert len(wi.Index.open(index.path)) == 12


def test_pixels_of_one_area_but_another_shape_are_refused_too(tmp_path):
    square = write(tmp_path / "a.tif", *PLACES["projected"])
    oblong = write(tmp_path / "b.tif", WGS84, Affine(2.54e-5, 0, 10, 0, -2.54e-5, 60))
    with pytest.raises(InvalidInputError, match="resolution="):
        build(tmp_path, square, oblong)
    assert len(build(tmp_path, square, oblong, resolution=2)) == 12 + 8


def test_resampled_the_same_ground_matches_at_one_and_two_metres(tmp_path, one_and_two_metres):
    index = build(tmp_path, *one_and_two_metres, resolution=2)
    for x, y in np.ndindex(4, 3):
        twin = index.search_by_id(f"coarse.tif#{x * TILE},{y * TILE}", 1)[0]
        assert (twin.source, twin.box) == ("fine.tif", (x * 128, y * 128, 128, 128))
        assert twin.bounds == index.search_by_id(twin.id, 1)[0].bounds


def test_a_georeferenced_query_takes_the_resolution_of_the_index(tmp_path, one_and_two_metres):
    fine, coarse = one_and_two_metres
    index = build(tmp_path, coarse)
    for x, y in np.ndindex(4, 3):
        hit = index.search(fine, 1, box=(x * 128, y * 128, 128, 128))[0]
        assert hit.box == (x * TILE, y * TILE, TILE, TILE)


def test_a_box_of_an_indexed_raster_is_read_as_its_tiles_were(tmp_path):
    oblong = [
        write(tmp_path / f"{n}.tif", WGS84, Affine(step, 0, 10, 0, -step, 60), ground(n))
        for n, step in enumerate((2e-5, 2.1e-5))
    ]
    index = build(tmp_path, *oblong)
    for path in oblong:
        hit = index.search(path, 1, box=(64, 64, 64, 64))[0]
        assert (hit.id, hit.distance) == (f"{path.name}#64,64", pytest.approx(0, abs=1e-3))


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_plain_pictures_share_an_index_and_have_no_place(tmp_path, order, together):
    place = PLACES["projected"]
    Image.fromarray(ground(1)).save(tmp_path / "b.png")
    first, second = [write(tmp_path / "a.tif", *place), tmp_path / "b.png"][::order]
    index = build(tmp_path, first, *[second] * together)
    index.add([second])
    for _ in range(2):
        hits = everything(index)
        placed = [hit.source == "a.tif" for hit in hits]
        assert [hit.crs is not None for hit in hits] == placed
        assert [shape is not None for shape in opened_by_gdal(hits, tmp_path)[1]] == placed
        assert hits.to_arrow()["bounds"].is_valid().to_pylist() == placed
        assert index.count(within=(-180, -90, 180, 90)) == 12
        assert index.id_at(point_at(place, 5, 5)) == "a.tif#0,0"
        index.export(tmp_path / "all.parquet")
        assert pq.read_table(tmp_path / "all.parquet")["transform"].null_count == 12
        index.compact()
    with pytest.raises(MissingFeatureError, match="none of these hits has a place"):
        everything(index, where={"$source": "b.png"}).to_geojson()


def test_tables_exports_and_pickles_keep_places(tmp_path):
    crs, transform = place = PLACES["rotated"]
    index = build(tmp_path, write(tmp_path / "a.tif", *place), max_side=201)
    index.update_metadata("a.tif", {"crop": "plum"})
    (tmp_path / "a.tif").unlink()
    hits = everything(index)
    index.export(tmp_path / "all.parquet")
    exported = pq.read_table(tmp_path / "all.parquet").to_pylist()
    np.testing.assert_allclose([row["transform"] for row in exported], [transform[:6]] * 6, 1e-12)
    for row in (*exported, *hits.to_arrow().to_pylist()):
        centre = point_at(place, row["x"] + row["width"] / 2, row["y"] + row["height"] / 2)
        assert (row["crs"], (row["lon"], row["lat"])) == (crs, pytest.approx(centre, abs=1e-9))
    assert hits.to_arrow()["bounds"].to_pylist() == [list(hit.bounds) for hit in hits]
    assert pickle.loads(pickle.dumps(hits)).to_geojson() == hits.to_geojson()


def test_without_rasterio_a_geotiff_indexes_by_pixels(tmp_path, monkeypatch):
    path = write(tmp_path / "a.tif", *PLACES["projected"])
    placed = wi.Index.build(tmp_path / "placed.wold", [path], tile=TILE)
    for module in [name for name in sys.modules if name.startswith("rasterio")]:
        monkeypatch.setitem(sys.modules, module, None)
    index = build(tmp_path, path)
    assert everything(index).ids == everything(placed).ids
    assert everything(index)[0].crs is None
    for needs_places in (lambda: index.count(within=(0, 0, 1, 1)), lambda: index.id_at((0, 0))):
        with pytest.raises(MissingFeatureError, match="'geo' extra"):
            needs_places()
    with pytest.raises(MissingExtraError, match="'geo' extra"):
        build(tmp_path / "other", path, resolution=4)
    # What was stored with the extra stays usable without it.
    hit = placed.search(path, 1, box=(64, 0, 64, 64))[0]
    assert hit.bounds == (500128, 3999872, 500256, 4000000)
    assert placed.count(within=(-76, 36, -74, 37)) == 12


def test_hits_show_as_a_contact_sheet_in_a_notebook(tmp_path):
    formatters = pytest.importorskip("IPython.core.formatters")
    path = write(tmp_path / "a.tif", *PLACES["projected"])
    hits = build(tmp_path, path).search(ground()[:TILE, TILE : 2 * TILE], 3)
    shown, _ = formatters.DisplayFormatter().format(hits)
    assert "a.tif#64,0" in shown["text/plain"]
    sheet = Image.open(io.BytesIO(shown["image/png"])).convert("L")
    first = np.asarray(sheet.crop((12, 12, 172, 172)).resize((TILE, TILE)))
    assert np.corrcoef(first.ravel(), ground()[:TILE, TILE : 2 * TILE].ravel())[0, 1] > 0.9
    path.unlink()
    assert Image.open(io.BytesIO(hits._repr_png_())).size == sheet.size


def test_a_real_scene_lands_where_rasterio_says(tmp_path, data):
    path = data / "formats/geotiff/RGB.byte.tif"
    index = build(tmp_path, path)
    with rasterio.open(path) as file:
        hit = index.search(path, 1, box=(320, 320, 64, 64))[0]
        assert hit.bounds == pytest.approx(file.window_bounds(((320, 384), (320, 384))))
        assert index.id_at(point_at((file.crs, file.transform), 330, 330)) == hit.id
