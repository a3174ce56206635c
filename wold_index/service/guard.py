"""What happens round every request: its origin is checked, and its answer protected and counted."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wold_index.service.access import Access
from wold_index.service.failures import Refusal, failure
from wold_index.service.metrics import Metrics

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


class Guard:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, answered = time.perf_counter(), False

        def count(status: int) -> None:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.count(scope["method"], route, status, time.perf_counter() - start)

        async def protected(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                message["headers"], answered = [*message["headers"], *_HEADERS], True
                count(message["status"])
            await send(message)

        app = self._app
        try:
            self._access.check_origin(scope)
        except Refusal as refusal:
            app = failure(refusal.status, refusal.cause, str(refusal))
        try:
            await app(scope, receive, protected)
        finally:
            if not answered:
                count(500)
