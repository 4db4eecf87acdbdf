"""Issuing and revoking tokens."""

import time
from typing import Annotated, Any

from pydantic import Field

from remit.gateway import identities
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store import tokens


@route("POST", "/v1/tokens", "operator")
async def create_token(
    controller: Controller,
    operator: Operator,
    kind: tokens.Kind,
    name: str,
    ttl: Annotated[float, Field(gt=0, le=tokens.LONGEST_TTL)] | None = None,
) -> dict[str, Any]:
    """A new token, shown only here. `ttl` is in seconds."""
    return await controller.store.write(lambda tx: identities.create_token(tx, operator, kind, name, ttl))


@route("GET", "/v1/tokens", "operator")
async def list_tokens(controller: Controller, operator: Operator) -> list[dict[str, Any]]:
    """The tokens that the operator may see, without their values."""
    return identities.visible_tokens(await controller.store.read(lambda db: tokens.describe(db, time.time())), operator)


@route("POST", "/v1/tokens/revoke", "operator")
async def revoke_token(controller: Controller, operator: Operator, token: str) -> dict[str, Any]:
    """Revoke a token for good, by its id or its value."""
    return await controller.store.write(lambda tx: identities.revoke_token(tx, operator, token))
