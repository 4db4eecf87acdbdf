"""The two faces by which agents call actions: REST and MCP. They only translate."""

from typing import Any

from aiohttp import web

from remit.errors import RemitError
from remit.jsontext import read_exact
from remit.server.controller import Controller
from remit.server.mcp import McpFace
from remit.server.routing import bearer_token, error_response, json_response, read_body
from remit.targets.target import HTTP_STATUS


class CallFaces:
    def __init__(self, controller: Controller) -> None:
        self._identities = controller.identities
        self._gateway = controller.gateway
        self._mcp = McpFace(controller)

    def add_to(self, app: web.Application) -> None:
        app.router.add_post("/mcp", self._mcp.handle)
        app.router.add_post("/v1/actions/{action}", self._rest)

    async def _rest(self, request: web.Request) -> web.Response:
        try:
            token = bearer_token(request)
            caller = self._identities.known_agent(token) or await self._identities.agent(token)
            params: Any
            try:
                data = await read_body(request)
                params = read_exact(data) if data else {}
            except RemitError as error:
                params = error
            key = request.headers.get("Idempotency-Key", "")
            answer = await self._gateway.call(caller, request.match_info["action"], params, key)
        except RemitError as error:
            return error_response(error)
        response = json_response(answer.to_json(), HTTP_STATUS[answer.status])
        if answer.status == "limited" and answer.more:
            response.headers["Retry-After"] = str(answer.more["retry_after"])
        return response
