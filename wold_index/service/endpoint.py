"""A route is a plain function of a call and its arguments. This joins it to FastAPI."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.datastructures import Headers, UploadFile
from starlette.requests import Request
from starlette.responses import Response

from wold_index.index.facade import Index
from wold_index.service.limits import Limits
from wold_index.service.parsing import Sent, parse, receive
from wold_index.service.requests import Arguments
from wold_index.service.responses import Failure
from wold_index.service.state import Lane, Service


@dataclass(frozen=True)
class Call:
    """`index` is the latest commit, and stays that one while the call reads."""

    service: Service
    index: Index
    files: list[UploadFile]
    headers: Headers

    @property
    def limits(self) -> Limits:
        return self.service.limits


@dataclass(frozen=True)
class Route:
    """`answer` is the model of a JSON answer, or the media type of another.

    A route takes `images` in its body, or else JSON. A `public` one needs no token.
    """

    method: Literal["GET", "POST", "PATCH", "DELETE"]
    path: str
    work: Callable[[Call, Any], Any]
    answer: type[BaseModel] | str
    lane: Lane
    images: bool = False
    public: bool = False

    def add_to(self, app: FastAPI, service: Service) -> None:
        model = inspect.get_annotations(self.work)["given"]

        def answer(sent: Sent, headers: Headers) -> Response:
            given = parse(model, sent)
            found = self.work(Call(service, service.latest(), sent.files, headers), given)
            if isinstance(found, Response):
                return found
            return Response(to_json(found), media_type="application/json")

        async def endpoint(request: Request) -> Response:
            if not self.public:
                authorization = request.headers.get("authorization", "")
                service.access.check_token(authorization, writes=self.lane == "write")
            async with receive(request, service.limits, images=self.images) as sent:
                lane, loop = service.lanes[self.lane], asyncio.get_running_loop()
                return await loop.run_in_executor(lane, answer, sent, request.headers)

        success: dict[str, Any] = {"model": self.answer}
        if isinstance(self.answer, str):
            success = {"content": {self.answer: {}}}
        app.add_api_route(
            self.path,
            endpoint,
            methods=[self.method],
            name=self.work.__name__,
            description=self.work.__doc__,
            response_class=Response,
            responses={200: success, "4XX": {"model": Failure}, 503: {"model": Failure}},
            openapi_extra=self._arguments(model) | {"security": [{"token": []}, {}]},
        )

    def _arguments(self, model: type[Arguments]) -> dict[str, Any]:
        """The schema's entry for the arguments, which `parse` reads in place of FastAPI."""
        schema = model.model_json_schema()
        if self.method in ("GET", "DELETE"):
            required = schema.get("required", ())
            members = schema["properties"].items()
            return {"parameters": [_parameter(n, kind, n in required) for n, kind in members]}
        if not self.images:
            body = {"application/json": {"schema": schema}}
            return {"requestBody": {"required": True, "content": body}}
        file = {"type": "string", "format": "binary"}
        form = schema | {
            "properties": {"image": {"type": "array", "items": file}, **schema["properties"]}
        }
        body = {"multipart/form-data": {"schema": form}, "application/octet-stream": {}}
        return {"requestBody": {"content": body}}


def _parameter(name: str, schema: dict[str, Any], required: bool) -> dict[str, Any]:
    written = {"schema": schema}
    if name == "where":
        written = {"content": {"application/json": written}}
    return {"name": name, "in": "query", "required": required, **written}
