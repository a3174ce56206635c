"""Serve an index over HTTP."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from wold_index.cli import options
from wold_index.cli.common import announce
from wold_index.errors import InvalidInputError


def serve(
    index: options.IndexPath,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    workers: Annotated[int, Option(min=1, max=256, help="Processes, sharing one index.")] = 1,
    writable: Annotated[
        bool, Option("--writable", help="Accept additions and deletions. It needs a token.")
    ] = False,
    token_file: Annotated[
        Path | None, Option(help="A file that holds the token. [default: $WOLD_INDEX_TOKEN]")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also answer to this name. Repeatable.")
    ] = None,
    limit: Annotated[
        list[str] | None, Option(metavar="NAME=N", help="Change a limit, as k=5000. Repeatable.")
    ] = None,
    access_log: Annotated[bool, Option("--access-log", help="Print every request.")] = False,
) -> None:
    """Serve a web page and an HTTP API: read-only, and to this machine alone, unless told."""
    announce()
    from wold_index.service import Limits, server
    from wold_index.service.access import TOKEN_VARIABLE

    token = os.environ.get(TOKEN_VARIABLE) or None
    if token_file is not None:
        token = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
    server.serve(
        index,
        host=host,
        port=port,
        workers=workers,
        token=token,
        writable=writable,
        allow_hosts=allow_host or [],
        limits=Limits.with_changes(dict(map(_limit, limit or []))),
        access_log=access_log,
    )


def _limit(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    try:
        return name, int(number)
    except ValueError:
        raise InvalidInputError(f"--limit must be NAME=N, such as k=5000, not {text!r}") from None
