"""Run the service on uvicorn, in this process or in several."""

import gc
import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wold_index.index.facade import Index
from wold_index.service.access import Access
from wold_index.service.app import create_app
from wold_index.service.failures import failure
from wold_index.service.limits import Limits
from wold_index.service.metrics import FOLDER_VARIABLE

MAX_HEAD_BYTES = 65_535  # the longest URL that httptools parses
_SETTINGS_VARIABLE = "WOLD_INDEX_WORKER_SETTINGS"
# uvicorn replaces a worker that is silent for this long. One that is compiling may be slow.
_SILENT_SECONDS = 60
_COLLECT_AFTER_OBJECTS = 700  # Python's own default


def serve(
    path: Path,
    *,
    host: str,
    port: int,
    workers: int,
    token: str | None,
    writable: bool,
    allow_hosts: Sequence[str],
    limits: Limits,
    access_log: bool,
) -> None:
    """Serve until interrupted. Mistakes in the arguments are raised before any worker starts."""
    hosts = [host, *allow_hosts]
    Access(token, writable, hosts)
    settings = {"token": token, "writable": writable, "allow_hosts": hosts}
    with Index.open(path) as index:
        os.environ[_SETTINGS_VARIABLE] = json.dumps([str(index.path), settings, vars(limits)])
    with ExitStack() as stack:
        if workers > 1:
            folder = tempfile.TemporaryDirectory(prefix="wold-index-", ignore_cleanup_errors=True)
            os.environ[FOLDER_VARIABLE] = stack.enter_context(folder)
        uvicorn.run(
            f"{__name__}:{worker_app.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http=BoundedHead,
            ws="none",
            access_log=access_log,
            proxy_headers=False,
            server_header=False,
            timeout_worker_healthcheck=_SILENT_SECONDS,
        )


def worker_app() -> FastAPI:
    """Workers are fresh processes, so they learn their settings from the environment."""
    path, settings, limits = json.loads(os.environ[_SETTINGS_VARIABLE])
    app = create_app(path, limits=Limits(**limits), **settings)
    # The command line collects garbage rarely, but here a cycle may hold an upload's pixels. What
    # start-up made is set aside, so that a full collection does not stall the searches.
    gc.collect()
    gc.freeze()
    gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    return app


class BoundedHead(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would gather headers without end."""

    _head_bytes: int | None = 0  # None while a body is read

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is None:
            return super().data_received(data)
        if (room := MAX_HEAD_BYTES - self._head_bytes) < 0:
            return None  # refused already; closing now could lose the answer
        self._head_bytes += len(data)
        super().data_received(data[:room])
        if len(data) <= room or self.transport.is_closing():
            return None
        if self._head_bytes is None or self._head_bytes <= MAX_HEAD_BYTES:
            return self.data_received(data[room:])
        self._refuse()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def _refuse(self) -> None:
        detail = f"the URL and headers are past the limit of {MAX_HEAD_BYTES:,} bytes"
        answer = failure(431, "limit", detail, {"connection": "close"})
        lines = [b"HTTP/1.1 431 Request Header Fields Too Large"]
        lines += [b": ".join(header) for header in answer.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", bytes(answer.body)]))
        self.loop.call_later(1, self.transport.close)
