import asyncio
import contextlib
import json
import re
import subprocess
import sys

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from remit.gateway.listing import tool_name

ERAS = pytest.mark.parametrize("mode", ["legacy", "auto"])


@contextlib.asynccontextmanager
async def sdk_client(world, mode, agent="support"):
    headers = {"Authorization": f"Bearer {world.token(agent)}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(f"{world.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@ERAS
def test_the_sdk_client_works_in_a_real_gitea_and_closing_waits_for_a_person(unstarted, gitea, mode):
    repo = gitea.create_repo()
    gitea.api.post(f"/repos/{repo}/issues", json={"title": "The printer is on fire"}).raise_for_status()
    issue = f"/repos/{repo}/issues/{{number}}"
    actions = {
        "get_issue": {"path": issue, "select": '{"title": body.title, "state": body.state}'},
        "comment": {"method": "POST", "path": f"{issue}/comments", "params": {"body": {"type": "string"}}},
        "close_issue": {"method": "PATCH", "path": issue, "body": '{"state": "closed"}'},
    }
    unstarted.write(
        {
            "plugins/forge.yaml": {"auth": {"type": "header", "value": "token {token}"}, "actions": actions},
            "systems/forge.yaml": {"plugin": "forge", "url": f"{gitea.url}/api/v1"},
            "agents/dev.yaml": {"instructions": "Triage issues.", "allow": ["forge.*"], "ask": ["forge.close_issue"]},
        }
    )
    unstarted.cli("secret", "set", "forge", "token", stdin=f"{gitea.token}\n", check=0)
    world = unstarted.start()

    async def work():
        async with sdk_client(world, mode, "dev") as client:

            async def state():
                return json.loads((await client.call_tool("forge__get_issue", {"number": 1})).content[0].text)

            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            assert client.instructions.startswith("Triage issues.")
            assert {"forge__comment", "remit__report"} < {tool.name for tool in (await client.list_tools()).tools}
            assert await state() == {"title": "The printer is on fire", "state": "open"}
            assert not (await client.call_tool("forge__comment", {"number": 1, "body": "On it."})).is_error
            parked = await client.call_tool("forge__close_issue", {"number": 1})
            assert (parked.is_error, parked.structured_content["status"]) == (False, "parked")
            assert (await state())["state"] == "open"
            world.cli("approve", parked.structured_content["approval"], "--yes", check=0)
            assert not (await client.call_tool("forge__close_issue", {"number": 1})).is_error
            assert (await state())["state"] == "closed"

    asyncio.run(work())
    assert [comment["body"] for comment in gitea.api.get(f"/repos/{repo}/issues/1/comments").json()] == ["On it."]


@ERAS
def test_the_stdio_bridge_serves_the_same_tools_and_a_revoked_one_is_denied(world, mode):
    login = {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("support")}

    async def work():
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-m", "remit", "mcp"], env=login), mode=mode
        ) as client:
            assert "helpdesk__reply" in [tool.name for tool in (await client.list_tools()).tools]
            assert "/api/tickets/3" in (await client.call_tool("helpdesk__get_ticket", {"id": 3})).content[0].text
            assert "it is required" in (await client.call_tool("helpdesk__reply", {"id": 3})).content[0].text
            world.apply({"agents/support.yaml": ""})
            denied = await client.call_tool("helpdesk__get_ticket", {"id": 3})
            assert (denied.is_error, denied.structured_content["status"]) == (True, "denied")

    asyncio.run(work())


def test_malformed_messages_get_protocol_errors_and_send_nothing(world):
    def post(body, **headers):
        response = world.api("POST", "/mcp", who="support", content=body, headers=headers)
        return response.status_code, response.content and response.json()

    for body in (
        "",
        "{",
        "[]",
        '{"id": 1}',
        '{"jsonrpc": "2.0", "id": {}, "method": "ping"}',
        '{"jsonrpc": "2.0", "id": 1, "method": 1}',
    ):
        assert post(body)[1]["error"]["code"] in (-32700, -32600)
    call = (
        '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "helpdesk__refund", "arguments": %s}}'
    )
    for arguments in ('{"id": 1, "amount": 99, "amount": 1}', '{"id": 99999999999999999999, "amount": 1}', "[]"):
        assert post(call % arguments)[1]["result"]["structuredContent"]["status"] == "invalid"
    assert post(call % "{}", Origin="https://evil.example")[0] == 403
    assert post(call % "{}", **{"MCP-Protocol-Version": "1999-01-01"})[1]["error"]["code"] == -32022
    assert post('{"jsonrpc": "2.0", "method": "notifications/initialized"}') == (202, b"")
    assert world.api("GET", "/mcp", who="support").status_code == 405
    assert world.target.requests == []
    bridged = subprocess.run(
        [sys.executable, "-m", "remit", "mcp"],
        input=call % "{}",
        capture_output=True,
        text=True,
        check=True,
        env={"REMIT_URL": world.url, "REMIT_TOKEN": "revoked"},
    )
    assert "unknown or revoked" in json.loads(bridged.stdout)["error"]["message"]


@given(st.sets(st.from_regex(r"[ab][ab-]{0,2}\.[ab_][ab_.]{0,3}(x{70})?[ab]?", fullmatch=True), max_size=30))
def test_tool_names_are_short_plain_and_distinct(actions):
    names = {tool_name(action) for action in actions}
    assert len(names) == len(actions)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,48}", name) for name in names)
