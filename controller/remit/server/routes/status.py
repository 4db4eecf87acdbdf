"""Health, and the state of the config branch."""

from typing import Any

from remit import __version__
from remit.gateway.pauses import list_pauses
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store.tokens import Caller


@route("GET", "/healthz", "anyone")
async def alive() -> dict[str, str]:
    """The process is up."""
    return {"status": "ok"}


@route("GET", "/readyz", "anyone")
async def ready(controller: Controller) -> dict[str, str]:
    """The active commit is loaded, and the record can be written."""
    controller.store.require_writable()
    await controller.reconciler.require_current()
    return {"status": "ok"}


@route("GET", "/v1/whoami", "holder")
async def whoami(caller: Caller) -> dict[str, str]:
    """Whom the token stands for."""
    return {"kind": caller.kind, "name": caller.name}


@route("GET", "/v1/status", "holder")
async def status(controller: Controller, caller: Caller) -> dict[str, Any]:
    """The active commit, the branch's head, why they differ, each system's readiness and the pauses."""
    operator = _operator(controller, caller)
    pauses = await controller.store.read(lambda db: list_pauses(db, operator)) if operator else []
    return controller.reconciler.status(operator) | {"pauses": pauses, "version": __version__}


@route("POST", "/v1/sync", "holder")
async def sync(controller: Controller, caller: Caller, adopt: str = "") -> dict[str, Any]:
    """Look at the branch now, and answer with the status once that is done. An admin may `adopt` a held head."""
    operator = _operator(controller, caller)
    if operator and adopt:
        await controller.reconciler.adopt(operator, adopt)
    else:
        await controller.reconciler.sync(adopt, caller.name)
    return await status(controller, caller)


def _operator(controller: Controller, caller: Caller) -> Operator | None:
    """None until a commit is active: no roles exist yet, and whoever set Remit up must see why."""
    if controller.reconciler.current is None and caller.kind == "operator":
        return None
    return controller.identities.as_operator(caller)
