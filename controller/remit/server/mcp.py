"""A stateless MCP server for protocol 2026-07-28 and the handshake revisions.

It answers the few methods itself, because the SDK's server alone costs more than a whole call through Remit.
"""

import base64
import binascii
import re
from typing import Any

import orjson
from aiohttp import web

from remit import __version__
from remit.config.fields import origin_of
from remit.errors import Forbidden, Invalid, RemitError
from remit.gateway.listing import prompt_for
from remit.jsontext import read_exact
from remit.server.controller import Controller
from remit.server.mcp_tools import action_named, tool_result, tools_of
from remit.server.routing import bearer_token, error_response, json_response, read_body
from remit.store.tokens import Caller

CURRENT = "2026-07-28"
HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_SUPPORTED = [CURRENT, *HANDSHAKE]
_META = "io.modelcontextprotocol/"
_VERSION, _CAPABILITIES = f"{_META}protocolVersion", f"{_META}clientCapabilities"
_SERVER = {"name": "remit", "version": __version__}
_UNCACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", "_meta": {f"{_META}serverInfo": _SERVER}}
_LOOPBACK_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


class ProtocolError(Exception):
    def __init__(self, http_status: int, code: int, message: str, data: object = None) -> None:
        self.http_status = http_status
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


class McpFace:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._identities = controller.identities

    async def handle(self, request: web.Request) -> web.Response:
        request_id = None
        try:
            if (origin := request.headers.get("Origin")) is not None:
                self._check_origin(origin)
            token = bearer_token(request)
            caller = self._identities.known_agent(token) or await self._identities.agent(token)
            message, inexact = _parse(await read_body(request))
            request_id, method, params = message.get("id"), message.get("method"), message.get("params") or {}
            if request_id is None or method is None:
                return web.Response(status=202)
            current = _is_current(request, method, params)
            if method == "tools/call":
                result = await self._call(request, caller, params, inexact, current)
            else:
                result = self._describe((await self._identities.agent(token)).name, method, params, current)
            return json_response(orjson.dumps({"jsonrpc": "2.0", "id": request_id, "result": result}))
        except ProtocolError as fault:
            return json_response(
                orjson.dumps({"jsonrpc": "2.0", "id": request_id, "error": fault.error}), fault.http_status
            )
        except RemitError as error:
            return error_response(error)

    def _check_origin(self, origin: str) -> None:
        if not _LOOPBACK_ORIGIN.fullmatch(origin) and origin != origin_of(self._controller.public_url):
            raise Forbidden("pages from this origin may not call Remit; see `public_url` in remit.yaml")

    async def _call(
        self, request: web.Request, caller: Caller, params: dict[str, Any], inexact: Invalid | None, current: bool
    ) -> dict[str, Any]:
        name, arguments = params.get("name"), params.get("arguments")
        if type(name) is not str:
            raise ProtocolError(400 if current else 200, -32602, "params.name must be the tool's name")
        if current and request.headers.get("Mcp-Name") != name and _decoded(request.headers.get("Mcp-Name")) != name:
            raise ProtocolError(400, -32020, "the header Mcp-Name must equal params.name")
        action = action_named(self._controller.reconciler.deployment.config, name)
        key = request.headers.get("Idempotency-Key", "")
        answer = await self._controller.gateway.call(
            caller, action, inexact or ({} if arguments is None else arguments), key
        )
        result = tool_result(answer)
        if current:
            result["resultType"] = "complete"
        return result

    def _describe(self, agent: str, method: str, params: dict[str, Any], current: bool) -> dict[str, Any]:
        deployment = self._controller.reconciler.deployment
        if method == "tools/list":
            if params.get("cursor") is not None:
                raise ProtocolError(400 if current else 200, -32602, "the list has one page; send no cursor")
            return {"tools": tools_of(deployment, agent)} | (_UNCACHED if current else {})
        if method == "ping" and not current:
            return {}
        introduction = {
            "capabilities": {"tools": {}},
            "serverInfo": _SERVER,
            "instructions": prompt_for(deployment, agent),
        }
        if method == "server/discover" and current:
            return {"supportedVersions": _SUPPORTED} | introduction | _UNCACHED
        if method == "initialize" and not current:
            wanted = params.get("protocolVersion")
            return {"protocolVersion": wanted if wanted in HANDSHAKE else HANDSHAKE[0]} | introduction
        raise ProtocolError(
            404 if current else 200, -32601, f"Remit serves tools only, and has no method {method[:100]!r}"
        )


def _parse(data: bytes) -> tuple[dict[str, Any], Invalid | None]:
    """The message, and what makes its values inexact if it is JSON all the same."""
    inexact = None
    try:
        message = read_exact(data)
    except Invalid as error:
        try:
            message, inexact = orjson.loads(data), error
        except orjson.JSONDecodeError:
            raise ProtocolError(400, -32700, str(error)) from None
    if (
        type(message) is not dict
        or message.get("jsonrpc") != "2.0"
        or type(message.get("id", 0)) not in (int, str)
        or type(message.get("method", "" if "result" in message or "error" in message else None)) is not str
        or type(message.get("params") or {}) is not dict
    ):
        raise ProtocolError(400, -32600, "send one JSON-RPC 2.0 message, with an object as its params")
    return message, inexact


def _is_current(request: web.Request, method: str, params: dict[str, Any]) -> bool:
    """Whether the request is of the revision without a handshake. If so, its headers must match its body."""
    header, meta = request.headers.get("MCP-Protocol-Version"), params.get("_meta")
    declared = meta.get(_VERSION) if type(meta) is dict else None
    if declared is None and (header is None or header in HANDSHAKE) and method != "server/discover":
        return False
    if declared is None and header not in (None, *_SUPPORTED):
        raise _unsupported(header)
    if type(meta) is not dict or declared is None or type(meta.get(_CAPABILITIES)) is not dict:
        raise ProtocolError(400, -32602, f"params._meta needs {_VERSION} and {_CAPABILITIES}")
    if header != declared or request.headers.get("Mcp-Method") != method:
        raise ProtocolError(400, -32020, "the headers MCP-Protocol-Version and Mcp-Method must equal the body's values")
    if declared != CURRENT:
        raise _unsupported(declared)
    return True


def _unsupported(version: object) -> ProtocolError:
    requested = str(version).encode(errors="replace").decode()
    return ProtocolError(400, -32022, "unsupported protocol version", {"supported": _SUPPORTED, "requested": requested})


def _decoded(header: str | None) -> str | None:
    wrapped = re.fullmatch(r"=\?base64\?(.*)\?=", header or "")
    try:
        return base64.b64decode(wrapped[1], validate=True).decode() if wrapped else None
    except (binascii.Error, ValueError):
        return None
