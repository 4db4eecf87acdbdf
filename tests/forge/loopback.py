"""A small HTTP server on loopback whose answers come from a function."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

HANG_UP = (0, None)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: dict | None


@contextmanager
def serving(answer):
    """Yields the address. `answer(request)` gives a status, JSON or bytes, and optionally headers."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            path, _, query = self.path.partition("?")
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, path, dict(parse_qsl(query)), self.headers, json.loads(sent or "null"))
            status, body, *headers = answer(request)
            if (status, body) == HANG_UP:
                return
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in dict(*headers, **{"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
