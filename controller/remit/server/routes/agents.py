"""What an agent may ask about itself."""

from typing import Annotated, Any

from pydantic import Field

from remit.gateway import approvals, listing
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store.tokens import Caller


@route("GET", "/v1/me", "agent")
async def me(controller: Controller, caller: Caller) -> dict[str, Any]:
    """The agent's name, the active commit, its prompt and its model."""
    deployment = controller.reconciler.deployment
    agent = deployment.config.agents[caller.name].model
    return {
        "agent": caller.name,
        "commit": deployment.commit,
        "prompt": listing.prompt_for(deployment, caller.name),
        "kind": agent.kind,
        "model": listing.model_of(deployment, caller.name),
    }


@route("GET", "/v1/actions", "agent")
async def actions(controller: Controller, caller: Caller) -> dict[str, Any]:
    """The actions that the agent could be granted."""
    deployment = controller.reconciler.deployment
    return {"actions": [listing.describe(action) for action in deployment.offered_to(caller.name)]}


@route("GET", "/v1/approvals/{approval}", "agent")
async def approval_status(
    controller: Controller, caller: Caller, approval: str, wait: Annotated[float, Field(ge=0)] = 0
) -> dict[str, Any]:
    """The status of one of the agent's approvals, waiting up to `wait` seconds for a decision."""
    return await approvals.wait_for(controller.store, caller.name, approval, wait)
