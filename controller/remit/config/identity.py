"""The parts of `remit.yaml` that say whose JWTs stand for which agent or operator.

A mapping matches exactly what it says: every claim that it names, compared whole, from one issuer, for one audience.
"""

import ipaddress
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from remit.config.fields import Duration, Model, WebUrl, origin_of

_PERSON_CLAIMS = ("sub", "email", "oid")
_WORKLOAD_CLAIMS = (
    *_PERSON_CLAIMS,
    *("repository_id", "repository", "repository_owner_id", "repository_owner", "project_id", "project_path"),
)
_PRIVATE_KEY_PARTS = {"d", "k", "priv"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_protected(url: str) -> bool:
    """Whether nobody on the network can read or alter what is sent there."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def _protected(url: str) -> str:
    if not is_protected(url):
        raise ValueError("use https://, or anyone on the network could pose as the provider")
    return url


def _values(given: Any) -> list[str]:
    values = given if isinstance(given, list) else [given]
    if not values or not all(isinstance(value, str) and value for value in values):
        raise ValueError("give text in quotes, or a list of texts of which any one will do")
    if any("*" in value for value in values):
        raise ValueError("claims are compared whole, and `*` is no wildcard here; list each value")
    return values


def _naming_one_of(claims: tuple[str, ...]) -> AfterValidator:
    # Anyone's repository has a branch `main`, and many providers let people choose their own user name.
    def check(wanted: dict[str, list[str]]) -> dict[str, list[str]]:
        if wanted.keys().isdisjoint(claims):
            raise ValueError(f"strangers could have these claims too; also name one of {', '.join(claims)}")
        return wanted

    return AfterValidator(check)


def _public(key: dict[str, Any]) -> dict[str, Any]:
    if "kty" not in key or not _PRIVATE_KEY_PARTS.isdisjoint(key):
        raise ValueError("give public keys only, as the entries under `keys` in the issuer's key set")
    return key


ProviderUrl = Annotated[WebUrl, AfterValidator(_protected)]
Text = Annotated[str, Field(min_length=1)]
ClaimValues = Annotated[
    list[str],
    PlainValidator(_values),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}),
]


def _satisfies(claims: Mapping[str, Any], wanted: Mapping[str, list[str]]) -> bool:
    if "email" in wanted and claims.get("email_verified") is not True:
        return False
    return all(_has(claims.get(name), values, several=name not in _WORKLOAD_CLAIMS) for name, values in wanted.items())


def _has(claim: object, values: list[str], *, several: bool) -> bool:
    held = claim if several and isinstance(claim, list) else [claim]
    return any((str(one).lower() if isinstance(one, int) else one) in values for one in held)


class WorkloadMapping(Model):
    agent: str
    claims: Annotated[dict[str, ClaimValues], _naming_one_of(_WORKLOAD_CLAIMS)]
    """The JWT must have every one of these."""


class Workload(Model):
    """An issuer of JWTs that agents may present in place of a token."""

    issuer: ProviderUrl
    """The JWT's `iss`, exactly."""
    audience: Text
    """What the JWT's `aud` must hold. Choose a value that no other service accepts."""
    agents: list[WorkloadMapping]
    jwks_url: ProviderUrl | None = None
    """Where the keys are, if the issuer's discovery document cannot be asked."""
    keys: list[Annotated[dict[str, Any], AfterValidator(_public)]] = Field(default_factory=list)
    """The public keys themselves. With these, nothing is fetched."""
    max_lifetime: Duration = 24 * 3600
    """A JWT that would last longer than this is refused."""

    def names_for(self, claims: Mapping[str, Any]) -> set[str]:
        return {mapping.agent for mapping in self.agents if _satisfies(claims, mapping.claims)}


class SingleSignOn(Model):
    """The OpenID Connect provider that operators sign in with. A client secret is the secret `remit sso`."""

    issuer: ProviderUrl
    client_id: Text
    operators: dict[str, Annotated[dict[str, ClaimValues], _naming_one_of(_PERSON_CLAIMS)]]
    """Each operator's claims. `email` matches only if the provider says that it is verified."""
    scopes: list[Text] = Field(default_factory=lambda: ["email"])
    """Asked for besides `openid`."""
    token_url: ProviderUrl | None = None
    """The token endpoint, if it is on another origin than the issuer. The client secret goes only there."""
    session: Duration = 8 * 3600
    """How long the token from a sign-in lasts."""

    @property
    def secret_origin(self) -> str:
        return origin_of(self.token_url or self.issuer)

    def names_for(self, claims: Mapping[str, Any]) -> set[str]:
        return {name for name, wanted in self.operators.items() if _satisfies(claims, wanted)}
