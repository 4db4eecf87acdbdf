"""The sample helpdesk behind the demo: the API that the example's plugin describes, on loopback."""

import json
import re
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

_TICKETS = [
    ("Charged twice for order 8812", "My card shows two charges of 80.00. Please return one."),
    ("Mug arrived broken", "The handle was off when I opened the box. It cost 14.50."),
    ("Where is my invoice?", "I need the invoice for March for my accounts."),
]


class Helpdesk(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.token = secrets.token_hex(16)
        self.tickets: dict[int, dict[str, Any]] = {
            number: {"id": number, "title": title, "status": "open", "messages": [text], "refunded": 0}
            for number, (title, text) in enumerate(_TICKETS, 1)
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, method: str, target: str, body: dict[str, Any]) -> tuple[int, Any]:
        url = urlsplit(target)
        if url.path == "/me":
            return 200, {"name": "remit"}
        if url.path == "/tickets":
            wanted = parse_qs(url.query).get("status", ["open"])
            return 200, [ticket for ticket in reversed(self.tickets.values()) if ticket["status"] in wanted]
        found = re.fullmatch(r"/tickets/(\d+)(?:/(replies|refund|close))?", url.path)
        if not found or (ticket := self.tickets.get(int(found[1]))) is None:
            return 404, {"error": "no such ticket"}
        if method == "DELETE":
            del self.tickets[ticket["id"]]
        elif found[2] == "replies":
            ticket["messages"].append(body["text"])
        elif found[2] == "refund":
            ticket["refunded"] += body["amount"]
            return 200, {"ticket": ticket["id"], "refunded": ticket["refunded"]}
        elif found[2] == "close":
            ticket["status"] = "closed"
        return 200, ticket


class _Handler(BaseHTTPRequestHandler):
    server: Helpdesk

    def _serve(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        known = self.headers.get("Authorization") == f"Bearer {self.server.token}"
        status, value = self.server.answer(self.command, self.path, body) if known else (401, {"error": "wrong token"})
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = _serve

    def log_message(self, format: str, *arguments: Any) -> None:
        """The narration says what happens."""
