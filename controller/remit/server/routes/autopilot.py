"""The decision log. A run's name may hold any character, so it travels in the query or the body."""

from typing import Annotated, Any

from pydantic import Field

from remit.autopilot import review, watching
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store.tokens import Caller


@route("GET", "/v1/autopilot/pending", "operator")
async def pending(controller: Controller, operator: Operator) -> list[dict[str, Any]]:
    """The entries that nobody has answered."""
    return await controller.store.read(lambda db: review.list_pending(db, operator))


@route("GET", "/v1/autopilot/runs", "operator")
async def runs(controller: Controller, operator: Operator, closed: bool = False) -> list[dict[str, Any]]:
    """The open runs, and with `closed` the others too."""
    return await controller.store.read(lambda db: review.list_runs(db, operator, closed=closed))


@route("GET", "/v1/autopilot/entries", "operator")
async def entries(controller: Controller, operator: Operator, run: str, agent: str = "") -> list[dict[str, Any]]:
    """A run's whole log."""
    return await controller.store.read(lambda db: review.list_entries(db, operator, run, agent))


@route("GET", "/v1/autopilot/entries/{entry}", "operator")
async def show_entry(
    controller: Controller, operator: Operator, entry: str, run: str = "", agent: str = ""
) -> dict[str, Any]:
    """One entry. Its id may be abbreviated."""
    return await controller.store.read(lambda db: review.show_entry(db, operator, entry, run, agent))


@route("POST", "/v1/autopilot/entries/{entry}", "operator")
async def decide(
    controller: Controller,
    operator: Operator,
    entry: str,
    option: str,
    reason: str = "",
    version: int | None = None,
    run: str = "",
    agent: str = "",
) -> dict[str, Any]:
    """Keep or overturn an entry. `version`, if given, must be the one that was shown."""
    return await controller.store.write(
        lambda tx: review.decide(tx, operator, entry, option, reason=reason, version=version, run=run, agent=agent)
    )


@route("GET", "/v1/autopilot/gate", "operator")
async def gate(controller: Controller, operator: Operator, run: str, agent: str = "") -> dict[str, Any]:
    """Whether a run is clear for an automatic merge, and what is missing."""
    return await controller.store.read(lambda db: review.check_gate(db, operator, run, agent))


@route("POST", "/v1/autopilot/close", "operator")
async def close(
    controller: Controller, operator: Operator, run: str, agent: str = "", reason: str = ""
) -> dict[str, Any]:
    """Close an abandoned run."""
    return await controller.store.write(lambda tx: review.close(tx, operator, run, agent, reason))


@route("GET", "/v1/autopilot/watch", "agent")
async def watch(controller: Controller, caller: Caller, wait: Annotated[float, Field(ge=0)] = 0) -> dict[str, bool]:
    """For a watcher: whether there is an entry to keep, waiting up to `wait` seconds for one."""
    config = controller.reconciler.deployment.config
    return {"work": await watching.wait_for_work(controller.store, config, caller.name, wait)}
