import numpy as np
import pytest
from PIL import Image

import wold_index as wi
from tests.service.serving import answer, encoded, picture_in, refusal, serving
from tests.support import noise, save, textures
from wold_index.pictures.maps import map_layer
from wold_index.service.memory import Memory
from wold_index.service.routes.explain import _as_matched

NAME, PIXELS = next(iter(textures().items()))
SOURCE, ITEM = f"{NAME}.png", f"{NAME}.png#128,64"


def resembles(response, pixels):
    return np.abs(np.asarray(picture_in(response), int) - pixels).mean() < 5


def test_thumbnails_show_the_item_and_are_revalidated(client):
    response = client.get("/items/thumbnail", params={"id": ITEM})
    assert resembles(response, PIXELS[64:192, 128:])
    held = {"If-None-Match": response.headers["etag"]}
    assert client.get("/items/thumbnail", params={"id": ITEM}, headers=held).status_code == 304
    smaller = client.get("/items/thumbnail", params={"id": ITEM, "size": 40}, headers=held)
    assert picture_in(smaller).size == (40, 40)
    whole = client.get("/items/source", params={"source": SOURCE, "size": 64})
    assert picture_in(whole).size == (64, 64) and whole.headers["x-original-size"] == "256,256"


def test_thumbnails_follow_a_source_that_is_replaced_or_lost(tmp_path):
    path = save(tmp_path / "big.png", noise(1, 640))
    index = wi.Index.build(tmp_path / "index", path, tile=128)
    with serving(index) as client:

        def thumbnail(x):
            return client.get("/items/thumbnail", params={"id": f"big.png#{x},0"})

        assert all(resembles(thumbnail(x), noise(1, 640)[:128, x : x + 128]) for x in (0, 128))
        index.add(save(path, noise(2, 640)))
        assert resembles(thumbnail(0), noise(2, 640)[:128, :128])
        path.unlink()
        assert refusal(thumbnail(256)) == (404, "no_pixels")
        assert tmp_path.name not in thumbnail(256).text
        why = answer(client.post("/search/why", json={"id": "big.png#0,0", "hit": "big.png#0,128"}))
        assert why["hit"]["peaks"]


def test_a_preview_is_upright_and_states_the_size_that_boxes_refer_to(client):
    exif = Image.Exif()
    exif[0x0112] = 6
    response = client.post(
        "/search/preview?size=100", content=encoded(PIXELS[:100, :200], "JPEG", exif=exif)
    )
    assert picture_in(response).size == (50, 100)
    assert response.headers["x-original-size"] == "100,200"


def test_why_gives_the_peaks_of_both_sides(client, index):
    asked = {"hit": ITEM, "box": "128,64,128,128"}
    why = answer(client.post("/search/why", params=asked, content=encoded(PIXELS)))
    peaks = index.descriptors(ITEM).peaks[0]
    assert np.allclose(why["hit"]["peaks"], peaks[peaks["magnitude"] > 0].tolist())
    assert why["query"]["peaks"] == why["hit"]["peaks"]
    assert why["query"]["harmonicity"] == pytest.approx(why["hit"]["harmonicity"])
    assert why["query"]["spectrum"] != why["hit"]["spectrum"]  # only the hit's has crosses
    both = client.post("/search/why", params={"hit": ITEM, "id": ITEM}, content=encoded(PIXELS))
    assert refusal(both) == (400, "invalid_input")


def test_the_querys_peaks_are_moved_as_a_turn_and_zoom_move_them():
    stripes = Image.fromarray(
        np.tile(128 + 90 * np.sin(np.arange(400) * 0.9), (400, 1)).astype("u1")
    )
    moved = stripes.resize((600, 600), Image.BICUBIC).rotate(30, Image.BICUBIC)
    before, after = wi.describe(
        [each.crop((136, 136, 264, 264)) for each in (stripes, moved)]
    ).peaks
    found, wanted = (
        np.array(peaks[0].tolist()[:2]) for peaks in (_as_matched(before, 30, 1.5), after)
    )
    assert min(np.abs(found - wanted).max(), np.abs(found + wanted).max()) < 0.01


def test_the_map_equals_the_index(client, index):
    by_id = client.post("/search/map", json={"id": ITEM, "ranking": "mrsar"})
    by_image = client.post("/search/map", params={"source": SOURCE}, content=encoded(PIXELS))
    for response, similarity in [
        (by_id, index.similarity_map(id=ITEM, ranking="mrsar")),
        (by_image, index.similarity_map(PIXELS, source=SOURCE)),
    ]:
        assert np.array_equal(picture_in(response), map_layer(similarity, 256))
        assert tuple(map(float, response.headers["x-distances"].split(","))) == similarity.limits


def test_memory_drops_what_was_used_longest_ago():
    memory = Memory(10)
    for key in "abc":
        memory.put(key, key, 4)
        memory.get("a")
    assert [memory.get(key) for key in "abc"] == ["a", None, "c"]
    memory.put("d", "d", 99)
    assert [memory.get(key) for key in "acd"] == [None, None, "d"]
