"""The OpenAPI description, made from the same declarations that serve the routes."""

import inspect
import re
from collections.abc import Iterable
from typing import Any, get_args, get_origin

from remit import __version__
from remit.server.routing import Route, Who
from remit.targets.target import HTTP_STATUS

Json = dict[str, Any]
_SCHEMES: dict[Who, list[str]] = {
    "agent": ["agent"],
    "operator": ["operator"],
    "holder": ["agent", "operator"],
    "anyone": [],
}
_TEXT = {"type": "string"}
_OBJECT = {"type": "object"}
_REFERENCES = "#/components/schemas/"
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the recorded answer.",
    "schema": _TEXT,
}
_SCHEMAS = {
    "Error": _OBJECT | {"required": ["status", "message"], "properties": {"status": _TEXT, "message": _TEXT}},
    "Answer": _OBJECT
    | {
        "required": ["status", "message"],
        "properties": {
            "status": {"enum": [*HTTP_STATUS]},
            "message": _TEXT,
            "result": {"description": "What the target answered."},
            "approval": _TEXT,
            "target_status": {"type": "integer"},
            "parameters": {"type": "array", "items": _TEXT},
            "retry_after": {"type": "integer"},
        },
    },
    "McpMessage": _OBJECT
    | {
        "required": ["jsonrpc"],
        "properties": {
            "jsonrpc": {"const": "2.0"},
            "id": {"type": ["string", "integer"]},
            "method": _TEXT | {"examples": ["tools/list", "tools/call", "initialize"]},
            "params": _OBJECT,
        },
    },
}


def describe(routes: Iterable[Route]) -> Json:
    schemas, paths = dict(_SCHEMAS), _call_paths()
    for route in routes:
        inputs = route.inputs.model_json_schema(ref_template=_REFERENCES + "{model}")
        schemas |= inputs.pop("$defs", {})
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, inputs)
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Remit", "version": __version__},
        "paths": dict(sorted(paths.items())),
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "agent": bearer | {"description": "An agent's token, or a workload's JWT."},
                "operator": bearer | {"description": "An operator's token."},
            },
        },
    }


def _operation(route: Route, inputs: Json) -> Json:
    fields, required = dict(inputs["properties"]), inputs.get("required", [])
    parameters = [_in_path(name, fields.pop(name, _TEXT)) for name in re.findall(r"\{(\w+)\}", route.path)]
    group = route.function.__module__.rpartition(".")[2]
    operation = {
        "operationId": f"{group}_{route.function.__name__}",
        "tags": [group],
        "description": inspect.getdoc(route.function) or "",
        "security": _security(route.who),
        "parameters": parameters,
        "responses": _successes(route) | {"default": _json("A refusal.", _named("Error"))},
    }
    if route.method == "GET" or route.reads_its_body:
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in fields.items()
        ]
        if route.method != "GET":
            operation["requestBody"] = {"content": {"*/*": {}}}
    elif fields:
        needed = [name for name in required if name in fields]
        body = _OBJECT | {"properties": fields, "required": needed, "additionalProperties": False}
        operation["requestBody"] = _json("The inputs.", body) | {"required": bool(needed)}
    return operation


def _successes(route: Route) -> Json:
    returned = inspect.signature(route.function).return_annotation
    responses: Json = {}
    for kind in get_args(returned) if type(None) in get_args(returned) else [returned]:
        if kind in (None, type(None)):
            responses["204"] = {"description": "Nothing."}
        elif shape := {dict: "object", list: "array"}.get(get_origin(kind)):
            responses["200"] = _json("Done.", {"type": shape})
        else:
            responses["200"] = {"description": "As the description says.", "content": {"*/*": {}}}
    return responses


def _call_paths() -> Json:
    answers = {
        str(code): _json(", ".join(word for word in HTTP_STATUS if HTTP_STATUS[word] == code), _named("Answer"))
        for code in HTTP_STATUS.values()
    }
    shared = {"tags": ["calls"], "security": _security("agent")}
    rest = {
        "operationId": "calls_call",
        "description": "Perform `system.action`. GET /v1/actions gives the schema of each action's parameters.",
        "parameters": [_in_path("action", _TEXT), _IDEMPOTENCY_KEY],
        "requestBody": _json("The action's parameters.", _OBJECT),
        "responses": answers | {"default": _json("A refusal.", _named("Error"))},
    }
    mcp = {
        "operationId": "calls_mcp",
        "description": "The same actions as MCP tools, over stateless streamable HTTP.",
        "parameters": [_IDEMPOTENCY_KEY],
        "requestBody": _json("One JSON-RPC message.", _named("McpMessage")) | {"required": True},
        "responses": {
            "200": _json("The JSON-RPC response.", _OBJECT),
            "202": {"description": "The message needs no response."},
            "default": _json("A JSON-RPC error, or a refusal of the token.", _OBJECT),
        },
    }
    return {"/v1/actions/{action}": {"post": shared | rest}, "/mcp": {"post": shared | mcp}}


def _security(who: Who) -> list[Json]:
    return [{scheme: []} for scheme in _SCHEMES[who]]


def _in_path(name: str, schema: Json) -> Json:
    return {"name": name, "in": "path", "required": True, "schema": schema}


def _named(schema: str) -> Json:
    return {"$ref": _REFERENCES + schema}


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
