import asyncio

import httpx
import pytest
from fastapi import FastAPI

from tests.service.serving import BEARER, TOKEN, answer, client_of, refusal, running, serving
from wold_index.errors import InvalidInputError
from wold_index.service import create_app
from wold_index.service.routes import ROUTES

WRITES = [("POST", "/items"), ("POST", "/items/vectors"), ("PATCH", "/items"), ("DELETE", "/items")]


@pytest.mark.parametrize(("method", "path"), WRITES)
def test_writes_are_off_unless_asked_for(client, odd_client, method, path):
    assert refusal(client.request(method, path, headers=BEARER)) == (403, "read_only")
    assert refusal(odd_client.request(method, path)) == (403, "read_only")


@pytest.mark.parametrize(
    "offer", [None, "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"]
)
def test_with_a_token_only_the_page_and_health_are_open(odd_client, offer):
    with client_of(odd_client.base_url, offer and {"Authorization": offer}) as stranger:
        for route in ROUTES:
            response = stranger.request(route.method, route.path)
            if route.path == "/health":
                assert answer(response) == {"status": "ready"}
            else:
                assert refusal(response) == (401, "token")
                assert response.headers["www-authenticate"] == "Bearer"
        assert stranger.get("/").status_code == stranger.get("/openapi.json").status_code == 200


@pytest.mark.parametrize(
    "options",
    [{"writable": True}, {"allow_hosts": ["0.0.0.0"]}, {"allow_hosts": "a.example"}, {"token": ""}],
)
def test_unsafe_settings_are_refused(index, options):
    with pytest.raises(InvalidInputError, match="token"):
        create_app(index, **options)


def test_the_host_header_is_checked(client, index):
    def passes(client, host):
        response = client.get("/health", headers={"Host": host})
        return response.status_code == 200 or refusal(response) != (400, "wrong_host")

    own = ["localhost", "LocalHost:80", "127.0.0.1:9", "[::1]:8000"]
    foreign = ["other.example", "localhost.example", "127.0.0.1.example", "a@localhost", "[::1", ""]
    assert [host for host in [*own, *foreign, "192.0.2.1"] if passes(client, host)] == own
    with serving(index, token=TOKEN, allow_hosts=["Textures.example"]) as named:
        own += ["textures.example:443", "192.0.2.1"]
        assert [host for host in own + foreign if passes(named, host)] == own


def test_without_a_token_an_embedded_app_answers_on_loopback_alone(index):
    async def ask():
        transport = httpx.ASGITransport(create_app(index))  # in this process: nothing connects
        async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
            return await client.get("http://192.0.2.1/info", headers={"Host": "localhost"})

    assert refusal(asyncio.run(ask())) == (403, "loopback_only")


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_other_sites_cannot_post(odd_client, headers):
    own = {"Origin": str(odd_client.base_url)}
    assert answer(odd_client.post("/search/id?id=007", headers=own))
    for path in ("/search/id?id=007", "/items"):
        assert refusal(odd_client.post(path, headers=headers)) == (403, "cross_site")


@pytest.mark.parametrize("path", ["/", "/info", "/static/main.js", "/nothing"])
def test_every_answer_is_protected(client, path):
    headers = client.get(path).headers
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert headers["x-content-type-options"] == "nosniff"
    assert "access-control-allow-origin" not in headers


def test_it_can_be_mounted_in_another_application(index):
    outer = FastAPI()
    outer.mount("/textures", create_app(index, token=TOKEN))
    with running(outer) as client:
        assert refusal(client.get("/textures/info")) == (401, "token")
        assert answer(client.get("/textures/info", headers=BEARER))["items"] == len(index)
        assert client.get("/textures/static/main.js").status_code == 200
