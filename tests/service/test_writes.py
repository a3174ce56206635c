import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wold_index as wi
from tests.service.serving import ODD_IDS, TOKEN, answer, encoded, picture_in, refusal, serving
from tests.support import gammas, ids_of, noise, save

A, B = encoded(noise(1, 128)), encoded(noise(2, 64))


def kept(index):
    return sorted(path.read_bytes() for path in index.path.glob("uploads/*"))


def test_an_upload_is_searchable_and_keeps_its_pixels(writer, empty):
    files = [("image", ("a.png", A)), ("image", ("b.png", B))]
    report = answer(writer.post("/items", files=files, data={"metadata": '[{"n": 1}, {"n": 2}]'}))
    assert (report["sources"], report["added"], report["failed"]) == (["a.png", "b.png"], 5, [])
    best = answer(writer.post("/search", content=B))["hits"][0]
    assert (best["id"], best["metadata"]) == ("b.png#0,0", {"n": 2})
    shown = picture_in(writer.get("/items/thumbnail", params={"id": "a.png#64,0"}))
    assert np.abs(np.asarray(shown, int) - noise(1, 128)[:64, 64:]).mean() < 5
    moved = shutil.move(empty.path, empty.path.with_name("moved"))
    assert np.array_equal(wi.Index.open(moved).image("b.png#0,0"), noise(2, 64))


def test_a_kept_file_goes_with_its_last_item(writer, empty):
    answer(writer.post("/items?id=a", content=A))
    assert answer(writer.post("/items?id=a", content=A))["unchanged"] == 1
    answer(writer.post("/items?id=twin", content=A))
    assert answer(writer.delete("/items", params={"id": "a#0,0"})) == {"deleted": 1}
    assert kept(empty) == [A, A]
    assert answer(writer.post("/items?id=twin", content=B))["replaced"] == 1
    assert kept(empty) == sorted([A, B])
    assert answer(writer.delete("/items", params={"where": '{"$source": "a"}'})) == {"deleted": 3}
    assert kept(empty) == [B]
    assert answer(writer.request("DELETE", "/items", json={"id": ["twin"]})) == {"deleted": 1}
    assert kept(empty) == []


def test_files_that_the_server_did_not_write_are_never_removed(writer, empty, tmp_path):
    own = [
        save(empty.path / "uploads" / "x.png", noise(1, 64)),
        save(tmp_path / "y.png", noise(2, 64)),
    ]
    for path in own:
        empty.add(path)
    assert answer(writer.delete("/items", params={"where": '{"$x": 0}'})) == {"deleted": 2}
    assert all(path.exists() for path in own)


def test_ids_and_file_names_never_become_paths(writer, empty, tmp_path):
    ids = [*ODD_IDS, str(tmp_path / "absolute.png")]
    files = [("image", ("../../outside.png", B))] * len(ids)
    assert answer(writer.post("/items", files=files, params={"id": ids}))["sources"] == ids
    assert list(tmp_path.iterdir()) == [empty.path] and kept(empty) == [B] * len(ids)
    assert answer(writer.delete("/items", params={"id": ids})) == {"deleted": len(ids)}


def test_text_is_never_opened_as_a_file(writer, empty, tmp_path):
    picture, table = str(save(tmp_path / "own.png", noise(3, 64))), tmp_path / "own.csv"
    table.write_text("id,secret\na,1\n")
    np.save(tmp_path / "own.npy", gammas(1))
    answer(writer.post("/items?id=a", content=B))
    for response in [
        writer.post("/search", content=picture),
        writer.post("/search", json={"image": picture}),
        writer.post("/search", files={"image": (None, picture)}),
        writer.post("/search/vector", json={"vector": str(tmp_path / "own.npy")}),
        writer.post("/items?id=b", content=picture),
        writer.post("/items", content=A, params={"id": "a", "metadata": str(table)}),
        writer.patch("/items", json={"id": "a", "metadata": str(table)}),
        writer.get("/items/thumbnail", params={"id": picture}),
        writer.get("/items/source", params={"source": picture}),
        writer.get("/static/..%2Fapp.py"),
    ]:
        assert 400 <= refusal(response)[0] < 500
    assert answer(writer.get("/info"))["generation"] == 2


def test_a_refused_addition_changes_nothing(writer, empty):
    answer(writer.post("/items", content=A, params={"id": "a.png", "metadata": '{"n": 1}'}))
    good = ("image", ("a.png", B))
    for files, fields, named in [
        ([good, ("image", ("cut.png", A[:-900]))], {}, "cut.png"),
        ([good, ("image", ("small.png", encoded(noise(0, 40))))], {}, "smaller than one"),
        ([good], {"metadata": json.dumps({"n": "text"})}, "'n'"),
        ([good], {"metadata": "[{}, {}]"}, "2 rows"),
        ([good, good], {}, "twice"),
        ([good], {"id": ["x", "y"]}, "2 ids"),
        ([("image", B)], {}, "give an id"),
    ]:
        response = writer.post("/items", files=files, data=fields)
        assert refusal(response)[0] == 400 and named in response.json()["detail"]
        assert kept(empty) == [A] and answer(writer.get("/info"))["items"] == 4


def test_metadata_is_amended(writer):
    answer(writer.post("/items", content=A, params={"id": "a", "metadata": '{"n": 1, "m": 2}'}))
    changes = {"id": "a", "metadata": {"n": None, "note": "new"}}
    assert answer(writer.patch("/items", json=changes)) == {"updated": 4}
    assert answer(writer.get("/items"))["items"][0]["metadata"] == {"m": 2, "note": "new"}


@pytest.mark.parametrize("query", ["", "?where={}", "?id=a&where={}"])
def test_a_deletion_must_say_what(writer, query):
    answer(writer.post("/items?id=a", content=B))
    assert refusal(writer.delete(f"/items{query}")) == (400, "invalid_input")
    assert answer(writer.get("/info"))["items"] == 1


def test_vectors_are_added_to_an_index_of_vectors(tmp_path):
    index, new = wi.Index.from_vectors(tmp_path / "index", gammas(5)), gammas(2, seed=1).tolist()
    with serving(index, token=TOKEN, writable=True) as client:
        report = answer(client.post("/items/vectors", json={"id": ["0", "x"], "vectors": new}))
        assert (report["added"], report["replaced"]) == (1, 1)
        assert (
            answer(client.post("/search/vector", json={"vector": new[1]}))["hits"][0]["id"] == "x"
        )
        assert refusal(client.post("/items?id=y", content=A)) == (400, "missing_feature")


def test_two_servers_write_one_source_at_once(writer, empty):
    with serving(empty, token=TOKEN, writable=True) as second, ThreadPoolExecutor(4) as pool:

        def write(number):
            client = (writer, second)[number % 2]
            if number % 5 == 0:
                return answer(client.delete("/items?id=a"))
            return answer(client.post("/items?id=a", content=encoded(noise(number % 3, 64))))

        assert not any(report.get("failed") for report in pool.map(write, range(20)))
    empty.refresh()
    assert len(kept(empty)) == len(empty)
    assert all(empty.image(id_).size == (64, 64) for id_ in ids_of(empty))


def test_a_full_disk_is_named_without_a_path(writer, empty, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("wold_index.storage.files.Sink.write", full)
    response = writer.post("/items?id=a", content=A)
    assert refusal(response) == (503, "index_unavailable") and kept(empty) == []
    assert "No space" in response.text and empty.path.parent.name not in response.text
