import json
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import wold_index as wi
from tests.support import ids_of, noise
from wold_index import errors
from wold_index.index import search_file
from wold_index.storage import files, parquet

KINDS = ["manifest.json", "*[0-9a-f].parquet", "*.deleted.parquet", "*.models", "*.search"]


def flip(file, share=0.5):
    content = bytearray(file.read_bytes())
    content[int(share * (len(content) - 1))] ^= 0x10
    file.write_bytes(content)


DAMAGES = {
    "first byte": lambda file: flip(file, 0),
    "middle byte": flip,
    "last byte": lambda file: flip(file, 1),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "emptied": lambda file: file.write_bytes(b""),
    "missing": Path.unlink,
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    images = [noise(seed) for seed in range(20)]
    index = wi.Index.build(tmp_path_factory.mktemp("damage") / "index", images)
    index.delete("7")
    return index


def file_of(path, kind):
    return min(path.glob(kind), key=lambda file: len(file.name))


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("kind", KINDS)
def test_verify_names_any_damaged_file(original, path, kind, damage):
    index = wi.Index.open(shutil.copytree(original.path, path))
    DAMAGES[damage](file := file_of(path, kind))
    with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
        index.verify()


def test_every_byte_of_the_manifest_is_checked(original, path):
    file = shutil.copytree(original.path, path) / "manifest.json"
    content = file.read_bytes()
    for position in range(len(content)):
        file.write_bytes(
            content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
        )
        with pytest.raises(errors.DamagedIndexError, match=r"manifest\.json"):
            wi.Index.open(path)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_search_file_is_derived_again(original, path, damage):
    DAMAGES[damage](file_of(shutil.copytree(original.path, path), "*.search"))
    listed = sorted(path.iterdir())
    index = wi.Index.open(path)
    assert list(index.search(noise(3))) == list(original.search(noise(3)))
    assert sorted(path.iterdir()) == listed
    index.delete("nothing")
    index.verify()


@pytest.mark.parametrize("damage", DAMAGES)
def test_compact_rebuilds_the_models(original, path, damage):
    DAMAGES[damage](file := file_of(shutil.copytree(original.path, path), "*.models"))
    index = wi.Index.open(path)
    with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
        index.search(noise(3))
    index.compact()
    index.verify()
    assert index.search(noise(3)).ids[0] == "3"


def test_a_search_file_of_another_layout_is_not_trusted(original, path, monkeypatch):
    monkeypatch.setattr(search_file, "_VERSION", 99)
    index = wi.Index.open(shutil.copytree(original.path, path))
    assert index.search(noise(3)).ids == original.search(noise(3)).ids
    assert not index.snapshot.segments[0].files.search_is_usable


@pytest.mark.parametrize("kind", KINDS[1:3])
def test_damaged_rows_are_never_copied(original, tmp_path, path, kind):
    flip(file := file_of(shutil.copytree(original.path, path), kind))
    listed = sorted(path.iterdir())
    for write in (
        lambda index: index.compact(),
        lambda index: index.add(noise(50)),
        lambda index: index.update_metadata("3", {"n": 1}),
        lambda index: index.export(tmp_path / "out.parquet"),
    ):
        with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
            write(wi.Index.open(path))
    assert sorted(path.iterdir()) == listed and list(tmp_path.iterdir()) == [path]


def test_a_copy_checks_every_block_of_its_rows_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 200)
    monkeypatch.setattr(parquet, "GROUP_ROWS", 2)
    index = wi.Index.build(tmp_path / "index", [noise(seed) for seed in range(8)])
    index.verify()
    file = file_of(index.path, KINDS[1])
    content, footer = file.read_bytes(), pq.read_metadata(file)
    start, stop = (footer.row_group(group).column(0).data_page_offset for group in (1, 2))

    def copy_with_flipped(at):
        file.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        return list(wi.Index.open(index.path).snapshot.tables(np.array([3])))

    in_footer = range(len(content) - footer.serialized_size - 8, len(content), 499)
    for at in (*range(start, stop, 53), stop - 1, *in_footer, len(content) - 6):
        with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
            copy_with_flipped(at)
    for at in (start - 200, stop + 200):
        assert copy_with_flipped(at)[0]["$id"].to_pylist() == ["3"]
        with pytest.raises(errors.DamagedIndexError):
            index.verify()


def test_a_damaged_page_far_from_the_footer_is_not_read(tmp_path, monkeypatch):
    """A small file is checked whole with its footer. In a large one, the pages' checksums count."""
    monkeypatch.setattr(files, "_BLOCK_BYTES", 200)
    index = wi.Index.build(tmp_path / "index", [noise(seed) for seed in range(8)])
    file = file_of(index.path, KINDS[1])
    content = file.read_bytes()
    flip(file, (content.index(index.descriptors("3").gamma.tobytes()) + 9) / len(content))
    with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
        wi.Index.open(index.path).descriptors("3")


def test_damaged_rows_are_not_read_either(original, path):
    flip(file := file_of(shutil.copytree(original.path, path), KINDS[1]))
    with pytest.raises(errors.DamagedIndexError, match=re.escape(file.name)):
        wi.Index.open(path).descriptors("3")


def test_a_newer_format_is_refused_by_name(original, path):
    file = shutil.copytree(original.path, path) / "manifest.json"
    file.write_text(json.dumps({"format_version": 7}))
    with pytest.raises(errors.FormatVersionError, match="format version 7"):
        wi.Index.open(path)


def test_clean_up_spares_files_that_are_not_ours(original, path):
    (shutil.copytree(original.path, path) / "my-notes.parquet").write_text("mine")
    wi.Index.open(path).compact()
    assert (path / "my-notes.parquet").read_text() == "mine"


@pytest.mark.parametrize("stored", sorted((Path(__file__).parent / "formats").glob("version-*")))
def test_an_index_of_every_format_version_opens_whole(stored, path):
    """Each was built by `formats/make.py` under the release that introduced its version."""
    index = wi.Index.open(shutil.copytree(stored, path))
    index.verify()
    for _ in ("as stored", "rewritten by this release"):
        assert ids_of(index) == ["0", "1", "2", "4", "5"]
        assert index.get("4").to_pylist()[0]["name"] == "número 4"
        hits = index.search(np.load(stored.parent / "pixels.npy")[4])
        assert hits.ids[0] == "4" and hits.distances[0] < 0.05 * hits.distances[1]
        index.compact()
