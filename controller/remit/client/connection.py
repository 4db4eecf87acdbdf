"""A connection to a controller, as the CLI, the worker and the demo use it."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import orjson

from remit.errors import Invalid, RemitError, Unauthenticated, Unavailable

DEFAULT_URL = "http://127.0.0.1:8700"


class Refused(RemitError):
    """The controller said no. `more` is its whole answer."""

    def __init__(self, http_status: int, answer: dict[str, Any]) -> None:
        super().__init__(str(answer["message"]))
        self.http_status = http_status
        self.more = answer


def login_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "remit" / "login.json"


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise Invalid(f"{url!r} is not a controller's URL; write it like {DEFAULT_URL}")
        self.token = _checked(token)
        secure = self.url.startswith("https://")
        # Without TLS a proxy could read the token, and loading certificates would be time lost.
        self.http = httpx.Client(
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=httpx.Timeout(None, connect=10),
            verify=secure,
            trust_env=secure,
        )

    @classmethod
    def from_environment(cls) -> Self:
        """From REMIT_URL and REMIT_TOKEN or REMIT_TOKEN_FILE, or else what `remit login` saved."""
        url, token = os.environ.get("REMIT_URL", "").rstrip("/"), os.environ.get("REMIT_TOKEN", "")
        file = None if token else os.environ.get("REMIT_TOKEN_FILE")
        if not (url and (token or file)):
            with contextlib.suppress(OSError, ValueError, KeyError):
                saved = json.loads(login_file().read_bytes())
                if url in ("", saved["url"]):  # A saved token goes only to the controller that it is for.
                    url, token = saved["url"], token or saved["token"]
        if file:
            return cls._following(url or DEFAULT_URL, Path(file))
        if not token:
            raise Unauthenticated("there is no token; set REMIT_TOKEN (and REMIT_URL), or run `remit login`")
        return cls(url or DEFAULT_URL, token)

    @classmethod
    def _following(cls, url: str, file: Path) -> Self:
        """The file is read for each request, since Kubernetes replaces a pod's JWT while the pod runs."""

        def read() -> str:
            return _checked(file.read_text(encoding="utf-8-sig", errors="replace"))

        def renew(request: httpx.Request) -> None:
            request.headers["Authorization"] = f"Bearer {read()}"

        connection = cls(url, read())
        connection.http.event_hooks["request"].append(renew)
        return connection

    def get(self, path: str, **query: Any) -> Any:
        wanted = {name: value for name, value in query.items() if value is not None}
        return _value(self.send("GET", path, params=wanted))

    def post(self, path: str, **fields: Any) -> Any:
        given = {name: value for name, value in fields.items() if value is not None}
        return _value(self.send("POST", path, content=json.dumps(given)))

    def call(self, action: str, params: dict[str, Any] | bytes, idempotency_key: str | None = None) -> dict[str, Any]:
        """An agent's call. The answer has a `status`, whatever that is."""
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        body = params if isinstance(params, bytes) else orjson.dumps(params)
        response = self.send("POST", f"/v1/actions/{segment(action)}", content=body, headers=headers)
        try:
            answer: dict[str, Any] = _value(response)
        except Refused as refusal:
            if refusal.http_status in (401, 404):
                raise
            return refusal.more
        return answer

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._reaching():
            return self.http.request(method, self.url + path, **options)

    @contextlib.contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        with self._reaching(), self.http.stream(method, self.url + path, **options) as response:
            if response.is_error:
                response.read()
                _value(response)
            yield response

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise Unavailable(f"cannot reach {self.url} ({error}); start `remit serve`, or set REMIT_URL") from None
        except UnicodeEncodeError:
            raise Invalid("an argument is not UTF-8 text; type it again") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"the connection to {self.url} broke ({error}); check whether it took effect") from None


def _checked(text: str) -> str:
    token = text.strip()
    if not (token.isascii() and token.isprintable() and token):
        raise Invalid("the token holds characters that no token has; copy it again")
    return token


def segment(text: str) -> str:
    """Text as one segment of a path."""
    return quote(os.fsencode(text), safe="").replace(".", "%2E" if text in (".", "..") else ".")


def _value(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    try:
        # The standard library keeps a target's very large integers exact.
        value = json.loads(response.content)
        if not response.is_success:
            raise Refused(response.status_code, value)
    except (ValueError, KeyError, TypeError):
        raise Unavailable(
            f"{response.url} answered {response.status_code}, not as Remit does; check REMIT_URL"
        ) from None
    return value
