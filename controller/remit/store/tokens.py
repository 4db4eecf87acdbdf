"""Bearer tokens. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from remit.errors import NotFound
from remit.store.ids import new_id, only, starting_with
from remit.store.schema import control, tokens
from remit.store.transaction import EVENT, Transaction
from remit.text import did_you_mean, format_time

Kind = Literal["agent", "operator"]
_LISTER = "remit token list"
LONGEST_TTL = 100 * 365 * 86400


@dataclass(frozen=True, slots=True)
class Caller:
    """Whom a token stands for."""

    token_id: str
    kind: Kind
    name: str
    expires_at: float | None = None
    wakeup: str = ""
    """The wake-up that the token was issued for, if any."""


def is_jwt(token: str) -> bool:
    return token.count(".") == 2


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def issue(
    tx: Transaction,
    kind: Kind,
    name: str,
    issuer: str,
    ttl: float | None,
    wakeup: str = "",
    parent: str = "",
    value: str = "",
    **detail: str,
) -> dict[str, Any]:
    """A new token, with its `id` and `expires`. `value` is for one that was made elsewhere; `detail` is recorded."""
    names = tx.execute(select(control.c.names)).scalar_one()
    if names and name not in names[kind]:
        hint = did_you_mean(name, names[kind]) or "; commit it, and run `remit sync`"
        raise NotFound(f"the active commit has no {kind} '{name}'{hint}")
    token, token_id = value or f"remit_{kind}_{secrets.token_hex(24)}", new_id()
    expires_at = None if ttl is None else tx.now + min(ttl, LONGEST_TTL)
    values = {
        "kind": kind,
        "name": name,
        "issuer": issuer,
        "wakeup": wakeup,
        "parent": parent,
        "expires_at": expires_at,
    }
    tx.execute(insert(tokens).values(id=token_id, hash=_hash(token), created_at=tx.now, **values))
    tx.record(
        EVENT, issuer, "token.create", agent=name if kind == "agent" else "", token=token_id, holder=name, **detail
    )
    return {"token": token, "id": token_id, "expires": expires_at and format_time(expires_at)}


def look_up(db: Connection, token: str) -> Caller | None:
    """The holder of a token that is not revoked. It may have expired."""
    row = db.execute(select(tokens).where(tokens.c.hash == _hash(token), tokens.c.revoked_at.is_(None))).first()
    return Caller(row.id, row.kind, row.name, row.expires_at, row.wakeup) if row else None


def find(db: Connection, id_or_token: str) -> Row[Any]:
    """The token with this value, or whose id starts so."""
    if id_or_token.startswith("remit_") or is_jwt(id_or_token):
        return only(list(db.execute(select(tokens).where(tokens.c.hash == _hash(id_or_token)))), "…", "token", _LISTER)
    return only(starting_with(db, tokens, id_or_token), id_or_token, "token", _LISTER)


def revoke(tx: Transaction, which: ColumnElement[bool], actor: str, **detail: Any) -> list[str]:
    """Revoke these tokens for good, and return the ids of those that were live."""
    statement = update(tokens).where(which, tokens.c.revoked_at.is_(None)).values(revoked_at=tx.now)
    rows = tx.execute(statement.returning(tokens.c.id, tokens.c.kind, tokens.c.name)).all()
    for row in rows:
        agent = row.name if row.kind == "agent" else ""
        tx.record(EVENT, actor, "token.revoke", agent=agent, token=row.id, holder=row.name, **detail)
    if rows:
        tx.controls_changed()
    return [row.id for row in rows]


def revoke_one(tx: Transaction, row: Row[Any], actor: str) -> dict[str, Any]:
    revoke(tx, (tokens.c.id == row.id) | (tokens.c.parent == row.id), actor)
    return {"id": row.id, "kind": row.kind, "name": row.name, "status": "revoked"}


def describe(db: Connection, now: float) -> list[dict[str, Any]]:
    """Every token but those issued for one wake-up, oldest first."""
    return [
        {
            "id": row.id,
            "kind": row.kind,
            "name": row.name,
            "status": "revoked" if row.revoked_at else "expired" if (row.expires_at or now) < now else "active",
            "issuer": row.issuer,
            "created": format_time(row.created_at),
            "expires": row.expires_at and format_time(row.expires_at),
        }
        for row in db.execute(select(tokens).where(tokens.c.wakeup == "").order_by(tokens.c.created_at))
    ]
