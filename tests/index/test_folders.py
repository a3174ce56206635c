"""Adding folders again: changed, vanished, clashing and moved files."""

import os
import shutil
import sys

import numpy as np
import pytest

import wold_index as wi
from tests.support import ids_of, noise, save
from wold_index import errors


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["a.png", "b.PNG", "sub/été.png"]):
        save(tmp_path / "home" / "pictures" / name, noise(seed, 32, 64))
    (tmp_path / "home" / "pictures" / "notes.txt").write_text("not a picture")
    return tmp_path / "home" / "pictures"


@pytest.fixture
def index(folder):
    return wi.Index.build(folder.parent / "index", folder, tile=32)


def sources(index):
    return sorted(set(index.scan()["source"].to_pylist()))


def test_only_new_and_changed_files_are_described(folder, index, described):
    assert sources(index) == ["a.png", "b.PNG", "sub/été.png"]
    assert index.report.ignored == ["notes.txt"] and not index.report.failed
    described.clear()
    (folder / "notes.txt").unlink()
    save(folder / "a.png", noise(9, 32, 32))
    save(folder / "new.png", noise(10, 32, 32))
    os.utime(folder / "b.PNG", (0, 0))
    report = index.add(folder)
    assert described == ["a.png", "new.png"]
    assert (report.added, report.replaced, report.unchanged) == (1, 1, 2)
    assert ids_of(index, {"$source": "a.png"}) == ["a.png#0,0"]
    generation = index.info()["generation"]
    assert index.add(folder).unchanged == 4 and index.info()["generation"] == generation


def test_a_change_that_keeps_size_and_date_is_noticed(tmp_path, path):
    file = save(tmp_path / "a.bmp", noise(0))
    index, before = wi.Index.build(path, file), file.stat()
    os.utime(save(file, noise(1)), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.add(file).replaced == 1


@pytest.mark.parametrize("side", [64, 1100])
def test_a_touched_file_is_known_by_its_content_whether_read_at_once_or_not(tmp_path, path, side):
    file = save(tmp_path / "a.bmp", noise(0, side))
    index = wi.Index.build(path, file)
    os.utime(file, (0, 0))
    assert index.add(file).unchanged == 1


def test_a_file_keeps_its_name_however_it_is_reached(folder, index):
    for way in (folder / "sub", folder.parent, folder / "sub" / "été.png", [folder, folder]):
        assert index.add(way).added == 0
    index.add(save(folder / "sub" / "more.png", noise(7)))
    assert sources(index) == ["a.png", "b.PNG", "sub/more.png", "sub/été.png"]


def test_a_damaged_file_is_reported_and_keeps_its_old_tiles(folder, index):
    whole = (folder / "a.png").read_bytes()
    (folder / "a.png").write_bytes(whole[: len(whole) // 2])
    save(folder / "new.png", noise(10))
    report = index.add(folder, prune=True)
    assert list(report.failed) == ["a.png"] and "truncated" in report.failed["a.png"]
    assert report.added == 1 and index.count({"$source": "a.png"}) == 2


def test_prune_drops_vanished_files_under_the_given_folders_only(tmp_path, folder, index):
    index.add(save(tmp_path / "other" / "x.png", noise(5)).parent)
    index.add(noise(6), ids="array")
    save(folder / "sub" / "stays.png", noise(7))
    for file in (folder / "a.png", folder / "sub" / "été.png", tmp_path / "other" / "x.png"):
        file.unlink()
    assert index.add(folder).pruned == 0
    assert index.add(folder / "sub", prune=True).pruned == 1
    assert index.add(folder, prune=True).pruned == 1
    assert sources(index) == ["array", "b.PNG", "sub/stays.png", "x.png"]
    (tmp_path / "other" / "notes.txt").write_text("all that is left")
    for refused in (tmp_path / "other", tmp_path / "unmounted", folder / "b.PNG"):
        with pytest.raises(errors.InvalidInputError):
            index.add(refused, prune=True)
    assert len(sources(index)) == 4


def test_one_name_under_two_folders_never_overwrites(tmp_path, folder, index):
    other = save(tmp_path / "other" / "a.png", noise(5)).parent
    with pytest.raises(errors.InvalidInputError, match="would stand for both"):
        wi.Index.build(tmp_path / "both", [folder, other])
    for _ in ("the first folder is there", "it is unmounted"):
        for way in (other, other / "a.png"):
            with pytest.raises(errors.InvalidInputError, match=r"'a\.png' would stand for both"):
                index.add(way)
        shutil.rmtree(folder, ignore_errors=True)
    assert index.count({"$source": "a.png"}) == 2
    assert index.add(other / "a.png", ids="a.png").replaced == 1


def test_strays_never_clash_and_an_image_needs_no_suffix(tmp_path, folder, path):
    other = (
        save(tmp_path / "other" / "x.png", noise(5)).rename(tmp_path / "other" / "scan 1").parent
    )
    (other / "notes.txt").write_text("another stray")
    index = wi.Index.build(path, [folder, other])
    assert "scan 1" in index and index.report.ignored == ["notes.txt"] * 2


def test_sources_are_found_after_the_index_or_both_move(tmp_path, folder, index):
    expected = noise(0, 32, 64)[:, 32:]
    alone = shutil.copytree(index.path, tmp_path / "far" / "away" / "index")
    np.testing.assert_array_equal(wi.Index.open(alone).image("a.png#32,0"), expected)
    folder.parent.rename(tmp_path / "moved")
    both = wi.Index.open(tmp_path / "moved" / "index")
    np.testing.assert_array_equal(both.image("a.png#32,0"), expected)
    assert both.add(tmp_path / "moved" / "pictures").unchanged == 3


def test_moved_pictures_are_found_by_adding_their_folder(tmp_path, folder, index, described):
    moved = shutil.copytree(folder, tmp_path / "elsewhere")
    shutil.rmtree(folder)
    with pytest.raises(errors.SourceNotFoundError, match="add its folder again"):
        index.image("a.png#0,0")
    save(moved / "b.PNG", noise(8))
    (moved / "sub" / "été.png").unlink()
    described.clear()
    report = index.add(moved, prune=True)
    assert (report.unchanged, report.replaced, report.pruned) == (1, 1, 1)
    assert "a.png" not in described and index.image("a.png#0,0").size == (32, 32)


def test_a_changed_file_is_not_shown_as_the_item(folder, index):
    save(folder / "a.png", noise(9, 32, 64))
    with pytest.raises(errors.SourceNotFoundError):
        index.image("a.png#0,0")


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, and names that are not UTF-8")
def test_odd_names_links_and_hidden_files(tmp_path, folder):
    save(folder / os.fsdecode(b"caf\xe9.png"), noise(4))
    save(folder / ".thumbnails" / "a.png", noise(5))
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "up").symlink_to(tmp_path)
    (folder / "linked").symlink_to(save(tmp_path / "outside" / "c.png", noise(6)).parent)
    (folder / "broken.png").symlink_to("nowhere")
    index = wi.Index.build(folder / "index", folder)
    assert ids_of(index) == ["a.png", "b.PNG", r"caf\xe9.png", "linked/c.png", "sub/été.png"]
    assert list(index.report.failed) == ["broken.png"]
    assert index.image(r"caf\xe9.png").size == (32, 32) and index.add(folder).unchanged == 5
