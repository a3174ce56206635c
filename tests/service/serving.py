"""Real servers on loopback, and what tests send to them."""

import io
import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn
from PIL import Image

from wold_index.service import create_app
from wold_index.service.server import BoundedHead

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ODD_IDS = [
    "a/b#c?d=e&f %41+g",
    "../../up",
    "<img src=x onerror=alert(1)>",
    "石畳 é 🧱",
    "two\nlines",
    "007",
    "true",
    "[1]",
]


@contextmanager
def running(app, headers=None):
    """A client of `app`, which is served by a thread."""
    config = uvicorn.Config(app, http=BoundedHead, ws="none", log_config=None, lifespan="off")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with client_of(address, headers) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def client_of(address, headers=None):
    return httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False)


def serving(index, **options):
    return running(create_app(index, **options), BEARER if "token" in options else None)


def encoded(pixels, kind="PNG", **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, **options)
    return content.getvalue()


def picture_in(response):
    assert response.status_code == 200, response.text
    return Image.open(io.BytesIO(response.content))


def answer(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response):
    """The status and cause of a failure, which must be JSON that explains it."""
    failure = response.json()
    assert failure.keys() == {"error", "detail"} and len(failure["detail"]) > 10
    return response.status_code, failure["error"]
