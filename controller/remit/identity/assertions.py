"""Tokens that rest on a provider's word. Each is an ordinary token, which holds only while the config agrees.

So the record, `remit token revoke`, replicas and the path of a call need to know nothing about JWTs.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, insert, select

from remit.config.fields import OWN_SYSTEM
from remit.config.identity import SingleSignOn, Workload
from remit.config.settings import Settings
from remit.config.snapshot import Config
from remit.errors import Unauthenticated, Unavailable
from remit.jsontext import digest_of
from remit.reconciler.departures import Names
from remit.reconciler.deployment import Deployment
from remit.store import schema, tokens
from remit.store.transaction import Transaction
from remit.text import visible

_KEPT_AFTER_EXPIRY_SECONDS = 86_400


@dataclass(frozen=True)
class Assertion:
    kind: tokens.Kind
    trust: str
    """See `trust_in`."""
    claims: dict[str, Any]
    once: str
    """What may be turned into a token only once."""


def trust_in(provider: Workload | SingleSignOn, key: Mapping[str, Any] | None = None) -> str:
    """Names the grounds on which a JWT was believed: issuer, audience and where its key came from."""
    if isinstance(provider, SingleSignOn):
        grounds: list[object] = [provider.issuer, provider.client_id]
    else:
        grounds = [provider.issuer, provider.audience, key if provider.keys else provider.jwks_url]
    return digest_of(grounds)


def _names_for(settings: Settings, kind: str, trust: str, claims: Mapping[str, Any]) -> set[str]:
    if kind == "operator":
        return settings.sso.names_for(claims) if settings.sso and trust_in(settings.sso) == trust else set()
    return {
        name
        for workload in settings.workloads.values()
        if any(trust_in(workload, key) == trust for key in workload.keys or [{}])
        for name in workload.names_for(claims)
    }


def holder_of(config: Config, assertion: Assertion) -> str:
    """The one name that the config maps it to."""
    claims = assertion.claims
    known = config.agents if assertion.kind == "agent" else config.settings.operators
    names = _names_for(config.settings, assertion.kind, assertion.trust, claims)
    if len(names) == 1 and names <= known.keys():
        return names.pop()
    who = f"`sub` '{_shown(claims['sub'])}'"
    if "email" in claims:
        standing = "verified" if claims.get("email_verified") is True else "unverified"
        who += f", {standing} `email` '{_shown(claims['email'])}'"
    if len(names) > 1:
        raise Unauthenticated(f"remit.yaml maps this identity ({who}) to several {assertion.kind}s; keep one mapping")
    place = "sso.operators" if assertion.kind == "operator" else "workloads"
    raise Unauthenticated(f"remit.yaml maps this identity ({who}) to no {assertion.kind}; add it under `{place}`")


def _shown(claim: object) -> str:
    return visible(str(claim)[:300])


def redeem(
    tx: Transaction, deployment: Deployment, assertion: Assertion, name: str, ttl: float, value: str = ""
) -> dict[str, Any]:
    """The token for an assertion that `deployment` maps to `name`. `value` is for a JWT that is its own token."""
    table, claims = schema.assertions, assertion.claims
    if tx.db.scalar(select(table.c.token).where(table.c.once == assertion.once)):
        raise Unauthenticated(
            "this JWT was revoked; get a new one from its issuer" if value else "this sign-in was used; start again"
        )
    if tx.controls.active_commit != deployment.commit:
        raise Unavailable("the active commit has just changed; try again")
    issuer = f"oidc:{_shown(claims['iss'])}"
    made = tokens.issue(tx, assertion.kind, name, issuer, ttl, value=value, subject=_shown(claims["sub"]))
    row = {"once": assertion.once, "trust": assertion.trust, "claims": json.dumps(claims), "expires_at": tx.now + ttl}
    tx.execute(insert(table).values(token=made["id"], **row))
    _forget_expired(tx)
    return made


def _forget_expired(tx: Transaction) -> None:
    """A busy workload brings thousands of JWTs. The record keeps who they were."""
    old = schema.assertions.c.expires_at < tx.now - _KEPT_AFTER_EXPIRY_SECONDS
    tx.execute(delete(schema.tokens).where(schema.tokens.c.id.in_(select(schema.assertions.c.token).where(old))))
    tx.execute(delete(schema.assertions).where(old))


def revoke_unmapped(tx: Transaction, deployment: Deployment, _: Names) -> None:
    """A commit that takes a mapping away takes its tokens too, and those that they were given for wake-ups."""
    table, held = schema.assertions, schema.tokens
    live = (
        select(held.c.id, held.c.kind, held.c.name, table.c.trust, table.c.claims)
        .join_from(table, held, held.c.id == table.c.token)
        .where(table.c.expires_at > tx.now, held.c.revoked_at.is_(None))
    )
    for row in tx.execute(live).all():
        if _names_for(deployment.config.settings, row.kind, row.trust, json.loads(row.claims)) != {row.name}:
            which = (held.c.id == row.id) | (held.c.parent == row.id)
            tokens.revoke(tx, which, OWN_SYSTEM, reason="a commit removed its mapping")
