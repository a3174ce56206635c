"""What the server says about itself."""

from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import Response

from wold_index.index.listing import builtin_columns
from wold_index.service import requests, responses
from wold_index.service.endpoint import Call, Route
from wold_index.service.failures import Refusal
from wold_index.storage.kinds import kind_of_type


def health(call: Call, given: requests.Arguments) -> Any:
    """Ready, with warm kernels, unless the index's latest commit cannot be opened."""
    if (trouble := call.service.trouble) is not None:
        raise Refusal(503, "index_unavailable", trouble)
    return {"status": "ready"}


def info(call: Call, given: requests.Arguments) -> Any:
    """The index's size, settings and columns, and this server's limits."""
    snapshot = call.index.snapshot
    settings = snapshot.settings
    built_in = {name: kind_of_type(type_) for name, type_ in builtin_columns(snapshot).items()}
    return {
        "items": len(snapshot),
        "generation": snapshot.manifest.generation,
        "preset": settings.recipe.preset,
        **{name: getattr(settings, name) for name in ("backend", "tile", "stride", "vectors_only")},
        "columns": snapshot.manifest.columns | built_in,
        "writable": call.service.access.writable,
        "limits": vars(call.limits),
    }


def metrics(call: Call, given: requests.Arguments) -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(call.service.metrics.text(call.index.snapshot), media_type=CONTENT_TYPE_LATEST)


ROUTES = [
    Route("GET", "/health", health, responses.Health, "quick", public=True),
    Route("GET", "/info", info, responses.Info, "quick"),
    Route("GET", "/metrics", metrics, "text/plain", "quick"),
]
