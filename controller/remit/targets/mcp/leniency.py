"""Between the wire and the SDK's checks, which refuse a whole answer for one odd part of it."""

from typing import Any

from mcp.client import MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from remit.targets.mcp.attempts import Trouble

WHOLE = "structuredContent"
"""Where a tool's result passes the SDK unread."""


class Leniency:
    """The middleware of one connection."""

    def __init__(self) -> None:
        self.unfit: dict[str, str] = {}
        """The tools that were taken out of listings, and why."""

    async def __call__(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        result = await call_next(message)
        if message.method == "tools/call":
            return {"resultType": "complete", "content": [], WHOLE: _tool_result(result)}
        if message.method == "tools/list" and isinstance(result.get("tools"), list):
            named = [tool for tool in result["tools"] if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
            version = message.context.protocol_version
            return result | {"tools": [tool for tool in map(_typed, named) if self._fits(tool, version)]}
        return result

    def _fits(self, tool: dict[str, Any], version: str) -> bool:
        alone = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", "tools": [tool]}
        try:
            validate_server_result("tools/list", version, alone)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][2:]))
            self.unfit[tool["name"]] = f"its `{place}` is not as MCP requires"
            return False
        return True


def _typed(tool: dict[str, Any]) -> dict[str, Any]:
    """Servers often leave the type or the whole schema out for a tool that takes nothing."""
    schema = tool.get("inputSchema") or {}
    return tool | {"inputSchema": {"type": "object"} | schema} if isinstance(schema, dict) else tool


def _tool_result(result: dict[str, Any]) -> dict[str, Any]:
    content, meta = result.get("content") or [], result.get("_meta") or {}
    if not (isinstance(content, list) and all(isinstance(each, dict) for each in [*content, meta])):
        raise Trouble("its answer is not a tool's result")
    return result | {"content": content}
