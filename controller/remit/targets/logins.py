"""OAuth tokens in the store: encrypted, shared by replicas, and refreshed by one of them at a time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import insert, select, update

from remit.errors import Unavailable
from remit.limits import LIMITS
from remit.store.schema import logins
from remit.store.seals import Seal
from remit.store.store import Store
from remit.store.transaction import Transaction

# A claim outlasts the request that it covers. It lapses only if its holder died.
_CLAIM_SECONDS = LIMITS.token_seconds + 10


@dataclass(repr=False)
class Login:
    access_token: str = ""
    terms: str = ""
    """What the access token was asked for. Under other terms it is not used."""
    good_until: float = 0
    refresh_token: str = ""
    """The newest that the provider issued. Empty while the deposited one stands."""
    recent: list[str] = field(default_factory=list)
    """Tokens that may still be valid, to be redacted."""


class StoredLogin:
    def __init__(self, store: Store, secrets: Sequence[object]) -> None:
        self._store = store
        self._id = store.chain.extend(b"", ["login", *secrets])[0].hex()
        self._seal = Seal(store.chain, "login", *secrets)
        self._mine = logins.c.id == self._id
        self._topic = f"login:{self._id}"
        self._claim = 0.0

    async def good_or_claimed(self, is_good: Callable[[Login], bool]) -> Login:
        """The stored login. Unless it is good, the caller now has the sole right to refresh it, until `release`."""

        def take(tx: Transaction) -> Login | None:
            row = tx.execute(select(logins).where(self._mine)).first()
            login = Login(**self._seal.open(row and row.sealed) or {})
            if is_good(login):
                return login
            if row is None:
                tx.execute(insert(logins).values(id=self._id))
            elif (row.refreshing_until or 0) > time.time():
                return None
            self._claim = time.time() + _CLAIM_SECONDS
            tx.execute(update(logins).where(self._mine).values(refreshing_until=self._claim))
            return login

        login = await self._store.until(self._topic, lambda: self._store.write(take), _CLAIM_SECONDS + 2)
        if login is None:
            raise Unavailable("another controller is still refreshing the token; try again")
        return login

    async def release(self, login: Login) -> None:
        sealed = self._seal.close(login)
        # If the claim lapsed and another holds it now, only a login that was renewed is worth writing.
        held = self._mine if login.good_until > time.time() else self._mine & (logins.c.refreshing_until == self._claim)

        def keep(tx: Transaction) -> None:
            tx.execute(update(logins).where(held).values(sealed=sealed, refreshing_until=None))
            tx.signal(self._topic)

        await self._store.write(keep, insist=True)
