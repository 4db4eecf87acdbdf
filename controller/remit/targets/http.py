"""Sending an action to an HTTP API."""

import functools
from datetime import timedelta
from typing import Any
from urllib.parse import urljoin

from pyreqwest import exceptions
from pyreqwest.client import Client, ClientBuilder

from remit import __version__
from remit.config.fields import origin_of
from remit.config.snapshot import Action, System
from remit.limits import LIMITS
from remit.secrets.redaction import Redactor
from remit.targets.credentials import BAD_CA, Credential, Unusable
from remit.targets.requests import Request
from remit.targets.results import as_json, shape, too_large
from remit.targets.target import Answer, Target, cut_off, not_reached

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_PASSED_HEADERS = frozenset(
    {"link", "location", "retry-after", "content-range"}
    | {"x-total-count", "x-total", "x-total-pages", "x-page", "x-per-page", "x-next-page", "x-prev-page"}
    | {"x-next-cursor", "x-has-more", "x-hasmore"}
)
_UNREADABLE = "[left out: it is not ASCII]"
_CHUNK_BYTES = 2**20
# Under the five seconds after which many servers drop an idle connection. A write on a dropped one is `unknown`.
IDLE = timedelta(seconds=4)


def new_client(url: str, ca: bytes) -> Client:
    builder = ClientBuilder().follow_redirects(False).referer(False).user_agent(f"remit/{__version__}")
    builder = builder.connect_timeout(timedelta(seconds=LIMITS.connect_seconds)).pool_idle_timeout(IDLE)
    if url.startswith("http://"):
        builder = builder.no_proxy()  # A proxy could read the credential. Over TLS it only tunnels.
    try:
        return (builder.add_root_certificate_pem(ca) if ca else builder).build()
    except ValueError:
        raise Unusable(BAD_CA) from None


@functools.cache
def _timeout(seconds: float) -> timedelta:
    return timedelta(seconds=seconds)


class HttpTarget(Target):
    def __init__(self, system: System, credential: Credential, redactor: Redactor) -> None:
        assert system.spec.url
        self._base = system.spec.url.rstrip("/")
        self._credential = credential
        self._redactor = redactor.with_values(credential.derived)
        self._client = new_client(self._base, system.ca)

    async def send(self, action: Action, params: dict[str, Any], prepared: Request) -> Answer:
        return await self.exchange(action, params, prepared, self._credential, self._redactor)

    async def exchange(
        self, action: Action, params: dict[str, Any], request: Request, credential: Credential, redactor: Redactor
    ) -> Answer:
        method, url, body = action.operation.method, self._base + request.path, request.body
        headers = request.headers | credential.headers if request.headers else credential.headers
        hops = 0
        try:
            while True:
                outgoing = self._client.request(method, credential.added_to(url)).headers(headers)
                outgoing = outgoing.timeout(_timeout(action.operation.spec.timeout))
                async with (outgoing if body is None else outgoing.body_bytes(body)).build_streamed() as response:
                    if response.status not in _REDIRECTS or not (onward := self._onward(action, response, url, hops)):
                        return _answer(action, params, response, await read_body(response), redactor)
                url, hops = onward, hops + 1
        except exceptions.PyreqwestError as error:
            cause = redactor.scrub_text(describe(error))
            if never_sent(error) and not hops:
                return not_reached(f"{action.system.name} was not reached: {cause}.")
            if isinstance(error, TimeoutError):
                return cut_off(action, f"no complete answer came within {action.operation.spec.timeout:g} s")
            return cut_off(action, f"the answer broke off ({cause})")

    async def test_connection(self) -> Answer:
        return await self.knock(self._credential, self._redactor)

    async def knock(self, credential: Credential, redactor: Redactor) -> Answer:
        """Ask for the system's own URL. Many APIs have nothing there, so a 404 shows as much as a 200."""
        request = self._client.get(credential.added_to(self._base)).headers(credential.headers)
        try:
            async with request.timeout(_timeout(LIMITS.connect_seconds)).build_streamed() as response:
                status = response.status
        except exceptions.PyreqwestError as error:
            return not_reached(f"{self._base} was not reached: {redactor.scrub_text(describe(error))}.")
        if status in (401, 403, 407) or status >= 500:
            return Answer("failed", f"{self._base} answered {status}.", more={"target_status": status})
        return Answer("ok", f"{self._base} answered {status}. Only a `probe` in the plugin can prove the credential.")

    def _onward(self, action: Action, response: Any, url: str, hops: int) -> str | None:
        """Where to go next. A write is never sent again, and nothing goes to another origin."""
        location = _header(response.headers, "location")
        if (
            not location
            or hops >= LIMITS.redirects
            or not action.read_only
            or action.operation.method not in ("GET", "HEAD")
        ):
            return None
        try:
            onward: str = urljoin(url, location)
        except ValueError:
            return None
        # Compared as a prefix, so that no two URL parsers can disagree about the host.
        origins = (origin_of(self._base), "/".join(self._base.split("/")[:3]))
        return onward if onward.startswith(tuple(f"{origin}/" for origin in origins)) else None

    async def close(self) -> None:
        await self._client.close()


def _causes(error: Exception) -> list[str]:
    return [cause["message"] for cause in (getattr(error, "details", None) or {}).get("causes") or ()]


def never_sent(error: Exception) -> bool:
    # Not the exception's type: the library also raises ConnectError when a sent request gets no answer.
    return isinstance(error, exceptions.BuilderError) or "client error (Connect)" in _causes(error)


def describe(error: Exception) -> str:
    """The innermost cause, which names neither the URL nor any header."""
    return (_causes(error) or [type(error).__name__])[-1].partition(" for url")[0]


async def read_body(response: Any) -> bytes | None:
    """The decompressed body, or None if it passes the limit."""
    reader, chunks, size = response.body_reader, [], 0
    while (chunk := await reader.read(_CHUNK_BYTES)) is not None:
        chunks.append(chunk.to_bytes())
        size += len(chunks[-1])
        if size > LIMITS.response_bytes:
            return None
        if len(chunks[-1]) < _CHUNK_BYTES:
            break
    return b"".join(chunks)


def _header(headers: Any, name: str, unreadable: str = "") -> str:
    try:
        return ", ".join(headers.getall(name))
    except ValueError:  # The library hands out ASCII only.
        return unreadable


def _answer(action: Action, params: dict[str, Any], response: Any, body: bytes | None, redactor: Redactor) -> Answer:
    status, headers = response.status, response.headers
    wrote = not action.read_only
    succeeded = 200 <= status < 300 or (wrote and status == 303)
    if wrote and status == 504:
        return cut_off(action, "a gateway in front of it gave up waiting (504)")
    if body is None:
        return too_large(action, succeeded=succeeded, status=status)
    value, result = as_json(body, _header(headers, "content-type"), redactor)

    def all_headers() -> dict[str, str]:
        return {name: redactor.scrub_text(_header(headers, name)) for name in headers if name != "set-cookie"}

    answer = shape(action, params, value, result, succeeded=succeeded, status=status, headers=all_headers)
    if passed := _PASSED_HEADERS.intersection(headers):
        shown = {name.title(): redactor.scrub_text(_header(headers, name, _UNREADABLE)) for name in sorted(passed)}
        answer.more = (answer.more or {}) | {"headers": shown}
    if status in _REDIRECTS and not succeeded:
        answer.message += " Remit follows a redirect only for a read, and only within the system's origin."
    return answer
