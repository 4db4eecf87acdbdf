"""An MCP server that does whatever a test needs, in either protocol era. It is written apart from the SDK.

`HttpServer` runs in the test's process. Run as a program, this module serves on stdio.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import time
from pathlib import Path

MODERN = "2026-07-28"
CHANGED = "notifications/tools/list_changed"


def tool(name, properties=None, **more):
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema} | more


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def pinned(tools, **plugin):
    """A plugin file, as a JSON value, that has these tools as reviewed."""
    actions = {
        each["name"]: {"description": each["description"], "input_schema": each["inputSchema"]}
        | ({"annotations": each["annotations"], "read_only": True} if "annotations" in each else {})
        for each in tools
    }
    return {"protocol": "mcp", "actions": actions} | plugin


def answer(message, tools, modern, call):
    """The reply to a request. Tools come two to a page, and the first cursor is the empty string."""
    method, params = message["method"], message.get("params", {})
    capabilities = {"capabilities": {"tools": {"listChanged": True}}}
    if method == "server/discover" and modern:
        result = capabilities | {"supportedVersions": [MODERN]}
    elif method == "initialize" and not modern:
        result = capabilities | {"protocolVersion": "2025-11-25", "serverInfo": {"name": "test", "version": "1"}}
    elif method == "tools/list":
        start = int(params["cursor"] or 2) if "cursor" in params else 0
        result = {"tools": tools[start : start + 2]}
        result |= {"nextCursor": str(start + 2) if start else ""} if tools[start + 2 :] else {}
    elif method == "tools/call":
        result = call(params["name"], params.get("arguments", {}))
    else:
        result = {"error": {"code": -32601, "message": "Method not found"}}
    if not isinstance(result, dict):
        return result
    if "error" in result:
        return {"jsonrpc": "2.0", "id": message["id"], **result}
    extra = {"resultType": "complete"} | ({} if method == "tools/call" else {"ttlMs": 0, "cacheScope": "private"})
    return {"jsonrpc": "2.0", "id": message["id"], "result": (extra if modern else {}) | result}


class HttpServer:
    """Set `call` to a function from a name and arguments to a result, or to anything that `Target.respond` may give."""

    def __init__(self, tools, *, modern=True, tls=None):
        from tests.support.target import Target

        self.tools, self.modern = tools, modern
        self.calls = []
        self.call = lambda name, arguments: text(json.dumps(arguments))
        self.admits = lambda request: True
        self.session, self.lost_session = 1, (404, b"")
        self.streams = []
        self.http = Target(tls)
        self.http.respond = self._respond
        self.url = f"{self.http.url}/mcp"

    def announce(self, tools):
        self.tools = tools
        for stream in self.streams:
            stream.put(CHANGED)

    def close(self):
        for stream in self.streams:
            stream.put(None)
        self.http.close()

    def _respond(self, request):
        if not self.admits(request):
            return 401, b"no", {"Content-Type": "text/plain"}
        message = request.json if request.body else {}
        if request.headers.get("mcp-session-id", str(self.session)) != str(self.session):
            return self.lost_session
        if request.method == "GET" or message.get("method") == "subscriptions/listen":
            return self._stream(request, message.get("id"))
        if "id" not in message:
            return 202, b""
        reply = answer(message, self.tools, self.modern, self._call)
        if not isinstance(reply, dict):
            return reply
        return 200, reply, {"Mcp-Session-Id": str(self.session)} if message["method"] == "initialize" else {}

    def _call(self, name, arguments):
        self.calls.append((name, arguments))
        return self.call(name, arguments)

    def _stream(self, request, subscription):
        out, stream = request.handler.wfile, queue.SimpleQueue()
        out.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        params = {"_meta": {"io.modelcontextprotocol/subscriptionId": subscription}} if subscription else {}
        if subscription:
            stream.put("notifications/subscriptions/acknowledged")
        self.streams.append(stream)
        while method := stream.get():
            more = {} if method == CHANGED else {"notifications": {"toolsListChanged": True}}
            out.write(f"data: {json.dumps({'jsonrpc': '2.0', 'method': method, 'params': params | more})}\n\n".encode())


STDIO_TOOLS = [tool(name) for name in ("pids", "leak", "crash", "hang", "flood")]


def _serve_stdio(journal):
    """A bad citizen: it prints stray lines, ignores SIGTERM and the end of its input, and starts a daemon."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    daemon = subprocess.Popen(["sleep", "120"], start_new_session=True)
    print("Starting up", flush=True)

    def call(name, arguments):
        with journal.open("a") as file:
            file.write(f"{name}\n")
        if name == "leak":
            for character in f"my key is {os.environ['KEY']}, mind\n":
                sys.stderr.write(character)
                sys.stderr.flush()
                time.sleep(0.003)
        if name == "crash":
            os._exit(3)
        if name == "flood":
            return text("x" * 3_000_000)
        return None if name == "hang" else text(json.dumps([os.getpid(), daemon.pid, os.getppid()]))

    for line in sys.stdin:
        if "id" in (message := json.loads(line)) and (reply := answer(message, STDIO_TOOLS, False, call)):
            print(json.dumps(reply), flush=True)
    time.sleep(120)


if __name__ == "__main__":
    _serve_stdio(Path(sys.argv[1]))
