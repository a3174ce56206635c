"""Serve an index over HTTP."""

import os
from pathlib import Path
from typing import Any

from click import IntRange, command, option

from wold_index.cli import options as shared
from wold_index.cli.common import announce
from wold_index.errors import InvalidInputError


@command(context_settings={"show_default": True})
@shared.index
@option("--port", type=IntRange(0, 65535), default=8000, help="0 picks a free one.")
@option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@option("--workers", type=IntRange(1, 256), default=1, help="Processes, sharing one index.")
@option("--writable", is_flag=True, help="Accept additions and deletions. It needs a token.")
@option("--token-file", type=Path, help="A file that holds the token. [default: $WOLD_INDEX_TOKEN]")
@option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this name. Repeatable.")
@option("--limit", multiple=True, metavar="NAME=N", help="Change a limit, as k=5000. Repeatable.")
@option("--access-log", is_flag=True, help="Print every request.")
def serve(
    path: Path,
    token_file: Path | None,
    allow_host: tuple[str, ...],
    limit: tuple[str, ...],
    **options: Any,
) -> None:
    """Serve a web page and an HTTP API: read-only, and to this machine alone, unless told."""
    announce()
    from wold_index.service import Limits, server
    from wold_index.service.access import TOKEN_VARIABLE

    token = os.environ.get(TOKEN_VARIABLE) or None
    if token_file is not None:
        token = token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
    limits = Limits.with_changes(dict(map(_limit, limit)))
    server.serve(path, token=token, allow_hosts=list(allow_host), limits=limits, **options)


def _limit(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    try:
        return name, int(number)
    except ValueError:
        raise InvalidInputError(f"--limit must be NAME=N, such as k=5000, not {text!r}") from None
