import json

import numpy as np
import pytest

import wold_index as wi
from tests.service.serving import ODD_IDS, answer, encoded, refusal, serving
from tests.support import gammas, noise, textures
from wold_index.index.options import SearchOptions
from wold_index.service.requests import Search

NAMES = list(textures())
ITEM, OTHER = f"{NAMES[0]}.png#0,0", f"{NAMES[3]}.png#64,64"
QUERY, SECOND = (encoded(textures()[name][20:200, 30:190]) for name in NAMES[:2])
OPTIONS = [
    {},
    {"k": 3, "ranking": "wold", "candidates": "all"},
    {"ranking": "gabor", "rotation_invariant": True, "max_overlap": 0.6},
    {"where": {"price": {"ge": 4}, "kind": {"ne": "weave"}}, "candidates": 20},
    {"expand": True, "colour": 0.5, "group_by": "source"},
    {"max_distance": 0.9, "k": 100},
]


def expected(hits):
    return {"hits": json.loads(json.dumps([hit.to_json() for hit in hits]))}


def as_text(options):
    return {n: v if isinstance(v, str) else json.dumps(v) for n, v in options.items()}


def test_every_option_of_the_index_is_offered():
    assert Search.model_fields.keys() == {"k", *SearchOptions.__annotations__}


@pytest.mark.parametrize("options", OPTIONS)
def test_search_by_id_equals_the_index(client, index, options):
    wanted = expected(index.search_by_id(ITEM, **options))
    assert answer(client.post("/search/id", json={"id": ITEM, **options})) == wanted
    assert answer(client.get("/search/id", params={"id": ITEM, **as_text(options)})) == wanted


@pytest.mark.parametrize("options", [*OPTIONS, {"box": [5, 9, 100, 120], "scales": [0.8, 1.25]}])
def test_search_by_upload_equals_the_index(client, index, options):
    wanted, text = expected(index.search(QUERY, **options)), as_text(options)
    assert answer(client.post("/search", files={"image": QUERY}, data=text)) == wanted
    assert answer(client.post("/search", files={"file": QUERY}, params=text)) == wanted
    assert answer(client.post("/search", content=QUERY, params=text)) == wanted


@pytest.mark.parametrize("box", ["5,9,100,120", "5, 9, 100, 120", [5, 9, 100, 120]])
def test_text_is_read_as_people_and_libraries_write_it(client, index, box):
    fields = {"box": box, "rotation_invariant": "True", "scales": "5", "k": 2}
    wanted = index.search(QUERY, 2, box=(5, 9, 100, 120), rotation_invariant=True, scales=[5])
    assert answer(client.post("/search", files={"image": QUERY}, data=fields)) == expected(wanted)


def test_bodies_are_read_whatever_type_curl_calls_them(client, index):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    by_id = client.post("/search/id?k=2", content=json.dumps({"id": ITEM}), headers=headers)
    assert answer(by_id) == expected(index.search_by_id(ITEM, 2))
    by_image = client.post("/search", content=QUERY, headers=headers)
    assert answer(by_image) == expected(index.search(QUERY))


def test_several_examples_make_one_query_and_a_batch_makes_many(client, index):
    vectors = index.descriptors([ITEM, OTHER]).gamma.tolist()
    files = {"files": [("image", QUERY), ("image", SECOND)]}
    for path, search, queries, one, batch in [
        ("/search", index.search, [QUERY, SECOND], files, files),
        ("/search/id", index.search_by_id, [ITEM, OTHER], "id", "ids"),
        ("/search/vector", index.search_by_vector, vectors, "vector", "vectors"),
    ]:
        one, batch = ({"json": {x: queries}} if isinstance(x, str) else x for x in (one, batch))
        assert answer(client.post(f"{path}?k=4", **one)) == expected(search(queries, 4))
        results = answer(client.post(f"{path}/batch?k=4", **batch))["results"]
        assert results == [expected(search(query, 4)) for query in queries]


