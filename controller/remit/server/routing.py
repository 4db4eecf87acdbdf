"""Declaring routes. A route is a function whose typed parameters come from the path, the query and a JSON body."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import orjson
from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from remit.errors import Invalid, RemitError, TooLarge, Unauthenticated
from remit.jsontext import read_exact
from remit.limits import LIMITS
from remit.server.controller import Controller

Who = Literal["agent", "operator", "holder", "anyone"]
"""A holder has a valid token of either kind."""
F = TypeVar("F", bound=Callable[..., Awaitable[Any]])
_GIVEN = ("controller", "operator", "caller", "request", "connected")
_STATUS_WORDS = {
    401: "unauthenticated",
    403: "denied",
    404: "not_found",
    413: "too_large",
    422: "invalid",
    503: "unavailable",
}


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    who: Who
    function: Callable[..., Awaitable[Any]]

    @functools.cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @property
    def reads_its_body(self) -> bool:
        return "request" in self._parameters

    @functools.cached_property
    def inputs(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in self._parameters.items()
            if name not in _GIVEN
        }
        return create_model(
            self.function.__name__, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields
        )

    async def handle(self, controller: Controller, request: web.Request) -> web.StreamResponse:
        try:
            given: dict[str, Any] = {"controller": controller, "request": request}
            given["connected"] = lambda: request.transport is not None and not request.transport.is_closing()
            if self.who == "operator":
                given["operator"] = await controller.identities.operator(bearer_token(request))
            elif self.who == "agent":
                given["caller"] = await controller.identities.agent(bearer_token(request))
            elif self.who == "holder":
                given["caller"] = await controller.identities.caller(bearer_token(request))
            arguments = {name: value for name, value in given.items() if name in self._parameters}
            if self.inputs.model_fields:
                arguments |= vars(await self._read_inputs(request))
            result = await self.function(**arguments)
        except RemitError as error:
            return error_response(error)
        if isinstance(result, web.StreamResponse):
            return result
        return web.Response(status=204) if result is None else json_response(orjson.dumps(result))

    async def _read_inputs(self, request: web.Request) -> BaseModel:
        data = b"" if self.reads_its_body else await read_body(request)
        body = read_exact(data) if data.strip() else {}
        if not isinstance(body, dict):
            raise Invalid("the body must be a JSON object")
        values = body | dict(request.query) | request.match_info
        if any(isinstance(value, str) and "\0" in value for value in values.values()):
            raise Invalid("a value holds a NUL character; remove it")
        try:
            return self.inputs.model_validate(values)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg']}" for fault in error.errors()[:20])
            raise Invalid("; ".join(faults)) from None


ROUTES: list[Route] = []


def route(method: str, path: str, who: Who) -> Callable[[F], F]:
    """Serve the function. It may also ask for `controller`, `request`, and the `operator` or the agent as `caller`.

    A long poll may ask for `connected`, which says whether the client is still there.

    It returns a JSON value, None for 204, or a response. A `RemitError` becomes its status and message.
    """

    def register(function: F) -> F:
        ROUTES.append(Route(method, path, who, function))
        return function

    return register


def bearer_token(request: web.BaseRequest) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def read_body(request: web.BaseRequest) -> bytes:
    try:
        if (request.content_length or 0) <= LIMITS.request_bytes:
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        pass
    except web.RequestPayloadError:
        # Or aiohttp would read on after the answer, and log the same error with a traceback.
        request.content.feed_eof()
        request.protocol.close()
        raise Invalid("the request's body cannot be decoded; check its Content-Encoding") from None
    raise TooLarge(f"the request has too many bytes; {LIMITS.describe('request_bytes')}")


def json_response(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")


def error_response(error: RemitError) -> web.Response:
    body = {"status": _STATUS_WORDS.get(error.http_status, "refused"), "message": str(error), **error.more}
    response = json_response(orjson.dumps(body, default=str), error.http_status)
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = 'Bearer realm="remit"'
    return response
