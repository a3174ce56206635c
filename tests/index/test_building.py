import pickle

import numpy as np
import pytest
from PIL import Image

import wold_index as wi
from tests.support import ids_of, noise, save, textures
from wold_index import errors


def test_tiles_start_at_the_corner_and_partial_ones_are_dropped(path):
    index = wi.Index.build(path, [noise(0, 100, 140)], ids=["a"], tile=64, stride=32)
    assert ids_of(index) == sorted(f"a#{x},{y}" for x in (0, 32, 64) for y in (0, 32))
    row = index.get("a#64,32").to_pylist()[0]
    assert [row[name] for name in ("source", "x", "y", "width", "height")] == ["a", 64, 32, 64, 64]


def test_every_form_of_input_gives_the_same_descriptors(tmp_path):
    stack = np.stack([noise(seed, 48) for seed in range(3)])
    files = [save(tmp_path / "in" / f"{n}.png", pixels) for n, pixels in enumerate(stack)]
    forms = [
        stack,
        list(stack),
        iter(stack),
        stack.astype(np.uint16) * 257,
        [Image.fromarray(pixels) for pixels in stack],
        [file.read_bytes() for file in files],
        files,
        (str(file) for file in files),
        tmp_path / "in",
    ]
    expected = wi.describe(stack)
    for number, images in enumerate(forms):
        index = wi.Index.build(tmp_path / f"{number}.wold", images, ids=["a", "b", "c"])
        for name, values in index.descriptors(["a", "b", "c"]).fields.items():
            np.testing.assert_array_equal(values, expected.fields[name], f"{number}: {name}")
    np.testing.assert_array_equal(wi.gabor_gamma(stack), expected.gamma)
    np.testing.assert_array_equal(wi.describe(files).gamma, expected.gamma)


def test_one_colour_array_is_one_image(path):
    assert len(wi.Index.build(path, np.dstack([noise(seed, 40) for seed in range(3)]))) == 1


def test_arrays_are_numbered_by_a_counter_that_skips_ids_in_use(path):
    index = wi.Index.build(path, [noise(0), noise(1)])
    index.add(noise(2), ids="3")
    index.delete("1")
    wi.Index.open(path).add([noise(3), noise(4)])
    index.refresh()
    assert ids_of(index) == ["0", "2", "3", "4"]


