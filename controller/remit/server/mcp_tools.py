"""Actions as MCP tools, and answers as their results."""

from typing import Any
from weakref import WeakKeyDictionary

import orjson

from remit.config.snapshot import Action, Config
from remit.gateway.listing import tool_name
from remit.reconciler.deployment import Deployment
from remit.targets.target import Answer

_action_names: WeakKeyDictionary[Config, dict[str, str]] = WeakKeyDictionary()
_tools: WeakKeyDictionary[Action, orjson.Fragment] = WeakKeyDictionary()


def action_named(config: Config, tool: str) -> str:
    names = _action_names.get(config)
    if names is None:
        names = _action_names[config] = {tool_name(name): name for name in config.actions}
    return names.get(tool) or tool.replace("__", ".", 1)


def tools_of(deployment: Deployment, agent: str) -> list[orjson.Fragment]:
    return [_tools.get(action) or _tool(action) for action in deployment.offered_to(agent)]


def _tool(action: Action) -> orjson.Fragment:
    # No outputSchema: a client would hold a parked call's result to it.
    spec = action.operation.spec
    tool = {
        "name": tool_name(action.name),
        "description": spec.description or spec.title or action.name,
        "inputSchema": {"type": "object"} | _without_header_marks(action.operation.input_schema),
        "annotations": spec.annotations | {"readOnlyHint": action.read_only},
    }
    _tools[action] = orjson.Fragment(orjson.dumps(tool | {"title": spec.title} if spec.title else tool))
    return _tools[action]


def _without_header_marks(schema: Any) -> Any:
    """`x-mcp-header` would oblige clients to repeat an argument in a header."""
    if isinstance(schema, dict):
        return {key: _without_header_marks(value) for key, value in schema.items() if key != "x-mcp-header"}
    return [_without_header_marks(item) for item in schema] if isinstance(schema, list) else schema


def tool_result(answer: Answer) -> dict[str, Any]:
    result = answer.result
    if result is not None and answer.is_tool_result:
        whole: dict[str, Any] = orjson.loads(result)
        return whole
    if result is not None and answer.status == "ok":
        content = [{"type": "text", "text": orjson.Fragment(result) if result.startswith(b'"') else result.decode()}]
        if answer.more or result == b"null":
            content.append({"type": "text", "text": Answer("ok", answer.message, more=answer.more).to_json().decode()})
        return {"content": content, "isError": False}
    whole_answer = answer.to_json()
    return {
        "content": [{"type": "text", "text": whole_answer.decode()}],
        "structuredContent": orjson.Fragment(whole_answer),
        "isError": answer.status != "parked",
    }
