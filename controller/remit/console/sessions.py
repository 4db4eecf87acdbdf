"""One-time links and browser sessions. Each hangs on an operator's token, and ends with it.

They live in the store, so any replica honours them. Only hashes are kept, and no secret here is a bearer token.
"""

import hashlib
import secrets
import time
from typing import Literal

from sqlalchemy import Connection, delete, insert, or_, select

from remit.errors import Forbidden, Unauthenticated
from remit.limits import LIMITS
from remit.store.schema import sessions, tokens
from remit.store.tokens import Caller
from remit.store.transaction import EVENT, Transaction

Kind = Literal["link", "session"]


def _hash(secret: str, purpose: str) -> str:
    return hashlib.sha256(f"{purpose} {secret}".encode(errors="surrogatepass")).hexdigest()


def form_key(secret: str) -> str:
    """What each form of that session carries, to show that it came from one of our pages."""
    return _hash(secret, "form")


def _add(tx: Transaction, kind: Kind, caller: Caller, seconds: float) -> str:
    if caller.kind != "operator":
        raise Forbidden("this is an agent's token, and only an operator's opens the console")
    secret = secrets.token_urlsafe(32)
    tx.execute(delete(sessions).where(sessions.c.expires_at <= tx.now))
    tx.execute(insert(sessions).values(hash=_hash(secret, kind), token=caller.token_id, expires_at=tx.now + seconds))
    return secret


def make_link(tx: Transaction, caller: Caller) -> str:
    """The path of a link that signs the caller in, once."""
    return f"/sign-in/link/{_add(tx, 'link', caller, LIMITS.sign_in_link_seconds)}"


def begin(tx: Transaction, caller: Caller) -> str:
    """A new session's secret, for its cookie."""
    secret = _add(tx, "session", caller, LIMITS.session_seconds)
    tx.record(EVENT, caller.name, "console.sign-in", token=caller.token_id)
    return secret


def holder(db: Connection, kind: Kind, secret: str) -> Caller | None:
    """Whom it stands for, while both it and the token behind it hold."""
    now = time.time()
    row = db.execute(
        select(tokens.c.id, tokens.c.kind, tokens.c.name, tokens.c.expires_at)
        .join(sessions, sessions.c.token == tokens.c.id)
        .where(sessions.c.hash == _hash(secret, kind), sessions.c.expires_at > now, tokens.c.revoked_at.is_(None))
        .where(or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > now))
    ).first()
    return Caller(*row) if row else None


def link_holder(db: Connection, code: str) -> Caller:
    if caller := holder(db, "link", code):
        return caller
    raise Unauthenticated("this link was used already, or has expired; `remit console` makes a new one")


def spend_link(tx: Transaction, code: str) -> str:
    """Trade a link for a session."""
    caller = link_holder(tx.db, code)
    end(tx, "link", code)
    return begin(tx, caller)


def end(tx: Transaction, kind: Kind, secret: str) -> None:
    tx.execute(delete(sessions).where(sessions.c.hash == _hash(secret, kind)))
