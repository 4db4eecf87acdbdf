"""The official SDK's low-level server, stateless and answering JSON, with aiohttp as its client."""

import functools
import os

import aiohttp
from mcp import types
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.lowlevel import Server

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


@functools.cache
def session():
    return aiohttp.ClientSession(os.environ["TARGET"], headers={"Authorization": f"Bearer {os.environ['CREDENTIAL']}"})


async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name="get_ticket", input_schema=SCHEMA)])


async def call_tool(context, params):
    async with session().get(f"/tickets/{int(params.arguments['id'])}", raise_for_status=True) as response:
        return types.CallToolResult(content=[types.TextContent(type="text", text=await response.text())])


class OneToken:
    async def verify_token(self, token):
        return AccessToken(token=token, client_id="agent", scopes=[]) if token == os.environ["TOKEN"] else None


app = Server("peer", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app(
    json_response=True,
    stateless_http=True,
    token_verifier=OneToken(),
    auth=AuthSettings(issuer_url=os.environ["TARGET"], resource_server_url=None),
)
