"""FastMCP, made from an OpenAPI description, stateless and answering JSON."""

import os

import httpx2
from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

OPERATION = {
    "operationId": "get_ticket",
    "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
    "responses": {"200": {"description": "The ticket."}},
}

app = FastMCP.from_openapi(
    {"openapi": "3.0.3", "info": {"title": "peer", "version": "1"}, "paths": {"/tickets/{id}": {"get": OPERATION}}},
    client=httpx2.AsyncClient(
        base_url=os.environ["TARGET"],
        headers={"Authorization": f"Bearer {os.environ['CREDENTIAL']}"},
        limits=httpx2.Limits(max_keepalive_connections=100),
        trust_env=False,
    ),
    auth=StaticTokenVerifier({os.environ["TOKEN"]: {"client_id": "agent", "scopes": []}}),
).http_app(json_response=True, stateless_http=True)
