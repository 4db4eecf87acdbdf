"""The inbox, decisions on approvals, and the kill switch."""

from typing import Any

from remit.gateway import approvals, pauses
from remit.inbox import items
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route


@route("GET", "/v1/inbox", "operator")
async def inbox(controller: Controller, operator: Operator) -> list[dict[str, Any]]:
    """Approvals, longest wait first, then open points."""
    return await controller.store.read(lambda db: items.list_items(db, operator))


@route("GET", "/v1/inbox/{item}", "operator")
async def show(controller: Controller, operator: Operator, item: str) -> dict[str, Any]:
    """One item in full. Its id may be abbreviated."""
    return await controller.store.read(lambda db: items.describe(items.find(db, operator, item), operator))


@route("POST", "/v1/inbox/{item}/approve", "operator")
async def approve(controller: Controller, operator: Operator, item: str, digest: str = "") -> dict[str, Any]:
    """Approve a parked call. `digest`, if given, must be the one that was shown."""
    done = await controller.store.write(lambda tx: approvals.decide(tx, operator, item, approve=True, digest=digest))
    if not done["agent"]:
        await controller.commands.in_effect(done["id"])
    return done


@route("POST", "/v1/inbox/{item}/reject", "operator")
async def reject(controller: Controller, operator: Operator, item: str, reason: str) -> dict[str, Any]:
    """Reject a parked call, or take back an approval that is not spent. The agent is told the reason."""
    return await controller.store.write(lambda tx: approvals.decide(tx, operator, item, approve=False, reason=reason))


@route("POST", "/v1/inbox/{item}/dismiss", "operator")
async def dismiss(controller: Controller, operator: Operator, item: str) -> dict[str, Any]:
    """Take an alert, finding or note off the list."""
    return await controller.store.write(lambda tx: items.dismiss(tx, operator, item))


@route("POST", "/v1/pause", "operator")
async def pause(
    controller: Controller, operator: Operator, agent: str, action: str = "*", reason: str = ""
) -> dict[str, Any]:
    """Stop an agent, or all of them for `*`, and void its open approvals."""
    return await controller.store.write(lambda tx: pauses.pause(tx, operator, agent, action, reason))


@route("POST", "/v1/resume", "operator")
async def resume(
    controller: Controller, operator: Operator, agent: str, action: str = "", reason: str = ""
) -> dict[str, Any]:
    """Lift an agent's pauses. `*` lifts only those that were set for all."""
    return await controller.store.write(lambda tx: pauses.resume(tx, operator, agent, action, reason))
