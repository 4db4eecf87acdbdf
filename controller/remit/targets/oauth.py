"""OAuth 2 access tokens, by client credentials or a refresh token, and the HTTP target that uses them."""

import asyncio
import contextlib
import time
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlencode

import orjson
from pyreqwest import exceptions

from remit.config.fields import origin_of
from remit.config.snapshot import Action, System
from remit.errors import Unavailable
from remit.jsontext import canonical
from remit.limits import LIMITS
from remit.secrets.redaction import Redactor
from remit.store.store import Store
from remit.targets.credentials import Credential, Credentials, Unusable, basic_pair, fill
from remit.targets.http import HttpTarget, describe, new_client, read_body
from remit.targets.logins import Login, StoredLogin
from remit.targets.requests import Request
from remit.targets.target import Answer, not_reached

_ASSUMED_LIFE_SECONDS = 3600
_EARLY_SECONDS = 60
_TOKENS_REMEMBERED = 12


class OAuth(Credentials):
    def __init__(self, system: System, secrets: dict[str, str], redactor: Redactor, store: Store) -> None:
        auth = self._auth = system.plugin.auth
        assert system.spec.token_url
        self._system, self._url = system.name, system.spec.token_url
        self._id, self._secret = fill(auth.client_id, secrets), fill(auth.client_secret, secrets)
        self._pair = basic_pair(quote_plus(self._id), quote_plus(self._secret))
        self._deposited = fill(auth.refresh_token, secrets) if auth.grant == "refresh_token" else ""
        self._without_tokens = redactor.with_values([self._pair])
        super().__init__(Credential(), self._without_tokens)
        # A rotated refresh token must outlive a new client secret, new scopes or a renamed system.
        terms = [self._url, system.origins, auth.scopes, self._id, self._secret]
        self._terms = canonical(terms).decode()
        self._stored = StoredLogin(
            store, [origin_of(self._url), self._id, self._deposited] if self._deposited else terms
        )
        self._client = new_client(self._url, system.ca)
        self._login = Login()
        self._refused = ""
        self._renewal: asyncio.Task[None] | None = None

    async def current(self) -> Credential:
        if not self._is_good(self._login):
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
                self._renewal.add_done_callback(lambda task: task.cancelled() or task.exception())
            # A caller that gives up must not cut off a refresh: its answer holds the only valid refresh token.
            await asyncio.shield(self._renewal)
        return self._credential

    def refused(self, credential: Credential) -> None:
        if credential is self._credential:
            self._refused = self._login.access_token

    async def close(self) -> None:
        if self._renewal:
            await asyncio.wait([self._renewal])
        await self._client.close()

    def _is_good(self, login: Login) -> bool:
        current = login.terms == self._terms and time.time() < login.good_until
        return current and login.access_token != self._refused

    async def _renew(self) -> None:
        try:
            login = await self._stored.good_or_claimed(self._is_good)
        except Unavailable as error:
            raise Unusable(str(error)) from None
        self._remember(login)
        if not self._is_good(login):
            try:
                await self._ask_for_token(login)
            finally:
                with contextlib.suppress(Unavailable):  # The write is tried again until it holds.
                    await self._stored.release(login)
        self._login, self._refused = login, ""
        self._credential = Credential({"Authorization": f"Bearer {login.access_token}"}, derived=(login.access_token,))

    def _remember(self, login: Login) -> None:
        self.redactor = self._without_tokens.with_values([*login.recent, login.refresh_token])

    async def _ask_for_token(self, login: Login) -> None:
        asked_at = time.time()
        status, answer = await self._post(login.refresh_token or self._deposited)
        access, refresh, identity = (
            token if isinstance(token := answer.get(f"{kind}_token"), str) else ""
            for kind in ("access", "refresh", "id")
        )
        login.recent = [*login.recent, *filter(None, (identity, refresh, access))][-_TOKENS_REMEMBERED:]
        if status == 200 and refresh and self._deposited:
            login.refresh_token = refresh
        self._remember(login)
        if status != 200 or not access:
            raise Unusable(self._explain(status, answer))
        if not (access.isascii() and access.isprintable()):
            raise Unusable(f"{self._url} gave a token that no header can hold")
        life = _life(answer.get("expires_in"))
        login.access_token, login.terms = access, self._terms
        login.good_until = asked_at + life - min(_EARLY_SECONDS, life / 10)

    async def _post(self, refresh_token: str) -> tuple[int, dict[str, Any]]:
        form = {"grant_type": self._auth.grant, "refresh_token": refresh_token, "scope": " ".join(self._auth.scopes)}
        headers = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"}
        if self._auth.client_auth == "basic" and self._secret:
            headers["Authorization"] = f"Basic {self._pair}"
        else:
            form |= {"client_id": self._id, "client_secret": self._secret}
        data = urlencode({name: value for name, value in form.items() if value}, quote_via=quote).encode()
        request = self._client.post(self._url).headers(headers).body_bytes(data)
        try:
            async with request.timeout(timedelta(seconds=LIMITS.token_seconds)).build_streamed() as response:
                status, body = response.status, await read_body(response) or b""
        except exceptions.PyreqwestError as error:
            raise Unusable(f"no token came from {self._url}: {self.redactor.scrub_text(describe(error))}") from None
        try:
            answer = orjson.loads(body)
        except orjson.JSONDecodeError:
            answer = dict(parse_qsl(body.decode(errors="replace")))
        return status, answer if isinstance(answer, dict) else {}

    def _explain(self, status: int, answer: dict[str, Any]) -> str:
        said = ": ".join(str(answer[key]) for key in ("error", "error_description") if key in answer)
        message = f"{self._url} answered {status} with no token"
        message += f" ({self.redactor.scrub_text(said)[:300]})" if said else ""
        if answer.get("error") == "invalid_grant" and self._deposited:
            return f"{message}; an operator must deposit a new refresh token with `remit secret set {self._system}`"
        return (
            f"{message}; an operator must check the client's id, secret and scopes" if status in (400, 401) else message
        )


def _life(expires_in: Any) -> float:
    try:
        return seconds if 0 < (seconds := float(expires_in)) < 10**9 else _ASSUMED_LIFE_SECONDS
    except (TypeError, ValueError):
        return _ASSUMED_LIFE_SECONDS


class OAuthTarget(HttpTarget):
    def __init__(self, system: System, oauth: Credentials) -> None:
        super().__init__(system, Credential(), oauth.redactor)
        self._oauth = oauth

    async def send(self, action: Action, params: dict[str, Any], prepared: Request) -> Answer:
        try:
            credential = await self._oauth.current()
            answer = await self.exchange(action, params, prepared, credential, self._oauth.redactor)
            if (answer.more or {}).get("target_status") != 401:
                return answer
            self._oauth.refused(credential)
            if action.read_only:
                return await self.exchange(action, params, prepared, await self._oauth.current(), self._oauth.redactor)
        except Unusable as error:
            return not_reached(f"{action.system.name} was not reached: {error}.")
        answer.message += " It refused the access token. The next call gets a new one, so you can try once more."
        return answer

    async def test_connection(self) -> Answer:
        try:
            return await self.knock(await self._oauth.current(), self._oauth.redactor)
        except Unusable as error:
            return not_reached(f"{error}.")

    async def close(self) -> None:
        await self._oauth.close()
        await super().close()
