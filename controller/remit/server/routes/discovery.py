"""An MCP server's tools."""

from typing import Any

from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route


@route("POST", "/v1/systems/{system}/discover", "operator")
async def discover(controller: Controller, operator: Operator, system: str) -> dict[str, Any]:
    """Ask an MCP server for its tools now. What is new or changed also becomes a proposal."""
    return await controller.discovery.tools_of(operator, system)
