"""Webhooks coming in, and wake-ups going out."""

from collections.abc import Callable
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from remit.errors import NotFound
from remit.events import deliveries, leases, queues
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import read_body, route
from remit.store.tokens import Caller
from remit.text import did_you_mean

Lease = Annotated[float, Field(gt=0)]


@route("POST", "/hooks/{system}", "anyone")
async def hook(controller: Controller, request: web.Request) -> dict[str, Any]:
    """A signed delivery from a system, or for `remit` the forge's push hook."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    return await controller.events.webhooks.receive(request.match_info["system"], headers, await read_body(request))


@route("GET", "/v1/hooks/{system}", "operator")
async def hook_state(controller: Controller, operator: Operator, system: str) -> dict[str, Any]:
    """The webhook's address, its last verified delivery, and why a later one was refused."""
    config = operator.config
    seen = [name for name in config.systems if operator.may_see(system=name)]
    if system not in seen:
        raise NotFound(f"there is no system {system[:64]!r} that you may see{did_you_mean(system, seen)}")
    return {
        "url": f"{controller.public_url}/hooks/{system}",
        "last_delivery": await controller.store.read(lambda db: deliveries.last_delivery(db, config, system)),
        "last_refusal": controller.events.webhooks.last_refusals.get(system),
    }


@route("POST", "/v1/wakeups/next", "agent")
async def next_wakeup(
    controller: Controller,
    caller: Caller,
    connected: Callable[[], bool],
    wait: Annotated[float, Field(ge=0)] = 0,
    lease: Lease = 300,
    token: bool = False,
) -> dict[str, Any] | None:
    """Lease one wake-up for `lease` seconds, waiting up to `wait`. `token` adds a token that ends with the lease."""
    return await leases.lease_next(controller.store, caller, wait, lease, token, connected)


@route("POST", "/v1/wakeups/{wakeup}/renew", "agent")
async def renew_lease(
    controller: Controller, caller: Caller, wakeup: str, lease: Lease = 300, attempt: int | None = None
) -> dict[str, Any]:
    """Hold the wake-up for `lease` seconds from now. With `attempt`, only if no other worker has had it since."""
    return await controller.store.write(lambda tx: leases.renew(tx, caller, wakeup, attempt, lease))


@route("POST", "/v1/wakeups/{wakeup}/done", "agent")
async def wakeup_done(controller: Controller, caller: Caller, wakeup: str, summary: str = "") -> dict[str, Any]:
    """The wake-up is handled."""
    return await controller.store.write(lambda tx: leases.done(tx, caller, wakeup, summary))


@route("POST", "/v1/wakeups/{wakeup}/failed", "agent")
async def wakeup_failed(
    controller: Controller,
    caller: Caller,
    wakeup: str,
    reason: str = "",
    attempt: int | None = None,
    retry_after: Annotated[float, Field(ge=0, le=86400)] | None = None,
) -> dict[str, Any]:
    """The run failed. The wake-up comes again after a growing wait, or after `retry_after` seconds."""
    return await controller.store.write(lambda tx: leases.failed(tx, caller, wakeup, attempt, reason, retry_after))


@route("POST", "/v1/wakeups/{wakeup}/release", "agent")
async def release_wakeup(
    controller: Controller, caller: Caller, wakeup: str, reason: str = "", attempt: int | None = None
) -> dict[str, Any]:
    """Hand the wake-up back. This does not count as a failure."""
    return await controller.store.write(lambda tx: leases.release(tx, caller, wakeup, attempt, reason))


@route("GET", "/v1/wakeups", "operator")
async def list_wakeups(
    controller: Controller,
    operator: Operator,
    agent: str = "",
    ended: bool = False,
    limit: Annotated[int, Field(ge=1, le=2000)] = 100,
) -> list[dict[str, Any]]:
    """The newest wake-ups that wait, run or have failed, and with `ended` the others too."""
    return await controller.store.read(lambda db: queues.list_wakeups(db, operator, agent, ended, limit))


@route("POST", "/v1/wakeups/retry", "operator")
async def retry_wakeups(
    controller: Controller, operator: Operator, wakeup: str = "", agent: str = ""
) -> dict[str, Any]:
    """Queue a failed wake-up again, or all of an agent's."""
    return {"retried": await controller.store.write(lambda tx: queues.retry(tx, operator, wakeup, agent))}
