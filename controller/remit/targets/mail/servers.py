"""Where a mail server is, and how the way there is protected."""

import base64
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from remit.config.identity import is_loopback
from remit.targets.installed import Call, NotSent

_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    protection: Literal["tls", "starttls", "none"]


def server_at(url: str, protocol: str, *, has_ca_file: bool) -> Server:
    parts = urlsplit(url)
    if parts.scheme not in (protocol, f"{protocol}s") or not parts.hostname:
        raise NotSent(f"{url} is not an {protocol.upper()} server's address; write it like {protocol}s://example.com.")
    port = parts.port or _PORTS[parts.scheme]
    if parts.scheme != protocol:
        return Server(parts.hostname, port, "tls")
    return Server(parts.hostname, port, "none" if is_loopback(parts.hostname) and not has_ca_file else "starttls")


def sasl_plain(call: Call) -> bytes:
    return f"\0{call.secrets['username']}\0{call.secrets['password']}".encode()


def said(reply: object) -> str:
    """A server's words, or an error's, as text."""
    while isinstance(reply, list | tuple) and reply:
        reply = reply[-1]
    return reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply)


def encode_folder(name: str) -> str:
    """A quoted string in IMAP's modified UTF-7, which leaves only printable ASCII."""

    def encode(run: re.Match[str]) -> str:
        data = b"" if run[0] == "&" else base64.b64encode(run[0].encode("utf-16-be"), b"+,")
        return f"&{data.decode().rstrip('=')}-"

    return quoted(re.sub(r"&|[^ -~]+", encode, name))


def decode_folder(name: str) -> str:
    def decode(run: re.Match[str]) -> str:
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", errors="replace") if run[1] else "&"

    return re.sub(r"&([A-Za-z0-9+,]*)-", decode, name)


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
