"""Who is calling, and who may hand out tokens."""

import time
from typing import Any

from remit.errors import Forbidden, Unauthenticated
from remit.identity.service import Federation
from remit.policy.people import Operator
from remit.reconciler.reconciler import Reconciler
from remit.store import tokens
from remit.store.store import Store
from remit.store.tokens import Caller, Kind
from remit.store.transaction import Transaction

_REMEMBERED = 20_000


class Identities:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self.federation = Federation(reconciler, store)
        self._reconciler = reconciler
        self._store = store
        self._agents: dict[str, Caller] = {}

    def known_agent(self, token: str) -> Caller | None:
        """An agent that was seen before. Good only for a call, whose transaction checks for revocation."""
        caller = self._agents.get(token)
        return caller if caller and (caller.expires_at is None or caller.expires_at > time.time()) else None

    async def caller(self, token: str) -> Caller:
        if not token:
            raise Unauthenticated("send a token as `Authorization: Bearer TOKEN`")
        caller = await self._store.read(lambda db: tokens.look_up(db, token))
        if caller is None:
            self._agents.pop(token, None)
            caller = await self.federation.admit(token) if tokens.is_jwt(token) else None
        if caller is None:
            raise Unauthenticated("this token is unknown or revoked; an admin makes one with `remit token create`")
        if caller.expires_at is not None and caller.expires_at <= time.time():
            if tokens.is_jwt(token):
                raise Unauthenticated("the JWT has expired; get a new one from its issuer")
            again = (
                "run `remit login --sso`, or " if caller.kind == "operator" and self.federation.offers_sign_in else ""
            )
            raise Unauthenticated(f"this token has expired; {again}an admin makes one with `remit token create`")
        return caller

    async def agent(self, token: str) -> Caller:
        caller = await self.caller(token)
        if caller.kind != "agent":
            raise Forbidden(
                "this is an operator's token, and only an agent's will do; see `remit token create --agent`"
            )
        if caller.name not in self._reconciler.deployment.config.agents:
            raise Unauthenticated(f"the active commit has no agent '{caller.name}'")
        if len(self._agents) >= _REMEMBERED:
            self._agents.clear()
        self._agents[token] = caller
        return caller

    async def operator(self, token: str) -> Operator:
        return self.as_operator(await self.caller(token))

    def as_operator(self, caller: Caller) -> Operator:
        if caller.kind != "operator":
            raise Forbidden("this is an agent's token, and only an operator's will do")
        config = self._reconciler.deployment.config
        if caller.name not in config.settings.operators:
            raise Unauthenticated(f"the active commit has no operator '{caller.name}'; add them to remit.yaml")
        return Operator(caller.name, config.settings.operators[caller.name], config)


def _may_manage(operator: Operator, kind: str, name: str) -> bool:
    owner = kind == "agent" and operator.role != "auditor" and operator.owns(agent=name)
    return operator.role == "admin" or owner


def may_revoke(operator: Operator, kind: str, name: str) -> bool:
    return _may_manage(operator, kind, name) or (kind, name) == ("operator", operator.name)


def create_token(tx: Transaction, operator: Operator, kind: Kind, name: str, ttl: float | None) -> dict[str, Any]:
    if not _may_manage(operator, kind, name):
        raise Forbidden("only an admin, or for an agent its owner, can create a token")
    return tokens.issue(tx, kind, name, operator.name, ttl)


def revoke_token(tx: Transaction, operator: Operator, id_or_token: str) -> dict[str, Any]:
    row = tokens.find(tx.db, id_or_token)
    if not may_revoke(operator, row.kind, row.name):
        raise Forbidden("only an admin, its holder, or for an agent its owner, can revoke a token")
    return tokens.revoke_one(tx, row, operator.name)


def visible_tokens(listed: list[dict[str, Any]], viewer: Operator) -> list[dict[str, Any]]:
    def theirs(token: dict[str, Any]) -> bool:
        return viewer.owns(agent=token["name"]) if token["kind"] == "agent" else bool(token["name"] == viewer.name)

    return [token for token in listed if viewer.sees_all or theirs(token)]
