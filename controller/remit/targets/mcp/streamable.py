"""The HTTP client under the SDK's streamable transport: it adds the credential, and notes what left and came back."""

import os
import socket
import ssl
from collections.abc import AsyncIterator
from typing import Any

import httpx2
import orjson

from remit import __version__
from remit.config.fields import origin_of
from remit.config.snapshot import System
from remit.jsontext import without_half_characters
from remit.limits import LIMITS
from remit.targets.credentials import Credentials, Unusable, trusting
from remit.targets.http import IDLE
from remit.targets.mcp.attempts import ATTEMPT, Attempt


class WatchedClient(httpx2.AsyncClient):
    def __init__(self, system: System, credentials: Credentials) -> None:
        self._origin = origin_of(system.destination)
        self._credentials = credentials
        self._constant_headers = system.plugin.headers
        secure = self._origin.startswith("https://")
        super().__init__(
            headers={"User-Agent": f"remit/{__version__}"},
            verify=trusting(system.ca) if secure else False,
            trust_env=secure,  # A proxy could read the credential. Over TLS it only tunnels.
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=IDLE.total_seconds()),
            max_redirects=LIMITS.redirects,
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        message = orjson.loads(await request.aread()) if request.method == "POST" else {}
        lasting = request.method == "GET" or message.get("method") == "subscriptions/listen"
        asks = "id" in message and "method" in message and not lasting
        attempt = (asks and ATTEMPT.get()) or Attempt(LIMITS.connect_seconds)
        timeout = httpx2.Timeout(None if lasting else attempt.seconds + 1, connect=LIMITS.connect_seconds)

        async def trace(event: str, info: dict[str, Any]) -> None:
            if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
                if attempt.given_up:
                    raise httpx2.ConnectError("its caller gave up")
                attempt.sent = True

        request.extensions = {**request.extensions, "trace": trace, "timeout": timeout.as_dict()}
        try:
            response = await self._with_credential(request, options, asks)
        except httpx2.RequestError as error:
            attempt.trouble = _innermost(error)
            raise
        attempt.http_status, attempt.had_session = response.status_code, "mcp-session-id" in request.headers
        endless = lasting and response.headers.get("content-type", "").startswith("text/event-stream")
        return response if endless else _limited(response, attempt)

    async def _with_credential(self, request: httpx2.Request, options: dict[str, Any], asks: bool) -> httpx2.Response:
        if origin_of(str(request.url)) != origin_of(str(httpx2.URL(self._origin))):
            raise httpx2.ConnectError("it redirects to another origin; put that address in the system's `url`")
        try:
            credential = await self._credentials.current()
        except Unusable as error:
            raise httpx2.ConnectError(str(error)) from None
        request.headers.update(self._constant_headers | credential.headers)
        request.url = httpx2.URL(credential.added_to(str(request.url)))
        response = await super().send(request, **options)
        if asks and response.status_code == 401:
            self._credentials.refused(credential)
        return response


def _innermost(error: BaseException) -> str:
    if isinstance(error, httpx2.LocalProtocolError):
        return "the request cannot be expressed in HTTP"  # Its text would quote a header.
    said = str(error).rstrip(".") or type(error).__name__
    while cause := error.__cause__ or error.__context__:
        error = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause
        if isinstance(error, ssl.SSLError | socket.gaierror) and not isinstance(error, ssl.SSLWantReadError):
            return str(error)
        if isinstance(error, ConnectionError) and error.errno:
            return os.strerror(error.errno)
    return said


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, attempt: Attempt) -> None:
        self._response, self._attempt = response, attempt

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in self._response.aiter_bytes():
            self._attempt.received_bytes += len(chunk)
            if self._attempt.received_bytes > LIMITS.response_bytes:
                self._attempt.too_large = True
                raise httpx2.ReadError("the response is too large")
            end = max(map(chunk.rfind, b'"\r\n')) + 1  # No escape goes on past one of these.
            if end:
                yield without_half_characters(bytes(held) + chunk[:end])
                held.clear()
            held += chunk[end:]
        yield bytes(held)

    async def aclose(self) -> None:
        await self._response.aclose()


def _limited(response: httpx2.Response, attempt: Attempt) -> httpx2.Response:
    """The same response, decompressed, and broken off at the limit."""
    headers = [pair for pair in response.headers.raw if pair[0].lower() not in (b"content-encoding", b"content-length")]
    body = _Limited(response, attempt)
    limited = httpx2.Response(response.status_code, headers=headers, stream=body, request=response.request)
    limited.next_request = response.next_request
    return limited
