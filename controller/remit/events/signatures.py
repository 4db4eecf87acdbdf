"""Whether a delivery comes from whoever holds the key. Always over the raw bytes, and in constant time."""

import base64
import hmac
import re
from collections.abc import Iterable, Mapping

from remit.config.plugins import Webhook
from remit.errors import Unauthenticated
from remit.limits import LIMITS

Headers = Mapping[str, str]
"""By lower-case name."""

_OVER_THE_BODY = {
    "github": ("x-hub-signature-256", "sha256"),
    "gitea": ("x-gitea-signature", "sha256"),
    "zammad": ("x-hub-signature", "sha1"),
}


def verify(webhook: Webhook, key: str, headers: Headers, body: bytes, now: float) -> str:
    """Raises `Unauthenticated` unless the delivery is signed. Returns its id, where the signature covers one."""
    scheme = webhook.signature
    if scheme == "standard" or (scheme == "gitlab" and "x-gitlab-token" not in headers and "webhook-id" in headers):
        return _standard(key, headers, body, now)
    if scheme == "gitlab":
        _require_match([_header(headers, "x-gitlab-token")], [key])
    elif scheme == "slack":
        sent = _header(headers, "x-slack-request-timestamp")
        signature = _mac(key, _bytes(f"v0:{sent}:") + body).hex()
        _require_match([_header(headers, "x-slack-signature")], [f"v0={signature}"])
        _require_fresh(sent, now)
    elif scheme == "stripe":
        parts = [part.strip().partition("=") for part in _header(headers, "stripe-signature").split(",")]
        sent = next((value for name, _, value in parts if name == "t"), "")
        signature = _mac(key, _bytes(f"{sent}.") + body).hex()
        _require_match([value for name, _, value in parts if name == "v1"], [signature])
        _require_fresh(sent, now)
    else:
        header, algorithm = _OVER_THE_BODY.get(scheme) or (webhook.header.lower(), scheme.removeprefix("hmac-"))
        given, mac = _header(headers, header).removeprefix(f"{algorithm}="), _mac(key, body, algorithm)
        _require_match([given], [mac.hex(), mac.hex().upper(), base64.b64encode(mac).decode()])
    return ""


def _standard(key: str, headers: Headers, body: bytes, now: float) -> str:
    delivery, sent = _header(headers, "webhook-id"), _header(headers, "webhook-timestamp")
    try:
        decoded = base64.b64decode(key.removeprefix("whsec_") + "==")
    except ValueError:
        decoded = b""
    if not decoded:
        raise Unauthenticated("the deposited key is not base64; deposit the whole key, which starts with whsec_")
    signature = base64.b64encode(hmac.digest(decoded, _bytes(f"{delivery}.{sent}.") + body, "sha256")).decode()
    _require_match(_header(headers, "webhook-signature").split(), [f"v1,{signature}"])
    _require_fresh(sent, now)
    return delivery


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _mac(key: str, message: bytes, algorithm: str = "sha256") -> bytes:
    return hmac.digest(_bytes(key), message, algorithm)


def _header(headers: Headers, name: str) -> str:
    if not headers.get(name):
        raise Unauthenticated(f"the header {name} is missing; give the sender the webhook's key, so that it signs")
    return headers[name]


def _require_match(given: Iterable[str], expected: list[str]) -> None:
    if not any(hmac.compare_digest(_bytes(one), _bytes(other)) for one in given for other in expected):
        raise Unauthenticated("the signature does not match; give the sender the key that is deposited as `webhook`")


def _require_fresh(sent: str, now: float) -> None:
    if not re.fullmatch(r"[0-9]{1,12}", sent) or abs(now - int(sent)) > LIMITS.webhook_skew_seconds:
        limit = LIMITS.describe("webhook_skew_seconds")
        raise Unauthenticated(f"the signed time is too many seconds from now, so check both clocks; {limit}")
