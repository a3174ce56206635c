"""Arguments as users of NumPy, pandas, Arrow and Pillow write them."""

import datetime
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image, ImageSequence

import wold_index as wi
from tests.support import gammas, ids_of, noise, save
from wold_index.errors import InvalidInputError

NAMES = ["a.png", "b.png", "c.png"]
ARRAYS = [noise(seed) for seed in range(3)]


@pytest.fixture
def files(tmp_path):
    return [save(tmp_path / "pictures" / n, a) for n, a in zip(NAMES, ARRAYS, strict=True)]


@pytest.fixture
def index(path, files):
    days = [{"n": n, "at": datetime.datetime(2020, 1, 1 + n)} for n in range(3)]
    return wi.Index.build(path, files, metadata=days)


def column(index, name):
    return {row["id"]: row[name] for row in index.scan().to_pylist()}


def closing_each(files):
    for file in files:
        with Image.open(file) as image:
            yield image


def reusing_a_buffer(files):
    buffer = np.empty_like(ARRAYS[0])
    for array in ARRAYS:
        buffer[:] = array
        yield buffer


def frames(files):
    first, *others = map(Image.fromarray, ARRAYS)
    first.save(stack := files[0].with_name("stack.tif"), save_all=True, append_images=others)
    with Image.open(stack) as image:
        yield from ImageSequence.Iterator(image)


def arrow_column(files):
    return pa.chunked_array([list(map(str, files))])


@pytest.mark.parametrize("images", [closing_each, reusing_a_buffer, frames, arrow_column])
def test_each_image_is_described_as_it_was_when_offered(index, files, tmp_path, images):
    wanted = wi.gabor_gamma(np.stack(ARRAYS))
    built = wi.Index.build(tmp_path / "other", images(files), ids=NAMES)
    np.testing.assert_array_equal(built.descriptors(NAMES).gamma, wanted)
    np.testing.assert_array_equal(wi.describe(images(files)).gamma, wanted)
    assert [hits.ids[0] for hits in index.search_many(images(files))] == NAMES


@pytest.mark.parametrize(
    "metadata",
    [
        pd.DataFrame({"v": ["c", "a", "b"]}, index=["c.png", "a.png", "b.png"]),
        [{"filename": f"{v}.png", "v": v} for v in "cab"],
        [{"filename": "c.png", "v": v} for v in "abc"],
        pd.DataFrame({"v": ["a", "b", "c"]}, index=["x", "y", "z"]),
    ],
    ids=["labels", "dicts that name files", "dicts that do not", "labels that name nothing"],
)
def test_rows_that_name_their_files_do_not_go_by_position(path, files, metadata):
    index = wi.Index.build(path, files[0].parent, metadata=metadata)
    assert column(index, "v") == {name: name[0] for name in NAMES}


def test_dicts_go_by_a_chosen_key(path, files):
    rows = [{"sku": v, "v": v} for v in "cab"]
    index = wi.Index.build(path, files, metadata=rows, metadata_key="sku")
    assert column(index, "v") == {name: name[0] for name in NAMES}


def test_own_numbers_are_not_taken_for_the_counters_names(path):
    table = pd.DataFrame({"id": [1, 2, 3], "v": ["a", "b", "c"]})
    with pytest.raises(InvalidInputError, match="ids="):
        wi.Index.build(path, ARRAYS, metadata=table)
    index = wi.Index.build(path, ARRAYS, ids=table["id"], metadata=table)
    assert column(index, "v") == {"1": "a", "2": "b", "3": "c"}


def test_a_scan_can_be_edited_and_passed_back(index):
    for price in (1, 2):
        index.update_metadata(None, index.scan().to_pandas().assign(price=price))
    assert list(index.info()["metadata"]) == ["n", "at", "price"]
    assert index.count({"price": 2}) == 3


def test_rows_that_name_nothing_are_warned_of(index, caplog):
    assert index.update_metadata(None, {"a.png": {"n": 7}, "typo.png": {"n": 8}}) == 1
    assert "typo.png" in caplog.text


def test_other_libraries_scalars_are_values(index):
    values = {"n": pd.NA, "at": pd.NaT, "day": np.datetime64("2021-02-03"), "k": np.array(4)}
    index.update_metadata(np.array("a.png"), values | {"mask": Path("masks", "a.png")})
    wanted = {"day": datetime.date(2021, 2, 3), "k": 4, "mask": "masks/a.png"}
    assert index.search(ARRAYS[0])[0].metadata == wanted
    listed = index.get(NAMES)
    assert listed["id"][0] in index
    assert index.get(list(listed["id"])).equals(listed)
    assert ids_of(index, {"n": listed["n"][1]}) == ["b.png"]
    assert ids_of(index, {"at": {"gt": np.datetime64("2020-01-02", "ns")}}) == ["c.png"]
    assert ids_of(index, {"at": pd.NaT}) == ["a.png"]


@pytest.mark.parametrize("form", [pd.Series, pa.array, iter, lambda v: pa.chunked_array([v])])
def test_vectors_may_be_a_column(path, form):
    index = wi.Index.from_vectors(path, form(list(gammas(3))))
    np.testing.assert_array_equal(index.descriptors(range(3)).gamma, gammas(3))


