"""Asking an identity provider for its endpoints and keys, and remembering the answers."""

import asyncio
import contextlib
import logging
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import httpx
import orjson

from remit.config.fields import origin_of
from remit.config.identity import is_protected
from remit.errors import Unavailable
from remit.limits import LIMITS
from remit.text import visible

log = logging.getLogger(__name__)

Json = dict[str, Any]
_ANSWER_BYTES = 2**20
_PAUSE_SECONDS = 5
"""However many JWTs with unknown keys arrive, and however long a provider is away, it is asked no more often."""


async def ask(method: str, url: str, **options: Any) -> tuple[int, Json]:
    """The status and the JSON object that the provider answers with. Redirects are not followed."""
    secure, body = url.startswith("https://"), bytearray()
    try:
        # Loading the certificates would stall calls.
        client = await asyncio.to_thread(httpx.AsyncClient, verify=secure, trust_env=secure, timeout=None)
        async with asyncio.timeout(LIMITS.identity_seconds), client, client.stream(method, url, **options) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _ANSWER_BYTES:
                    raise Unavailable(f"{url} answered with more than {_ANSWER_BYTES:,} bytes")
        answer = orjson.loads(body)
    except TimeoutError:
        raise Unavailable(f"{url} did not answer in time; {LIMITS.describe('identity_seconds')}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise Unavailable(f"cannot reach the identity provider at {url} ({cause})") from None
    except orjson.JSONDecodeError:
        answer = None
    if not isinstance(answer, dict):
        raise Unavailable(f"{url} answered {response.status_code} with no JSON object; check `issuer` in remit.yaml")
    return response.status_code, answer


@dataclass
class _Document:
    content: Json = field(default_factory=dict)
    fetched_at: float = -math.inf
    quiet_until: float = -math.inf
    failure: str = ""
    fetching: "asyncio.Task[None] | None" = None


class Providers:
    def __init__(self) -> None:
        self._documents: dict[str, _Document] = defaultdict(_Document)

    async def discover(self, issuer: str) -> Json:
        url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
        document = await self._get(url, "issuer")
        if document["issuer"] != issuer:
            named = visible(str(document["issuer"])[:200])
            raise Unavailable(f"{url} names the issuer '{named}'; `issuer` in remit.yaml must be exactly that")
        return document

    async def endpoint(self, issuer: str, name: str) -> str:
        url = (await self.discover(issuer)).get(name)
        with contextlib.suppress(ValueError, httpx.InvalidURL):
            if isinstance(url, str) and is_protected(url) and origin_of(url) and httpx.URL(url).host:
                return url
        raise Unavailable(f"the discovery document of {issuer} gives no https:// URL as `{name}`")

    async def keys(self, issuer: str, jwks_url: str | None, *, again: bool = False) -> list[Json]:
        """`again` is for when none of them fits, which is how a rotation shows."""
        listed = (await self._get(jwks_url or await self.endpoint(issuer, "jwks_uri"), "keys", again))["keys"]
        return [key for key in listed if isinstance(key, dict)] if isinstance(listed, list) else []

    async def _get(self, url: str, needed: str, again: bool = False) -> Json:
        document, now = self._documents[url], time.monotonic()
        wanted = again or now - document.fetched_at > LIMITS.key_set_seconds
        if wanted and document.fetching is None and now > document.quiet_until:
            document.fetching = asyncio.create_task(_fetch(document, url, needed, pause=again))
        if wanted and document.fetching:
            await asyncio.shield(document.fetching)
        if document.failure and (again or time.monotonic() - document.fetched_at > LIMITS.key_set_outage_seconds):
            raise Unavailable(document.failure)
        return document.content


async def _fetch(document: _Document, url: str, needed: str, *, pause: bool) -> None:
    try:
        status, content = await ask("GET", url)
        if status != 200 or needed not in content:
            raise Unavailable(f"{url} answered {status} without `{needed}`; check the provider in remit.yaml")
        document.content, document.fetched_at, document.failure = content, time.monotonic(), ""
    except Unavailable as error:
        if document.failure != str(error):
            log.warning("%s", error)
        document.failure = str(error)
    finally:
        document.fetching = None
        if pause or document.failure:
            document.quiet_until = time.monotonic() + _PAUSE_SECONDS
