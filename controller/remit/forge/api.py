"""HTTP toward one repository of a forge. The token goes to one origin and into no message."""

import itertools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from remit.errors import Forbidden, NotFound, RemitError, TooLarge
from remit.forge.inert import one_line
from remit.forge.values import ForgeUnavailable
from remit.limits import LIMITS
from remit.text import format_duration

Shape = TypeVar("Shape", bound=BaseModel)

_REASON_CHARACTERS = 300
_USUAL_WAIT_SECONDS = 60  # What GitHub asks for when a rate limit names no time.
_LONGEST_WAIT_SECONDS = 3600
_CHECK_TOKEN = "deposit one that may write to the repository and its pull requests: `remit secret set remit forge`"
_CHECK_CONFIG = "check `forge` in remit.yaml"


@dataclass(frozen=True, slots=True)
class Answer:
    request: str
    status: int
    document: Any
    reason: str
    has_next_page: bool

    @property
    def ok(self) -> bool:
        return self.status < 300

    def check(self) -> "Answer":
        """Raise unless the forge did what was asked."""
        if self.ok:
            return self
        refusal = f"the forge refused {self.request} ({self.status}: {self.reason})"
        # Remit's own caller did authenticate, so the forge's 401 is not passed on as one.
        if self.status in (401, 403):
            raise Forbidden(f"{refusal}; if the token is the cause, {_CHECK_TOKEN}")
        if self.status == 404:
            raise NotFound(f"{refusal}; {_CHECK_CONFIG}, and that the token may see the repository")
        raise RemitError(refusal)

    def one(self, shape: type[Shape]) -> Shape:
        return self._read(shape, self.check().document)

    def many(self, shape: type[Shape]) -> list[Shape]:
        if not isinstance(self.check().document, list):
            raise self._not_understood()
        return [self._read(shape, item) for item in self.document]

    def _read(self, shape: type[Shape], item: object) -> Shape:
        try:
            return shape.model_validate(item)
        except ValidationError:
            raise self._not_understood() from None

    def _not_understood(self) -> RemitError:
        return RemitError(f"the answer to {self.request} is not what this kind of forge sends; {_CHECK_CONFIG}")


class Api:
    def __init__(self, url: str, token: str, headers: Mapping[str, str]) -> None:
        self._url = url
        self._origin = _destination(httpx.URL(url))
        self._token = token
        self._quiet_until = 0.0
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "User-Agent": "remit", **headers},
            timeout=httpx.Timeout(LIMITS.forge_seconds, connect=LIMITS.connect_seconds),
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int) -> Answer:
        return self.send("GET", f"{path}?{httpx.QueryParams(query)}" if query else path)

    def pages(self, path: str, shape: type[Shape], **query: str | int) -> Iterator[Shape]:
        # Pages are counted here. The forge's links name its public address, which need not be the one that Remit uses.
        for page in itertools.count(1):
            answer = self.get(path, **query, page=page)
            yield from answer.many(shape)
            if not answer.has_next_page or not answer.document:
                return

    def send(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Answer:
        """The forge's answer, which may be a refusal. Outages and rate limits raise."""
        if (wait := self._quiet_until - time.monotonic()) > 0:
            raise self._unavailable("asked Remit to wait", wait)
        response, content = self._follow(method, httpx.URL(self._url + path), body)
        try:
            document = orjson.loads(content)
        except orjson.JSONDecodeError:
            document = None
        status, reason = response.status_code, self._safe(_reason(document) or response.reason_phrase)
        wait_asked = _wait_asked(response.headers)
        limited = status == 429 or (status == 403 and (wait_asked is not None or "rate limit" in reason.lower()))
        if limited or status == 408 or status >= 500:
            if limited and wait_asked is None:
                wait_asked = _USUAL_WAIT_SECONDS
            if wait_asked:
                self._quiet_until = time.monotonic() + wait_asked
            raise self._unavailable(f"answered {status} ({reason})", wait_asked)
        has_next_page = "next" in response.links or bool(response.headers.get("x-next-page"))
        return Answer(f"{method} {self._url}{path.partition('?')[0]}", status, document, reason, has_next_page)

    def _follow(self, method: str, url: httpx.URL, body: Mapping[str, object] | None) -> tuple[httpx.Response, bytes]:
        """A renamed repository redirects. The method is kept, since a write repeated as a GET would seem to work."""
        for _ in range(LIMITS.redirects + 1):
            try:
                with self._client.stream(method, url, json=body) as response:
                    if response.next_request is None:
                        return response, _bounded_content(response)
                    url = response.next_request.url
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self._unavailable(f"did not answer ({self._safe(str(error) or type(error).__name__)})") from None
            if (origin := _destination(url)) != self._origin:
                raise RemitError(
                    f"the forge at {self._origin} redirects to {self._safe(origin)}, where its "
                    f"token does not go; if it has moved, {_CHECK_CONFIG} and deposit the token again"
                )
        raise RemitError(f"the forge at {self._origin} keeps redirecting; {LIMITS.describe('redirects')}")

    def _safe(self, text: str) -> str:
        return one_line(text.replace(self._token, "[redacted]"), _REASON_CHARACTERS)

    def _unavailable(self, what: str, wait: float | None = None) -> ForgeUnavailable:
        when = f"in {format_duration(wait)}" if wait else "later"
        return ForgeUnavailable(f"the forge at {self._origin} {what}; try again {when}", wait)


def _destination(url: httpx.URL) -> str:
    """The origin as httpx reads it, since that is where the request would go."""
    return f"{url.scheme}://{url.netloc.decode()}"


def _bounded_content(response: httpx.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > LIMITS.response_bytes:
            raise TooLarge(f"the forge's answer is too large; {LIMITS.describe('response_bytes')}")
    return bytes(content)


def _reason(document: object) -> str:
    """The words of an error. They come as a string, a list of strings or of objects, or lists by field."""
    if isinstance(document, list):
        return "; ".join(filter(None, map(_reason, document)))
    if isinstance(document, dict):
        said = [document[key] for key in ("message", "error", "error_description", "errors") if key in document]
        return _reason(said or [f"{key}: {words}" for key, value in document.items() if (words := _reason(value))])
    return document if isinstance(document, str) else ""


def _wait_asked(headers: httpx.Headers) -> float | None:
    """Seconds, from `Retry-After` or else from the time at which a spent quota is renewed."""
    try:
        if asked := headers.get("retry-after"):
            seconds = int(asked) if asked.isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
        else:
            prefix = "x-ratelimit" if "x-ratelimit-remaining" in headers else "ratelimit"
            if headers.get(f"{prefix}-remaining") != "0":
                return None
            seconds = int(headers.get(f"{prefix}-reset", "")) - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 1), _LONGEST_WAIT_SECONDS)
