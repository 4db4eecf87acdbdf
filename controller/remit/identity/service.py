"""The way in to this package. A controller that meets no JWT never imports the rest."""

import functools
from typing import TYPE_CHECKING

from remit.errors import Unauthenticated
from remit.identity.assertions import revoke_unmapped
from remit.reconciler.reconciler import Reconciler
from remit.store.store import Store
from remit.store.tokens import Caller

if TYPE_CHECKING:
    from remit.identity.providers import Providers
    from remit.identity.signin import SignIn


class Federation:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self._reconciler = reconciler
        self._store = store
        reconciler.on_activation.append(revoke_unmapped)

    @property
    def offers_sign_in(self) -> bool:
        current = self._reconciler.current
        return current is not None and current.config.settings.sso is not None

    @functools.cached_property
    def sign_in(self) -> "SignIn":
        from remit.identity.signin import SignIn

        return SignIn(self._reconciler, self._store, self._providers)

    async def admit(self, jwt: str) -> Caller | None:
        """The agent that a workload's JWT stands for, when it is first seen."""
        await self._reconciler.require_current()
        deployment = self._reconciler.deployment
        if not deployment.config.settings.workloads:
            raise Unauthenticated("this controller takes no JWTs; name their issuer under `workloads` in remit.yaml")
        from remit.identity.workloads import admit

        return await admit(jwt, deployment, self._providers, self._store)

    @functools.cached_property
    def _providers(self) -> "Providers":
        from remit.identity.providers import Providers

        return Providers()
