"""Agents that present their workload's JWT. It is verified once, and from then on known like any token."""

import time

from remit.config.identity import Workload
from remit.errors import Unauthenticated
from remit.identity import jwts
from remit.identity.assertions import Assertion, holder_of, redeem, trust_in
from remit.identity.providers import Providers
from remit.reconciler.deployment import Deployment
from remit.store import tokens
from remit.store.store import Store
from remit.store.transaction import Transaction
from remit.text import format_duration


async def admit(token: str, deployment: Deployment, providers: Providers, store: Store) -> tokens.Caller | None:
    settings = deployment.config.settings
    claimed = jwts.unverified_claims(token)
    refusal = Unauthenticated("the JWT's issuer is not trusted; add it under `workloads` in remit.yaml")
    candidates = [workload for workload in settings.workloads.values() if workload.issuer == claimed.get("iss")]
    # The last refusal is the one that is told, so the entries for the JWT's own audience go last.
    for workload in sorted(candidates, key=lambda workload: workload.audience in str(claimed.get("aud"))):
        try:
            assertion = await _verified(token, workload, providers)
            name = holder_of(deployment.config, assertion)
            break
        except Unauthenticated as error:
            refusal = error
    else:
        raise refusal

    def enter(tx: Transaction) -> tokens.Caller | None:
        if not tokens.look_up(tx.db, token):  # Several first calls may arrive together.
            redeem(tx, deployment, assertion, name, assertion.claims["exp"] - tx.now, token)
        return tokens.look_up(tx.db, token)

    return await store.write(enter)


async def _verified(token: str, workload: Workload, providers: Providers) -> Assertion:
    found = await jwts.verify(token, workload.issuer, workload.audience, providers, workload.jwks_url, workload.keys)
    if found.claims["exp"] > time.time() + workload.max_lifetime + jwts.CLOCK_SKEW_SECONDS:
        limit = format_duration(workload.max_lifetime)
        raise Unauthenticated(f"the JWT lasts longer than {limit}; ask for a shorter one, or raise `max_lifetime`")
    return Assertion("agent", trust_in(workload, found.key), found.claims, found.digest)
