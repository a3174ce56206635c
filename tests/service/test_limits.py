import json
import socket
import struct
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

import wold_index as wi
from tests.service.serving import TOKEN, answer, encoded, refusal, serving
from tests.support import noise
from wold_index.service import Limits
from wold_index.service.requests import Addition, IdSearch, VectorBatch
from wold_index.service.routes import ROUTES

SMALL = Limits(
    upload_bytes=200_000,
    json_bytes=5000,
    metadata_bytes=50,
    pixels=100_000,
    side=500,
    tiles=10,
    k=20,
    hits=50,
    candidates=1024,
    examples=2,
    scales=2,
    batch=3,
    ids=100,
    conditions=2,
    where_values=4,
)
IMAGE = encoded(noise(0, 64))
LONG = "x" * 42, "x" * 43


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    path = tmp_path_factory.mktemp("strict") / "index"
    sources = [noise(0, 32 * 33), noise(1)]
    index = wi.Index.build(path, sources, tile=32, metadata=[{"n": 0}, {"n": 1}])
    with serving(index, token=TOKEN, writable=True, limits=SMALL) as client:
        yield client


def flat(height, width):
    return encoded(np.zeros((height, width), np.uint8))


def by_id(**options):
    return "/search/id", {"json": {"id": "1#0,0", **options}}


def chunks(content):
    return (content[start : start + 999] for start in range(0, len(content), 999))


# Each gives a request at the limit for 0, and past it for 1.
EDGES = [
    ("upload_bytes", lambda n: ("/search", {"content": IMAGE.ljust(200_000 + n)})),
    ("upload_bytes", lambda n: ("/search", {"content": chunks(IMAGE.ljust(200_000 + n))})),
    ("upload_bytes", lambda n: ("/search", {"files": {"a": IMAGE.ljust(199_000 + 1000 * n)}})),
    ("json_bytes", lambda n: ("/search/id", {"content": b'{"id": "1#0,0"}'.ljust(5000 + n)})),
    ("json_bytes", lambda n: ("/search/id?id=1%230,0", {"content": chunks(b"{}".ljust(5000 + n))})),
    (
        "json_bytes",
        lambda n: ("/search", {"files": {"a": IMAGE}, "data": {"k": "1".ljust(5000 + n)}}),
    ),
    ("pixels", lambda n: ("/search", {"content": flat(250, 400 + n)})),
    (
        "pixels",
        lambda n: ("/search/batch", {"files": {"a": flat(200, 250), "b": flat(200, 250 + n)}}),
    ),
    ("side", lambda n: ("/search/preview", {"content": flat(1, 500 + n)})),
    ("tiles", lambda n: ("/items?id=new", {"content": flat(32, 320 + 32 * n)})),
    (
        "metadata_bytes",
        lambda n: (f'/items?id=m&metadata={{"t":"{LONG[n]}"}}', {"content": IMAGE}),
    ),
    ("k", lambda n: by_id(k=20 + n)),
    ("hits", lambda n: ("/search/id/batch", {"json": {"ids": ["1#0,0"] * 3, "k": 16 + n}})),
    ("candidates", lambda n: by_id(candidates=1024 + n)),
    ("candidates", lambda n: by_id(candidates="all", where={"n": 1 - n})),
    ("candidates", lambda n: (f"/search?scales=1,2&candidates={512 + n}", {"content": IMAGE})),
    ("examples", lambda n: by_id(id=["1#0,0"] * (2 + n), candidates=20)),
    ("scales", lambda n: ("/search?candidates=20&scales=1,2" + ",3" * n, {"content": IMAGE})),
    ("scales", lambda n: ("/search/map?source=1&scales=1,2" + ",3" * n, {"content": IMAGE})),
    ("batch", lambda n: ("/search/batch", {"files": [("image", IMAGE)] * (3 + n)})),
    ("batch", lambda n: ("/search/vector/batch", {"json": {"vectors": [[1] * 32] * (3 + n)}})),
    ("conditions", lambda n: by_id(where={"n": dict.fromkeys(["ge", "le", "eq"][: 2 + n], 0)})),
    ("where_values", lambda n: by_id(where={"n": {"in": list(range(4 + n))}})),
]


@pytest.mark.parametrize(("limit", "request_"), EDGES)
def test_each_limit_holds_at_its_edge(strict, limit, request_):
    (path, at), (further, past) = request_(0), request_(1)
    assert strict.post(path, **at).status_code == 200
    response = strict.post(further, **past)
    assert refusal(response) == (413, "limit")
    assert f"limit {limit}={getattr(SMALL, limit)}" in response.json()["detail"]


def test_pages_and_lists_of_ids_are_limited(strict):
    assert len(answer(strict.get("/items?limit=100"))["items"]) == 100
    assert refusal(strict.get("/items?limit=101")) == (413, "limit")
    assert refusal(strict.delete("/items", params={"id": ["x"] * 101})) == (413, "limit")


