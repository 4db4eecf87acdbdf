"""The MCP project's own conformance suite, on every scenario that applies to a server of tools."""

import contextlib
import http.client
import json
import re
import subprocess

import pytest

from tests.support.programs import require
from tests.support.target import Target
from tests.support.world import World

TEXT = {"type": "text", "text": "This is a simple text response for testing."}
IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
RESOURCE = {"type": "resource", "resource": {"uri": "test://embedded", "mimeType": "text/plain", "text": "Inside."}}
RESULTS = {
    "test_simple_text": {"content": [TEXT]},
    "test_image_content": {"content": [IMAGE]},
    "test_audio_content": {"content": [{"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}]},
    "test_embedded_resource": {"content": [RESOURCE]},
    "test_multiple_content_types": {"content": [TEXT, IMAGE, RESOURCE]},
    "test_error_handling": {"content": [TEXT], "isError": True},
}
RICH_SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {}, "email": {}, "contactMethod": {}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
SCHEMAS = {name: {"type": "object"} for name in RESULTS} | {"json_schema_2020_12_tool": RICH_SCHEMA}

BOTH = ["tools-list", "json-schema-2020-12", "dns-rebinding-protection", "server-sse-multiple-streams"]
BOTH += [
    f"tools-call-{kind}" for kind in ("simple-text", "image", "audio", "embedded-resource", "mixed-content", "error")
]
SCENARIOS = [("2025-11-25", name) for name in [*BOTH, "server-initialize", "server-session-lifecycle", "ping"]]
SCENARIOS += [("2026-07-28", name) for name in [*BOTH, "server-stateless", "caching", "http-header-validation"]]
# These checks need prompts, resources, or a tool that demands something of the client.
NOT_FOR_TOOLS_ONLY = re.compile(
    r"missing-capability|undeclared-capability|(prompts|resources)(-templates)?-list-caching"
)


def upstream(request):
    """The MCP server behind Remit, with the tools that the suite expects."""
    if request.method != "POST":
        return 405, b""
    message = request.json
    if "id" not in message:
        return 202, b""
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "t", "version": "1"},
        },
        "tools/list": {
            "tools": [{"name": name, "description": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]
        },
        "tools/call": RESULTS.get(message.get("params", {}).get("name")),
    }
    result = results.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    """Remit's /mcp behind a relay, since the suite sends no token and knows tools without their system's prefix."""
    require("conformance")
    world, relay = World(tmp_path_factory.mktemp("conformance")), Target()
    world.target.respond = upstream
    actions = {name: {"description": name, "input_schema": schema} for name, schema in SCHEMAS.items()}
    world.write({"plugins/t.yaml": {"protocol": "mcp", "actions": actions}, "agents/suite.yaml": "allow: [t.*]"})
    world.write({"systems/t.yaml": {"plugin": "t", "url": world.target.url}})

    def prefixed(text):
        for name in RESULTS:
            text = text.replace(name, f"t__{name}")
        return text

    def forward(request):
        headers = {name: prefixed(value) for name, value in request.headers.items() if name != "content-length"}
        headers["authorization"] = f"Bearer {token}"
        # Unlike httpx, this client passes on odd headers as they are.
        with contextlib.closing(http.client.HTTPConnection(world.url.removeprefix("http://"))) as connection:
            connection.request(request.method, "/mcp", prefixed(request.body.decode()).encode(), headers)
            response = connection.getresponse()
            return response.status, response.read().replace(b'"t__', b'"')

    try:
        token, relay.respond = world.start().token("suite"), forward
        yield f"{relay.url}/mcp"
    finally:
        relay.close()
        world.close()


@pytest.mark.parametrize(("revision", "scenario"), SCENARIOS)
def test_conformance(endpoint, tmp_path, revision, scenario):
    command = ["conformance", "server", "--url", endpoint, "--scenario", scenario, "--spec-version", revision]
    done = subprocess.run([*command, "--output-dir", tmp_path], capture_output=True, text=True, check=False)
    checks = [check for file in tmp_path.rglob("checks.json") for check in json.loads(file.read_text())]
    assert checks, done.stdout + done.stderr
    failed = {check["id"]: check.get("errorMessage") for check in checks if check["status"] == "FAILURE"}
    assert {name: why for name, why in failed.items() if not NOT_FOR_TOOLS_ONLY.search(name)} == {}