@pytest.mark.parametrize("id_", ODD_IDS)
def test_any_id_works_on_every_route(odd_client, id_):
    (item,) = answer(odd_client.get("/items", params={"id": id_}))["items"]
    assert item["id"] == item["metadata"]["<b>note</b>"] == id_
    hits = answer(odd_client.get("/search/id", params={"id": id_}))["hits"]
    assert {hit["id"] for hit in hits} == set(ODD_IDS) - {id_}
    assert odd_client.get("/items/thumbnail", params={"id": id_}).status_code == 200
    assert odd_client.get("/items/source", params={"source": id_}).status_code == 200
    assert answer(odd_client.post("/search/why", json={"id": id_, "hit": id_}))


def test_an_index_of_vectors_is_searched_and_says_what_it_lacks(tmp_path):
    vectors = gammas(50)
    index = wi.Index.from_vectors(tmp_path / "index", vectors)
    with serving(index) as client:
        found = answer(client.post("/search/vector", json={"vector": vectors[7].tolist()}))
        assert found == expected(index.search_by_vector(vectors[7]))
        assert found["hits"][0]["id"] == "7"
        assert len(answer(client.post("/search", content=QUERY))["hits"]) == 10
        assert answer(client.get("/items?id=7"))["items"][0]["source"] == "7"
        assert refusal(client.get("/search/id?id=7&ranking=fused")) == (400, "missing_feature")
        assert refusal(client.post("/search/why?id=7&hit=8")) == (400, "missing_feature")
        assert refusal(client.get("/items/thumbnail?id=7")) == (404, "no_pixels")


def test_places_are_searched_by_point_and_box(tmp_path):
    pytest.importorskip("rasterio")
    from wold_index.images.geo import Georeference
    from wold_index.images.geo_files import write_geotiff

    place = Georeference("EPSG:32631", (1.0, 0.0, 500_000.0, 0.0, -1.0, 5_000_000.0))
    write_geotiff(tmp_path / "scene.tif", noise(0, 256), place)
    coarse = Georeference("EPSG:32631", (1000.0, 0.0, 500_000.0, 0.0, -1000.0, 5_000_000.0))
    write_geotiff(tmp_path / "coarse.tif", noise(1, 64), coarse)
    index = wi.Index.build(tmp_path / "index", tmp_path / "scene.tif", tile=64)
    lon, lat = (index.scan()[name][5].as_py() for name in ("lon", "lat"))
    within = [lon - 1e-4, -90, 180, 90]
    with serving(index) as client:
        found = answer(client.post("/search/point", json={"point": [lon, lat], "within": within}))
        assert found == expected(index.search_by_point((lon, lat), within=within))
        assert min(hit["box"][0] for hit in found["hits"]) == 64
        # Brought to the index's resolution, these few pixels would be four billion.
        upload = client.post("/search", content=(tmp_path / "coarse.tif").read_bytes())
        assert refusal(upload) == (413, "limit")


def test_items_are_paged_filtered_and_shuffled(client, index):
    def ids(**params):
        return [item["id"] for item in answer(client.get("/items", params=params))["items"]]

    stored = index.scan()["id"].to_pylist()
    assert ids(limit=50) + ids(offset=50) == stored
    shuffled = ids(shuffle=1, limit=50) + ids(shuffle=1, offset=50)
    assert shuffled != stored and sorted(shuffled) == sorted(stored)
    assert ids(id=[OTHER, ITEM]) == [OTHER, ITEM] and ids(offset=10**30) == []
    found = answer(client.get("/items", params={"where": '{"price": 3}', "limit": 1}))
    assert found["total"] == 9 and found["items"][0]["box"] == [0, 0, 128, 128]
    periodicity = index.get(found["items"][0]["id"])["periodicity"][0].as_py()
    assert np.isclose(found["items"][0]["measures"]["periodicity"], periodicity)