def test_pixels_are_counted_before_they_are_decoded(client, tmp_path):
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + IMAGE[24:29]
    png = IMAGE[:12] + header + struct.pack(">I", zlib.crc32(header)) + IMAGE[33:]
    tifffile.imwrite(tmp_path / "big.tif", noise(0, 64), tile=(64, 64))
    with tifffile.TiffFile(tmp_path / "big.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(9000)
    for path in ("/search", "/search/preview"):
        assert refusal(client.post(path, content=png)) == (413, "limit")
    tiff = client.post("/search", content=(tmp_path / "big.tif").read_bytes())
    assert refusal(tiff)[0] in (400, 413)


def sent_raw(client, content):
    with socket.create_connection((client.base_url.host, client.base_url.port), 10) as connection:
        connection.sendall(content)
        return connection.recv(4096)


def test_a_long_body_is_refused_before_it_is_sent(client):
    head = b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
    assert sent_raw(client, head).startswith(b"HTTP/1.1 413")


def test_headers_are_limited(client):
    assert client.get("/health", headers={"X-Long": "x" * 60_000}).status_code == 200
    assert refusal(client.get("/health", headers={"X-Long": "x" * 70_000})) == (431, "limit")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"id": "1#0,0", "max_distance": NaN}', "not valid JSON"),
        (b'{"id": "1#0,0", "max_distance": 1e999}', "max_distance"),
        (b'{"id": "\xff"}', "not valid JSON"),
        (b'{"id": "\\ud800"}', "not valid JSON"),
        (b"[" * 4000, "recursion"),
        (b"[]", "JSON object"),
        (b"", "id: Field required"),
        (b'{"id": ""}', "not empty"),
        (b'{"id": []}', "at least one"),
        (b'{"id": "1#0,0", "k": true}', "k:"),
        (b'{"id": "1#0,0", "kk": 1}', "'kk' is not an argument"),
        (b'{"id": "1#0,0", "ranking": "best"}', "'fused'"),
        (b'{"id": "1#0,0", "where": {"m": 1}}', "unknown column 'm'"),
        (b'{"id": "1#0,0", "where": {"n": "one"}}', "column of integer"),
    ],
)
def test_a_mistake_is_named(strict, body, named):
    response = strict.post("/search/id", content=body)
    assert refusal(response) == (400, "invalid_input") and named in response.json()["detail"]


def test_a_long_list_of_wrong_values_is_one_mistake():
    for model, name in [(IdSearch, "id"), (VectorBatch, "vectors"), (Addition, "metadata")]:
        with pytest.raises(ValidationError) as raised:
            model.model_validate({name: [[None] * 50] * 50})
        assert raised.value.error_count() <= 2


def test_other_failures_are_json_too(client):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert refusal(client.get("/docs")) == (404, "no_route")
    assert refusal(client.put("/search")) == (405, "wrong_method")
    assert refusal(client.get("/search/id?id=%ff")) == (404, "unknown_id")
    assert refusal(client.post("/search")) == (400, "invalid_input")
    assert refusal(client.post("/search", content=b"words")) == (415, "not_an_image")
    assert refusal(client.post("/search", content=IMAGE[:200])) == (400, "bad_image")
    assert refusal(client.post("/search", content=b"x", headers=form)) == (400, "invalid_input")


WORDS = st.sampled_from(
    ["1#0,0", "0", "all", "source", "gabor", "n", "$id", "$x", "in", "lt", "eq"]
)
LEAVES = st.one_of(WORDS, st.integers(-1, 70), st.integers(), st.floats(), st.booleans(), st.text())
VALUES = st.recursive(
    LEAVES | st.none() | st.just(10**400),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(WORDS | st.text(), inner, max_size=2)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(route=st.sampled_from(ROUTES), data=st.data(), as_text=st.booleans())
def test_no_arguments_make_the_server_fail(strict, route, data, as_text):
    names = route.work.__annotations__["given"].model_fields
    sound = {"id": "1#0,0", "ids": ["1#0,0"], "hit": "0#0,0", "source": "1", "metadata": {}}
    sound |= {"vector": [1] * 32, "vectors": [[1] * 32], "point": [0, 0]}
    arguments = {name: sound[name] for name in names if name in sound}
    arguments |= data.draw(st.dictionaries(st.sampled_from([*names, "x"]), VALUES, max_size=2))
    if route.method == "DELETE":
        arguments["id"] = "nothing"
    body = {"content": json.dumps(arguments), "headers": {"Content-Type": "application/json"}}
    if as_text:
        params = {n: v if isinstance(v, str) else json.dumps(v) for n, v in arguments.items()}
        body = {"params": params, "content": IMAGE if route.images else None}
    response = strict.request(route.method, route.path, **body)
    assert response.status_code == 200 or refusal(response)[0] < 500
