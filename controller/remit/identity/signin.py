"""An operator's sign-in: OpenID Connect's authorization code flow, with PKCE, state and nonce.

Whoever begins one keeps its ticket: the CLI in memory, a web page in a cookie. The ticket is sealed with the store's
key, so beginning writes nothing, any replica can finish, and a code is useless to anyone who did not begin.
"""

import asyncio
import base64
import hashlib
import hmac
import secrets
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any
from urllib.parse import quote_plus

import httpx

from remit.config.fields import OWN_SYSTEM, origin_of
from remit.config.identity import SingleSignOn
from remit.errors import NotFound, Unauthenticated, Unavailable
from remit.identity import jwts
from remit.identity.assertions import Assertion, holder_of, redeem, trust_in
from remit.identity.providers import Json, Providers, ask
from remit.limits import LIMITS
from remit.reconciler.deployment import Deployment
from remit.reconciler.reconciler import Reconciler
from remit.store.seals import Seal
from remit.store.store import Store
from remit.text import visible

_SECRET = "sso"


@dataclass(frozen=True, repr=False)
class _Ticket:
    state: str
    nonce: str
    verifier: str
    redirect_uri: str
    trust: str
    expires_at: float


class SignIn:
    def __init__(self, reconciler: Reconciler, store: Store, providers: Providers) -> None:
        self._reconciler = reconciler
        self._store = store
        self._providers = providers
        self._seal = Seal(store.chain, "sign-in")

    async def begin(self, redirect_uri: str, state_prefix: str = "") -> dict[str, str]:
        """The `url` to send the browser to, the `ticket` to keep for `finish`, and the `state` that will come back."""
        sso = _settings(self._reconciler.deployment)
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        expires_at = time.time() + LIMITS.sign_in_seconds
        ticket = _Ticket(state_prefix + state, nonce, verifier, redirect_uri, trust_in(sso), expires_at)
        query = {
            "response_type": "code",
            "client_id": sso.client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(dict.fromkeys(["openid", *sso.scopes])),
            "state": ticket.state,
            "nonce": nonce,
            "code_challenge": _base64(hashlib.sha256(verifier.encode()).digest()),
            "code_challenge_method": "S256",
        }
        url = httpx.URL(await self._providers.endpoint(sso.issuer, "authorization_endpoint")).copy_merge_params(query)
        return {"url": str(url), "ticket": self._seal.close_as_text(astuple(ticket)), "state": ticket.state}

    async def finish(self, ticket: str, answer: Mapping[str, str]) -> dict[str, Any]:
        """An operator's `token`, with `name`, `id` and `expires`. `answer` is the query that came back."""
        deployment = self._reconciler.deployment
        sso, begun = _settings(deployment), self._open(ticket)
        if begun.expires_at < time.time() or begun.trust != trust_in(sso):
            raise Unauthenticated("this sign-in has expired; start again")
        if not _same(answer.get("state"), begun.state) or answer.get("iss", sso.issuer) != sso.issuer:
            raise Unauthenticated("this answer belongs to another sign-in; start again")
        if not answer.get("code"):
            said = visible(f"{answer.get('error', 'no code')} {answer.get('error_description', '')}".strip()[:300])
            raise Unauthenticated(f"the provider did not sign you in ({said})")
        granted = await self._exchange(deployment, sso, begun, answer["code"])
        claims = (await jwts.verify(granted["id_token"], sso.issuer, sso.client_id, self._providers)).claims
        alone = claims["aud"] in (sso.client_id, [sso.client_id])
        if not _same(claims.get("nonce"), begun.nonce) or claims.get("azp", alone and sso.client_id) != sso.client_id:
            raise Unauthenticated("the provider's ID token was made for another sign-in; start again")
        assertion = Assertion("operator", begun.trust, await self._completed(sso, claims, granted), begun.nonce)
        name = holder_of(deployment.config, assertion)
        made = await self._store.write(lambda tx: redeem(tx, deployment, assertion, name, sso.session))
        return made | {"name": name}

    async def _exchange(self, deployment: Deployment, sso: SingleSignOn, begun: _Ticket, code: str) -> Json:
        url = sso.token_url or await self._providers.endpoint(sso.issuer, "token_endpoint")
        form = {"grant_type": "authorization_code", "code": code, "client_id": sso.client_id}
        form |= {"redirect_uri": begun.redirect_uri, "code_verifier": begun.verifier}
        basic = None
        if f"{OWN_SYSTEM}/{_SECRET}" in deployment.config.secrets:
            if origin_of(url) != sso.secret_origin:
                raise Unavailable(f"set `sso.token_url: {url}` in remit.yaml, and deposit the client secret again")
            secret = await asyncio.to_thread(deployment.targets.vault.secret, OWN_SYSTEM, _SECRET, (sso.secret_origin,))
            methods = (await self._providers.discover(sso.issuer)).get("token_endpoint_auth_methods_supported")
            if isinstance(methods, list) and "client_secret_basic" not in methods:
                form["client_secret"] = secret
            else:
                basic = quote_plus(sso.client_id), quote_plus(secret)
        status, granted = await ask("POST", url, data=form, auth=basic, headers={"Accept": "application/json"})
        if status != 200 or not isinstance(granted.get("id_token"), str):
            # The provider's own words could echo the client secret.
            reason = next((known for known in _REFUSALS if known == granted.get("error")), f"status {status}")
            raise Unauthenticated(f"the provider gave no ID token ({reason}); {_REFUSALS.get(reason, 'start again')}")
        return granted

    async def _completed(self, sso: SingleSignOn, claims: Json, granted: Json) -> Json:
        """Some providers keep all but `sub` out of the ID token, and tell it only when asked."""
        wanted = {claim for mapping in sso.operators.values() for claim in mapping}
        if wanted <= claims.keys() or "userinfo_endpoint" not in await self._providers.discover(sso.issuer):
            return claims
        url = await self._providers.endpoint(sso.issuer, "userinfo_endpoint")
        status, more = await ask("GET", url, headers={"Authorization": f"Bearer {granted.get('access_token')}"})
        if status != 200 or more.get("sub") != claims["sub"]:
            return claims
        # An address and the word that it is verified must come from the same place.
        source = claims if "email" in claims else more
        return more | claims | {"email_verified": source.get("email_verified")}

    def _open(self, ticket: str) -> _Ticket:
        if (values := self._seal.open_text(ticket)) is None:
            raise Unauthenticated("this sign-in was not begun here; start again")
        return _Ticket(*values)


_CHECK_CLIENT = "check `sso.client_id`, and the secret from `remit secret set remit sso`"
_REFUSALS = {
    "invalid_grant": "the code is used or expired, so start again",
    "invalid_client": _CHECK_CLIENT,
    "unauthorized_client": f"start again, or {_CHECK_CLIENT}",
}


def _settings(deployment: Deployment) -> SingleSignOn:
    if deployment.config.settings.sso is None:
        raise NotFound("single sign-on is not set up; add `sso` to remit.yaml")
    return deployment.config.settings.sso


def _same(given: object, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)


def _base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
