"""`remit mcp`: the controller's MCP endpoint over stdio."""

import base64
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click

from remit.cli.common import connect
from remit.client.connection import Connection
from remit.errors import RemitError

_CALLS_AT_ONCE = 32


@click.command()
def mcp() -> None:
    """Serve the tools of the agent whose token is in REMIT_TOKEN, for a client that starts its servers itself."""
    connection, printing = connect(), threading.Lock()

    def relay(line: bytes) -> None:
        if reply := _exchange(connection, line):
            with printing:
                sys.stdout.buffer.write(reply + b"\n")
                sys.stdout.buffer.flush()

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        for line in sys.stdin.buffer:
            if line.strip():
                pool.submit(relay, line)


def _exchange(connection: Connection, line: bytes) -> bytes:
    try:
        message = dict(json.loads(line))
    except (ValueError, TypeError, RecursionError):
        message = {"id": None}
    try:
        # The bytes go on as they came, so that the controller judges exactly what the client wrote.
        response = connection.send("POST", "/mcp", content=line, headers=_headers(message))
        if response.status_code == 202 or response.content.startswith(b'{"jsonrpc"'):
            return response.content.replace(b"\n", b"").replace(b"\r", b"")
        fault = response.json()["message"]
    except RemitError as error:
        fault = str(error)
    except (ValueError, KeyError, TypeError):
        fault = f"{connection.url} does not answer as Remit does; check REMIT_URL"
    reply = {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": -32603, "message": fault}}
    return json.dumps(reply).encode() if "id" in message else b""


def _headers(message: dict[str, Any]) -> dict[str, str]:
    """Revision 2026-07-28 wants parts of the message repeated in headers when it travels over HTTP."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    try:
        version = message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"]
    except (KeyError, TypeError):
        return headers
    name = base64.b64encode(str(message["params"].get("name", "")).encode(errors="replace")).decode()
    repeated = {"MCP-Protocol-Version": version, "Mcp-Method": message.get("method"), "Mcp-Name": f"=?base64?{name}?="}
    return headers | {header: ascii(str(value))[1:-1] for header, value in repeated.items()}
