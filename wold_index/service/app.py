"""Put the service together."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from wold_index.errors import WoldIndexError
from wold_index.index.facade import Index
from wold_index.service.access import Access
from wold_index.service.failures import answer_failure
from wold_index.service.guard import Guard
from wold_index.service.limits import Limits
from wold_index.service.routes import ROUTES
from wold_index.service.state import Service
from wold_index.service.warming import warm

_STATIC = Path(__file__).with_name("static")
# Not the system's table of types, which on Windows may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    index: Index | str | os.PathLike[str],
    *,
    token: str | None = None,
    writable: bool = False,
    allow_hosts: Iterable[str] = (),
    limits: Limits | None = None,
) -> FastAPI:
    """An ASGI application that serves `index`. It returns once the kernels are warm.

    With a `token`, every request for data must bear it. `writable` needs one, and so does any name
    in `allow_hosts`, which are those besides loopback's that a request's Host header may hold.
    """
    access = Access(token, writable, allow_hosts)
    own = Index.open(index.path if isinstance(index, Index) else index)
    service = Service(own, access, limits or Limits())
    warm(own, writable=writable)
    app = FastAPI(
        title="wold_index",
        version=version("wold-index"),
        docs_url=None,  # FastAPI's own pages load their scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(
            (WoldIndexError, HTTPException, Exception), answer_failure
        ),
    )
    app.add_middleware(Guard, access=access, metrics=service.metrics)
    for route in ROUTES:
        route.add_to(app, service)
    _add_page(app)
    bearer = {"type": "http", "scheme": "bearer"}
    app.openapi()["components"]["securitySchemes"] = {"token": bearer}
    return app


def _add_page(app: FastAPI) -> None:
    """The page's files are read once, so that no request names a file."""
    contents = {
        f.name: (f.read_bytes(), _TYPES[f.suffix]) for f in _STATIC.iterdir() if f.suffix in _TYPES
    }

    async def page_file(request: Request) -> Response:
        if (found := contents.get(request.path_params.get("name", "index.html"))) is None:
            raise HTTPException(404)
        return Response(found[0], media_type=found[1])

    for path in ("/", "/static/{name}"):
        app.add_api_route(path, page_file, methods=["GET", "HEAD"], include_in_schema=False)
