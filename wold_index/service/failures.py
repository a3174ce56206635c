"""Every failure as JSON that names its cause, and none of the server's paths."""

import logging
import os
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from wold_index import errors

_log = logging.getLogger("wold_index")

# The client's mistakes, narrowest first. Their messages speak only of what the client sent.
_MISTAKES = {
    errors.LimitError: (413, "limit"),
    errors.NotAnImageError: (415, "not_an_image"),
    errors.ImageError: (400, "bad_image"),
    errors.MissingFeatureError: (400, "missing_feature"),
    errors.InvalidInputError: (400, "invalid_input"),
    errors.UnknownIdError: (404, "unknown_id"),
    errors.SourceNotFoundError: (404, "no_pixels"),
}
_TROUBLES = {
    errors.IndexNotFoundError: "the index is no longer where it was",
    errors.DamagedIndexError: "a file of the index is missing or damaged",
    errors.FormatVersionError: "the index was rewritten by a newer release",
    errors.MissingExtraError: "an optional dependency is not installed on the server",
    errors.WoldIndexError: "the index cannot be read or written",
}
_HTTP_CAUSES = {404: "no_route", 405: "wrong_method"}


class Refusal(errors.WoldIndexError):
    """A request that may not be made."""

    def __init__(self, status: int, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.cause = status, cause


def failure(
    status: int, cause: str, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    detail = detail[:1000].encode(errors="backslashreplace").decode()
    return JSONResponse(
        {"error": cause, "detail": detail}, status, {**(headers or {}), **challenge}
    )


def trouble_of(error: Exception) -> str:
    """What is wrong with the index, in words that a client may see."""
    trouble = next(text for kind, text in _TROUBLES.items() if isinstance(error, kind))
    number = getattr(error, "errno", None)
    return trouble if number is None else f"{trouble}: {os.strerror(number)}"


async def answer_failure(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Refusal):
        return failure(error.status, error.cause, str(error))
    if isinstance(error, HTTPException):
        cause = _HTTP_CAUSES.get(error.status_code, "invalid_input")
        detail = f"{request.method} {request.scope['path']}: {error.detail}"
        return failure(error.status_code, cause, detail, error.headers)
    for kind, (status, cause) in _MISTAKES.items():
        if isinstance(error, kind):
            return failure(status, cause, str(error))
    if isinstance(error, errors.WoldIndexError):
        _log.error("%s", error)
        return failure(503, "index_unavailable", trouble_of(error))
    return failure(500, "internal", f"an unexpected {type(error).__name__}: see the server's log")
