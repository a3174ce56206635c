"""Read a request: its arguments from the query string and a JSON body or form, and its images."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from wold_index.errors import InvalidInputError
from wold_index.service.limits import Limits
from wold_index.service.requests import TEXT_FIELDS, Arguments

Given = TypeVar("Given", bound=Arguments)


@dataclass
class Sent:
    """What arrived. Large files wait on disk until a thread is free to read them."""

    fields: list[tuple[str, str]]
    json: bytes = b""
    files: list[UploadFile] = field(default_factory=list)


@asynccontextmanager
async def receive(request: Request, limits: Limits, *, images: bool) -> AsyncIterator[Sent]:
    sent = Sent(request.query_params.multi_items() if request.scope["query_string"] else [])
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if not images or kind == "application/json":
            sent.json = b"".join([chunk async for chunk in _body(request, limits, "json_bytes")])
        elif kind == "multipart/form-data":
            await _read_form(request, limits, sent)
        else:
            await _read_file(request, limits, sent)
        yield sent
    finally:
        for upload in sent.files:
            upload.file.close()


def parse(model: type[Given], sent: Sent) -> Given:
    texts: dict[str, list[Any]] = {}
    for name, text in sent.fields:
        texts.setdefault(name, []).append(text if name in TEXT_FIELDS else _value_of(name, text))
    values = {name: given if len(given) > 1 else given[0] for name, given in texts.items()}
    if sent.json:
        body = _json_of("the body", sent.json)
        if not isinstance(body, dict):
            raise InvalidInputError("the body must be a JSON object")
        if twice := values.keys() & body.keys():
            raise InvalidInputError(f"{min(twice)} is in both the query string and the body")
        values |= body
    if unknown := values.keys() - model.model_fields.keys():
        known = ", ".join(model.model_fields) or "none"
        advice = " (an image is sent as a file, or as the whole body)" * ("image" in unknown)
        raise InvalidInputError(
            f"{min(unknown)!r:.60} is not an argument here{advice}; the arguments are: {known}"
        )
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = error.errors(include_input=False, include_url=False, include_context=False)
        first = problems[0]["loc"][0]
        reasons = dict.fromkeys(p["msg"] for p in problems if p["loc"][0] == first)
        raise InvalidInputError(f"{first}: {'; or '.join(reasons)}") from None


async def _body(request: Request, limits: Limits, limit: str) -> AsyncIterator[bytes]:
    """The body is counted as it comes, since a chunked one does not say how long it is."""
    stated, size = request.headers.get("content-length", ""), 0
    if stated.isdecimal():
        limits.check(limit, int(stated.lstrip("0")[:20] or 0), "the size of the body")
    try:
        async for chunk in request.stream():
            if (size := size + len(chunk)) > getattr(limits, limit):
                raise limits.passed(limit, "the size of the body")
            yield chunk
    except ClientDisconnect:
        raise InvalidInputError("the connection closed before the body's end") from None


async def _read_form(request: Request, limits: Limits, sent: Sent) -> None:
    most = max(limits.batch, limits.examples)
    body: Any = _body(request, limits, "upload_bytes")
    parser = MultiPartParser(
        request.headers, body, max_files=most, max_fields=most + 64, max_part_size=limits.json_bytes
    )
    try:
        parts = (await parser.parse()).multi_items()
    except MultiPartException as error:
        if error.message.startswith("Too many"):
            raise limits.passed("batch", "the number of parts in the form") from None
        if error.message.startswith("Part exceeded"):
            raise limits.passed("json_bytes", "the size of a field") from None
        raise InvalidInputError(f"the form cannot be read: {error.message}") from None
    sent.files += [part for _, part in parts if not isinstance(part, str)]
    fields = [(name, part) for name, part in parts if isinstance(part, str)]
    limits.check("json_bytes", sum(len(text) for _, text in fields), "the size of the fields")
    sent.fields += fields


async def _read_file(request: Request, limits: Limits, sent: Sent) -> None:
    spool: Any = SpooledTemporaryFile(MultiPartParser.spool_max_size)  # noqa: SIM115
    sent.files.append(upload := UploadFile(spool, size=0))
    async for chunk in _body(request, limits, "upload_bytes"):
        await upload.write(chunk)
    await upload.seek(0)
    if not upload.size:
        sent.files.pop().file.close()


def _value_of(name: str, text: str) -> Any:
    """JSON, or numbers with commas between them, or else the text itself."""
    if text.startswith(("{", "[")):
        return _json_of(name, text)
    with suppress(ValueError):
        values = from_json(f"[{text.lower()}]", allow_inf_nan=False)  # Python writes True
        return values[0] if len(values) == 1 else values
    return text


def _json_of(what: str, content: str | bytes) -> Any:
    try:
        return from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInputError(f"{what} is not valid JSON: {error}") from None