@pytest.mark.parametrize(
    ("images", "options", "cause"),
    [
        ([], {}, "no images"),
        ([noise(0, 31)], {}, "32×32"),
        ([noise(0), np.full((40, 40), 7000.0)], {}, "value_range"),
        ([noise(0)], {"tile": 64}, "smaller than one"),
        ([noise(0)], {"tile": 16}, "tile must be"),
        ([noise(0)], {"stride": 16}, "give tile"),
        ([noise(0)], {"tile": 32, "regions": True}, "only one"),
        ([noise(0)], {"backend": "annoy"}, "backend must be one of"),
        ([noise(0)], {"backend_options": {"bits": 9}}, "bits"),
        ([noise(0)], {"normalization": "none"}, "normalization"),
        ([noise(0)], {"preset": "best"}, "preset"),
        ([noise(0)], {"threads": 0}, "threads"),
        ([noise(0)], {"ids": ["a", "b"]}, "2 ids for 1"),
        (iter([noise(0), noise(1)]), {"ids": ["a"]}, "1 ids for 2"),
        ([noise(0), noise(1)], {"ids": ["a", "a"]}, "given twice"),
        ([noise(0)], {"ids": [""]}, "not empty"),
        ([noise(0)], {"ids": ["\ud800"]}, "Unicode"),
        ([noise(0)], {"metadata": [{}, {}]}, "2 rows for 1"),
        ("no/such/folder", {}, "no file or folder"),
        ({"a": noise(0)}, {}, "dict"),
        (42, {}, "must be a path"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(tmp_path, images, options, cause):
    with pytest.raises(wi.WoldIndexError, match=cause):
        wi.Index.build(tmp_path / "new" / "index", images, **options)
    assert not list(tmp_path.iterdir())


def test_a_folder_without_images_is_refused(tmp_path, path):
    (tmp_path / "in").mkdir()
    for _ in ("empty", "with a stray file"):
        with pytest.raises(errors.InvalidInputError, match="no images"):
            wi.Index.build(path, tmp_path / "in")
        assert not path.exists()
        (tmp_path / "in" / "notes.txt").write_text("hello")


def test_build_overwrites_only_an_index_and_only_when_asked(tmp_path, path):
    old = wi.Index.build(path, [noise(0)], ids="old")
    with pytest.raises(errors.IndexExistsError):
        wi.Index.build(path, [noise(1)])
    with pytest.raises(errors.ImageError):
        wi.Index.build(path, [noise(1, 8)], overwrite=True)
    assert ids_of(wi.Index.open(path)) == ["old"]
    wi.Index.build(path, [noise(1, 64)], ids="new", tile=64, overwrite=True)
    assert old.search(noise(0)).ids == ["old"]
    assert old.refresh() and ids_of(old) == ["new#0,0"]

    for name in ("photo.png", "manifest.json", "staging/mine.txt"):
        file = tmp_path / name.split(".")[0].replace("/", "-") / name
        file.parent.mkdir(parents=True)
        file.write_text("{}")
        for target in (file, file.parents[name.count("/")]):
            with pytest.raises(errors.IndexExistsError, match="not an index"):
                wi.Index.build(target, [noise(0)], overwrite=True)
        assert file.read_text() == "{}"


def test_a_missing_index_says_so(path):
    with pytest.raises(errors.IndexNotFoundError, match="no index at"):
        wi.Index.open(path)
    assert not path.exists()


def test_an_empty_index_answers_and_then_grows(path, tmp_path):
    index = wi.Index.create(path, tile=32)
    assert (len(index), index.count(), len(index.scan()), index.delete("a")) == (0, 0, 0, 0)
    assert index.search(noise(0), where={"$periodicity": {"gt": 0.5}}).ids == []
    assert index.search(noise(0)).to_arrow().column_names[:2] == ["id", "distance"]
    index.compact()
    index.export(tmp_path / "empty.parquet")
    assert index.add(noise(0, 64)).added == 4
    assert index.delete("0") == 4 and index.search(noise(0)).ids == []
    assert index.add(noise(1, 64)).added == 4 and len(index.search(noise(0))) == 4


def test_an_index_pickles_as_its_path_and_closes(tiled):
    assert len(pickle.dumps(tiled)) < 500
    with pickle.loads(pickle.dumps(tiled)) as copy:
        hits = copy.search_by_id("weave-1.png#0,0")
    assert hits.ids == tiled.search_by_id("weave-1.png#0,0").ids
    with pytest.raises(wi.WoldIndexError, match="closed"):
        len(copy)


def test_tiles_of_nodata_are_skipped_and_counted(path):
    pixels = noise(0, 64) / 255
    pixels[:32, :50] = np.nan
    index = wi.Index.build(path, [pixels], tile=32)
    assert (index.report.added, index.report.skipped) == (2, 2)
    assert ids_of(index) == ["0#0,32", "0#32,32"]


def test_boxes_are_in_the_original_pixels_when_pictures_are_shrunk(tmp_path, path):
    file = save(tmp_path / "big.png", textures()["sand-1"])
    index = wi.Index.build(path, file, tile=64, max_side=128)
    assert ids_of(index) == sorted(f"big.png#{x},{y}" for x in (0, 128) for y in (0, 128))
    best = index.search(file, box=(128, 0, 128, 128))[0]
    assert best.box == (128, 0, 128, 128) and best.distance < 1e-3
    assert index.image(best.id).size == (64, 64)


def test_queries_are_read_with_the_stored_value_range(path):
    heights = [noise(seed).astype(np.int16) * 10 - 500 for seed in range(4)]
    wi.Index.build(path, heights, value_range=(-500, 2050))
    hits = wi.Index.open(path).search(heights[2])
    assert hits.ids[0] == "2" and hits.distances[0] < 1e-3


def test_regions_are_indexed_from_their_own_pixels(path):
    some = textures()
    scenes = {
        "left": np.hstack([some["weave-1"], some["sand-1"]]),
        "right": np.hstack([some["corduroy-1"], some["weave-1"]]),
        "none": np.hstack([some["honeycomb-1"], some["sand-1"]]),
    }
    index = wi.Index.build(path, list(scenes.values()), ids=list(scenes), regions=True)
    patch = some["weave-1"][:128, :128]
    assert {hit.source for hit in index.search(patch, 2)} == {"left", "right"}
    assert index.search(patch, where={"$centre_x": {"gt": 0.5}})[0].source == "right"
    assert index.count({"$area": {"gt": 0.3}, "$smoothness": {"le": 1}}) == 6
