"""The forge that the active commit names, asked on threads of its own."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from remit.config.fields import OWN_SYSTEM
from remit.errors import RemitError
from remit.reconciler.reconciler import Reconciler

if TYPE_CHECKING:
    from remit.forge import Forge

T = TypeVar("T")


class CurrentForge:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._opened: tuple[object, Forge] | None = None

    @property
    def configured(self) -> bool:
        current = self._reconciler.current
        return current is not None and current.config.settings.forge is not None

    async def ask(self, question: "Callable[[Forge], T]") -> T:
        """A forge that hangs must neither use up the threads that a sync needs nor hold up a shutdown."""
        answer: concurrent.futures.Future[T] = concurrent.futures.Future()
        answer.set_running_or_notify_cancel()

        def work() -> None:
            try:
                answer.set_result(question(self._open()))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=work, name="forge", daemon=True).start()
        return await asyncio.wrap_future(answer)

    def _open(self) -> "Forge":
        from remit.forge import api_origin, open_forge

        running = self._reconciler.deployment
        settings = running.config.settings.forge
        if settings is None:
            raise RemitError("remit.yaml no longer names a `forge`")
        token = running.targets.vault.secret(OWN_SYSTEM, "forge", (api_origin(settings.kind, settings.url),))
        if self._opened is None or self._opened[0] != (settings, token):
            self._opened = (settings, token), open_forge(settings.kind, settings.url, settings.repo, token)
        return self._opened[1]
