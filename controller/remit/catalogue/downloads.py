"""A catalogue's files, from the web or the disk, bounded in size and time."""

import re
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from remit.errors import Invalid, NotFound, TooLarge, Unavailable
from remit.limits import LIMITS

_CREDENTIAL = re.compile(r"[^=]*(token|key|secret|sig|password|credential|auth)", re.IGNORECASE)
_REMEDY = "check the catalogue's address"


def without_credentials(url: str) -> str:
    """The address as it may be shown and committed."""
    parts = urlsplit(url)
    query = "&".join(pair for pair in parts.query.split("&") if not _CREDENTIAL.match(pair))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl()


def download(url: str) -> tuple[bytes, str]:
    """The content, and the address that it came from after any redirects."""
    parts = urlsplit(url)
    if parts.scheme in ("http", "https"):
        try:
            _ = parts.port  # A port past 65535 would wrap round to another.
        except ValueError:
            raise Invalid(f"{without_credentials(url)} has no valid port; {_REMEDY}") from None
        return _from_web(url)
    if parts.scheme != "file" or parts.netloc not in ("", "localhost"):
        raise Invalid(f"{without_credentials(url)} cannot be read; give an https://, http:// or file:/// URL or a path")
    path = Path(url2pathname(parts.path))
    try:
        with path.open("rb") as file:
            return _bounded(file.read(LIMITS.config_file_bytes + 1), url), url
    except (OSError, ValueError) as error:
        raise NotFound(f"{path} cannot be read ({getattr(error, 'strerror', error)}); {_REMEDY}") from None


def _from_web(url: str) -> tuple[bytes, str]:
    import httpx

    shown = without_credentials(url)
    late = Unavailable(f"{shown} took too many seconds; {LIMITS.describe('catalogue_seconds')}")
    deadline = time.monotonic() + LIMITS.catalogue_seconds
    client = httpx.Client(follow_redirects=True, max_redirects=LIMITS.redirects, timeout=LIMITS.catalogue_seconds)
    try:
        with client, client.stream("GET", url) as response:
            # The index vouches for every file, so it must be as safe as the address that was asked for.
            if urlsplit(url).scheme == "https" and any(
                hop.url.scheme != "https" for hop in [*response.history, response]
            ):
                raise Invalid(f"{shown} redirects to plain http; {_REMEDY}")
            if not response.is_success:
                refusal = Unavailable if response.is_server_error else NotFound
                raise refusal(f"{shown} answered {response.status_code}; {_REMEDY}")
            data = b""
            for chunk in response.iter_bytes():
                data = _bounded(data + chunk, url)
                if time.monotonic() > deadline:
                    raise late
            return data, str(response.url)
    except httpx.TimeoutException:
        raise late from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unavailable(f"{shown} was not reached ({error}); {_REMEDY}") from None


def _bounded(data: bytes, url: str) -> bytes:
    if len(data) > LIMITS.config_file_bytes:
        raise TooLarge(f"{without_credentials(url)} has too many bytes; {LIMITS.describe('config_file_bytes')}")
    return data
