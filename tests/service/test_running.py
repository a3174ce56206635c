import os
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import wold_index as wi
from tests.service.serving import BEARER, TOKEN, answer, client_of, encoded, refusal, serving
from tests.support import gammas, noise
from tools.load_test import started
from wold_index.service import responses
from wold_index.service.routes import ROUTES


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_other_writers_commits_appear_at_once(empty):
    with serving(empty.path) as client:
        assert answer(client.post("/search", content=encoded(noise(1, 64)))) == {"hits": []}
        empty.add([noise(1, 64), noise(2, 64)], ids=["a", "b"])
        assert answer(client.post("/search/id", json={"id": "a#0,0"}))["hits"][0]["source"] == "b"
        empty.delete("b")
        empty.compact()
        assert answer(client.post("/search/id", json={"id": "a#0,0"})) == {"hits": []}
        wi.Index.from_vectors(empty.path, gammas(3), overwrite=True)
        assert metric(client, "wold_index_items") == 3


def test_the_last_good_commit_is_served_while_the_index_is_damaged(empty):
    empty.add(noise(1, 128))
    manifest = empty.snapshot.folder.manifest
    content = manifest.read_bytes()
    with serving(empty) as client:
        manifest.write_bytes(content[:-20])
        health = client.get("/health")
        assert refusal(health) == (503, "index_unavailable") and "damaged" in health.text
        assert empty.path.parent.name not in health.text
        assert len(answer(client.post("/search/id", json={"id": "0#0,0"}))["hits"]) == 3
        manifest.write_bytes(content)
        assert answer(client.get("/health")) == {"status": "ready"}


def test_answers_are_as_the_schema_says_and_hold_no_path(client, index, pictures):
    schema = answer(client.get("/openapi.json"))
    assert all(route.method.lower() in schema["paths"][route.path] for route in ROUTES)
    item = index.scan(limit=1)["id"][0].as_py()
    for model, response in [
        (responses.Info, client.get("/info")),
        (responses.Items, client.get("/items")),
        (responses.Hits, client.post("/search/id", json={"id": item, "rotation_invariant": True})),
        (responses.Batch, client.post("/search/id/batch", json={"ids": [item]})),
        (responses.Why, client.post("/search/why", json={"id": item, "hit": item})),
    ]:
        assert model(**answer(response)).model_dump(exclude_unset=True) == response.json()
        assert str(pictures.parent) not in response.text


def test_clients_cannot_multiply_the_metrics(client):
    before = metric(client, "wold_index_requests_total", route="other")
    client.get("/made/up")
    client.request("PROPFIND", "/invented")
    assert metric(client, "wold_index_requests_total", route="other") == before + 2
    assert "made" not in (text := client.get("/metrics").text) and "PROPFIND" not in text


def test_workers_share_the_index_and_their_metrics(tmp_path):
    index = wi.Index.from_vectors(tmp_path / "index", gammas(30_000))
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    options = "--writable", "--token-file", tmp_path / "token", "--limit", "k=7"
    with (
        started(index.path, *options, workers=2) as server,
        client_of(server.address, BEARER | {"Connection": "close"}) as client,
    ):
        for number, vector in enumerate(gammas(20, seed=1).tolist()):
            answer(client.post("/items/vectors", json={"id": f"new{number}", "vectors": [vector]}))
            answer(client.get(f"/search/id?id=new{number}&k=7"))
        assert refusal(client.get("/search/id?id=0&k=8")) == (413, "limit")
        for _ in range(4):
            assert metric(client, "wold_index_requests_total", route="/search/id") == 21
        if sys.platform == "linux":
            mapped = [
                {
                    part.path
                    for part in psutil.Process(worker).memory_maps()
                    if ".search" in part.path
                }
                for worker in server.workers
            ]
            assert len(mapped) == 2 and mapped[0] & mapped[1]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--writable"], "needs a token"),
        (["--limit", "depth=3"], "upload_bytes"),
        ([], "no index"),
    ],
)
def test_the_command_refuses_before_it_listens(tmp_path, options, named):
    command = [sys.executable, "-m", "wold_index", "serve", tmp_path / "absent", *options]
    environment = os.environ | {"WOLD_INDEX_TOKEN": ""}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
    assert result.returncode == 1 and named in result.stderr and "Traceback" not in result.stderr


def test_no_request_has_to_load_a_kernel(tmp_path):
    script = """
        import gc, sys
        from numba.core.dispatcher import Dispatcher
        from tests.service.serving import TOKEN, answer, encoded, serving
        from tests.support import noise

        def loaded():
            kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
            return {(each.py_func.__qualname__, s) for each in kernels for s in each.signatures}

        with serving(sys.argv[1], token=TOKEN, writable=True) as client:
            before = loaded()
            answer(client.post("/items?id=a", content=encoded(noise(0, 770))))
            for ranking in ("fused", "wold", "mrsar", "harmonic", "gabor"):
                for turned in (False, True):
                    asked = {"ranking": ranking, "rotation_invariant": turned}
                    answer(client.post("/search/id", json={"id": "a#0,0", **asked}))
                    answer(client.post("/search", params=asked, content=encoded(noise(1, 300, 90))))
            answer(client.post("/search?scales=0.5,2&expand=true", content=encoded(noise(1, 99))))
            answer(client.post("/search/why", json={"id": "a#0,0", "hit": "a#16,0"}))
            assert client.post("/search/map", json={"id": "a#0,0"}).status_code == 200
            assert before and loaded() == before, loaded() - before
    """
    index = wi.Index.create(tmp_path / "index", tile=32, stride=16)
    command = [sys.executable, "-c", textwrap.dedent(script), index.path]
    root = Path(__file__).parents[2]
    result = subprocess.run(command, capture_output=True, text=True, cwd=root)
    assert result.returncode == 0, result.stderr
