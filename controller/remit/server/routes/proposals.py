"""Proposals, and decisions on them."""

from typing import Any

from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route


@route("GET", "/v1/proposals", "operator")
async def list_proposals(controller: Controller, operator: Operator, only_open: bool = False) -> list[dict[str, Any]]:
    """Proposals that wait, then the decided ones."""
    return await controller.proposals.list(operator, only_open=only_open)


@route("GET", "/v1/proposals/{proposal}", "operator")
async def show_proposal(controller: Controller, operator: Operator, proposal: str) -> dict[str, Any]:
    """The diff against the running version, the change in access, staleness and a replay."""
    return await controller.proposals.show(operator, proposal)


@route("POST", "/v1/proposals/{proposal}/accept", "operator")
async def accept_proposal(
    controller: Controller, operator: Operator, proposal: str, commit: str, against: str = ""
) -> dict[str, Any]:
    """Accept the reviewed `commit`. A stale proposal needs `against`, the version that it was compared with."""
    return await controller.proposals.accept(operator, proposal, commit, against)


@route("POST", "/v1/proposals/{proposal}/reject", "operator")
async def reject_proposal(
    controller: Controller, operator: Operator, proposal: str, reason: str = ""
) -> dict[str, Any]:
    """Reject it. It is kept, with the reason."""
    return await controller.proposals.reject(operator, proposal, reason)
