"""A system's secrets: decrypted, checked against where they would go, and put into a request's terms."""

import base64
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from remit.config.fields import origin_of
from remit.config.plugins import SECRET_REFERENCE, Auth
from remit.config.snapshot import Config
from remit.errors import RemitError
from remit.secrets.apart import decrypt_all
from remit.secrets.redaction import Redactor
from remit.secrets.sops import Secret

BAD_CA = "its `ca_file` holds no usable certificate; commit the CA's certificate as PEM"


class Unusable(RemitError):
    """A secret cannot be used. The message says how to mend that."""


class Vault:
    """One commit's secrets. Making one runs a program, so do that in a thread."""

    def __init__(self, config: Config, earlier: "Vault | None" = None) -> None:
        self._config = config
        known = earlier._opened if earlier else {}
        files = {data for _, data in config.secrets.values()}
        closed = [data for data in files if not isinstance(known.get(data), Secret)]
        self._opened: dict[bytes, Secret | str] = {data: known[data] for data in files.intersection(known)}
        self._opened |= zip(closed, decrypt_all(closed), strict=True)

    def secret(self, system: str, name: str, origins: tuple[str, ...]) -> str:
        """The value, provided that it was deposited for all of `origins`."""
        remedy = f"deposit it with `remit secret set {system} {name}`"
        if f"{system}/{name}" not in self._config.secrets:
            raise Unusable(f"the secret '{name}' is missing; {remedy}")
        path, data = self._config.secrets[f"{system}/{name}"]
        if isinstance(secret := self._opened[data], str):
            raise Unusable(f"{path}: {secret}")
        deposited_for = {_spelled(origin) for origin in secret.origins}
        for origin in origins:
            if origin not in deposited_for:
                raise Unusable(f"{path} was not deposited for the origin {origin}; if that is right, {remedy}")
        return secret.value


def _spelled(origin: str) -> str:
    try:
        return origin_of(origin) if "://" in origin else origin
    except ValueError:
        return origin


def fill(template: str, secrets: Mapping[str, str]) -> str:
    return SECRET_REFERENCE.sub(lambda reference: secrets[reference[1]], template)


def basic_pair(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()


@dataclass(frozen=True, slots=True)
class Credential:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: str = field(default="", repr=False)
    derived: tuple[str, ...] = field(default=(), repr=False)
    """Further values that are as good as the secrets, to be redacted with them."""

    def added_to(self, url: str) -> str:
        return f"{url}{'&' if '?' in url else '?'}{self.query}" if self.query and self.query not in url else url


def static_credential(auth: Auth, secrets: Mapping[str, str]) -> Credential:
    if auth.type == "query":
        return Credential(query=urlencode({auth.name: fill(auth.value, secrets)}, quote_via=quote))
    if auth.type == "basic":
        pair = basic_pair(fill(auth.username, secrets), fill(auth.password, secrets))
        return Credential({"Authorization": f"Basic {pair}"}, derived=(pair,))
    if auth.type == "header":
        value = fill(auth.value, secrets).strip()
        if not value.isprintable():
            raise Unusable("a secret holds a line break or control character, which no header can; deposit it again")
        return Credential({auth.name or "Authorization": value})
    return Credential()


class Credentials:
    """A system's credential over time. This one never changes; `OAuth` renews its own."""

    def __init__(self, credential: Credential, redactor: Redactor) -> None:
        self._credential = credential
        self.redactor = redactor.with_values(credential.derived)

    async def current(self) -> Credential:
        """Raises `Unusable` if none can be had."""
        return self._credential

    def refused(self, credential: Credential) -> None:
        """The target answered 401, so `current` should give another if it can."""

    async def close(self) -> None:
        """Let go of connections."""


def trusting(ca: bytes) -> ssl.SSLContext:
    """TLS that trusts the machine's authorities and the system's `ca_file`."""
    context = ssl.create_default_context()
    try:
        if ca:
            context.load_verify_locations(cadata=ca.decode("ascii", errors="ignore"))
    except ssl.SSLError:
        raise Unusable(BAD_CA) from None
    return context