def test_a_frames_labels_name_its_vectors(path):
    assert ids_of(wi.Index.from_vectors(path, pd.DataFrame(gammas(3), index=NAMES))) == NAMES


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index, new: wi.Index.build(new, ARRAYS, tiles=32), "no option tiles"),
        (lambda index, new: wi.Index.create(new, ids=["a"]), "no option ids"),
        (lambda index, new: wi.Index.from_vectors(new, gammas(2), tile=32), "no option tile"),
        (lambda index, new: wi.Index.build(new, ARRAYS, progress=True), "progress"),
        (lambda index, new: wi.Index.build(new, pd.DataFrame({"path": NAMES})), "its column"),
        (lambda index, new: wi.Index(new), "Index.open"),
        (lambda index, new: wi.describe(ARRAYS, tile=32), "no option tile"),
        (lambda index, new: index.add(ARRAYS, tile=32), "no option tile"),
        (lambda index, new: index.reindex(tile=32), "no option tile"),
        (lambda index, new: index.search(ARRAYS[0], top_k=3), "no option top_k"),
        (lambda index, new: index.delete({"n": 1}), "where="),
        (lambda index, new: index.delete(index.scan().to_pandas()), "column of ids"),
        (lambda index, new: index.delete(where=np.ones(3, bool)), "where must map"),
        (lambda index, new: index.export(3), "path of a file"),
    ],
)
def test_a_mistaken_call_names_the_mistake(index, tmp_path, call, message):
    with pytest.raises(InvalidInputError, match=message):
        call(index, tmp_path / "new")
    assert len(index) == 3
    assert not (tmp_path / "new").exists()


def test_a_generators_own_error_passes_unchanged(index, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        index.add(closing_each([tmp_path / "absent.png"]))


def test_a_write_inside_a_write_is_refused(index):
    with pytest.raises(wi.WoldIndexError, match="inside another write"):
        index.add(ARRAYS, progress=lambda *_: wi.Index.open(index.path).delete("a.png"))
    assert index.delete("b.png") == 1
    assert ids_of(index) == ["a.png", "c.png"]


def test_a_tilde_is_the_home_folder(files, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert wi.Index.build("~/home.wold", "~/pictures").path == tmp_path / "home.wold"


@pytest.mark.parametrize("ids", [None, ["x", "y", "z"]])
def test_an_export_replaces_no_picture_and_no_index_file(path, files, ids):
    index = wi.Index.build(path, files, ids=ids)
    for target in (files[0], path / "manifest.json"):
        before = target.read_bytes()
        with pytest.raises(InvalidInputError):
            index.export(target)
        assert target.read_bytes() == before


def test_a_subfolder_is_pruned_after_everything_has_moved(tmp_path):
    for name, array in zip(NAMES, ARRAYS, strict=True):
        save(tmp_path / "old/pictures/oak" / name, array)
    wi.Index.build(tmp_path / "old/index", tmp_path / "old/pictures")
    new = Path(shutil.move(tmp_path / "old", tmp_path / "new"))
    (new / "pictures/oak/b.png").unlink()
    index = wi.Index.open(new / "index")
    assert index.add(new / "pictures/oak", prune=True).pruned == 1
    assert ids_of(index) == ["oak/a.png", "oak/c.png"]


def test_a_column_that_names_some_sources_by_chance_is_refused(index):
    table = pd.DataFrame({"name": ["b", "oak"], "v": [1, 2]})
    with pytest.raises(InvalidInputError, match="metadata_key="):
        index.update_metadata(["a.png", "b.png"], table)
    assert index.update_metadata(["a.png", "b.png"], table, metadata_key="name") == 1


@pytest.mark.parametrize("noted", ["0#0,0", "0#32,0"])
def test_a_new_tile_does_not_take_another_tiles_note(path, noted):
    index = wi.Index.build(path, noise(0, 32, 64), tile=32, metadata={"tags": ["oak"]})
    index.update_metadata(noted, {"note": "knot"})
    index.add(noise(1, 32, 96), ids="0")
    assert index.count({"tags": "oak"}) == 3
    assert ids_of(index, {"note": None}) == sorted({"0#0,0", "0#32,0", "0#64,0"} - {noted})


def test_a_source_given_for_an_item_shows_what_an_id_looks_like(path):
    with pytest.raises(wi.WoldIndexError, match="such as '0#0,0'"):
        wi.Index.build(path, noise(0), tile=32).search_by_id("0")


def test_a_failed_build_with_nothing_to_resume_leaves_nothing(path):
    def failing():
        yield from map(noise, range(200))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        wi.Index.build(path, failing(), threads=1)
    assert not path.exists()


def test_writing_to_a_removed_index_makes_no_folder(index):
    shutil.rmtree(index.path)
    with pytest.raises(FileNotFoundError):
        index.add(ARRAYS)
    assert not index.path.exists()


def test_a_write_that_lands_after_closing_is_acknowledged(index):
    assert index.add(ARRAYS, progress=lambda *_: index.close()).added == 3
    assert len(wi.Index.open(index.path)) == 6


def test_a_frame_may_hold_path_objects(path, files):
    frame = pd.DataFrame({"path": files, "big": [2**60 + n for n in range(3)], "x2": [0.5] * 3})
    index = wi.Index.build(path, frame["path"], metadata=frame[::-1])
    assert column(index, "big") == {name: 2**60 + n for n, name in enumerate(NAMES)}


def test_the_bad_file_among_many_is_named(index, files):
    files[1].write_bytes(files[1].read_bytes()[:100])
    for call in (index.search, index.search_many, wi.describe):
        with pytest.raises(InvalidInputError, match=r"b\.png: .*truncated"):
            call(files)
