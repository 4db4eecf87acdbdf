"""The terminal's side of single sign-on. The browser comes back to a port on this machine, and to no other."""

import hmac
import queue
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from remit.client.connection import Connection
from remit.config.identity import is_protected
from remit.errors import Invalid, Unavailable
from remit.limits import LIMITS


def sign_in(url: str, port: int, show: Callable[[str], None]) -> dict[str, Any]:
    """The operator's `token` and when it `expires`. `show` gets the address to open in a browser."""
    connection = Connection(url, "none")  # These routes read no token.
    answers: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()

    class Return(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            ours = hmac.compare_digest(answer.get("state", "").encode(), begun["state"].encode())
            self.send_response(200 if ours else 404)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"Close this tab, and return to the terminal.\n" if ours else b"Not this sign-in.\n")
            if ours:
                answers.put(answer)

        def log_message(self, format: str, *args: Any) -> None:
            """The request's line holds the code, so it is not printed."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Return)
    except OSError as error:
        raise Invalid(f"cannot listen on 127.0.0.1:{port} ({error.strerror}); choose another --port") from None
    with server:
        begun = connection.post("/v1/sso/begin", port=server.server_port)
        if not is_protected(begun["url"]):
            raise Invalid(f"{url} did not give an https:// address to sign in at; check the controller's URL")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            show(begun["url"])
            answer = answers.get(timeout=LIMITS.sign_in_seconds)
        except queue.Empty:
            raise Unavailable(f"nobody signed in; {LIMITS.describe('sign_in_seconds')}") from None
        finally:
            server.shutdown()
    signed_in: dict[str, Any] = connection.post("/v1/sso/finish", ticket=begun["ticket"], answer=answer)
    return signed_in
