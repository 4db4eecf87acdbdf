"""Issuing and revoking tokens."""

import time
from typing import Any

from aiohttp import web

from remit.console.visit import Visit, page
from remit.errors import Invalid
from remit.gateway import identities
from remit.store import tokens
from remit.text import parse_duration


@page("/tokens")
async def token_list(visit: Visit, made: dict[str, Any] | None = None) -> web.Response:
    listed = await visit.store.read(lambda db: tokens.describe(db, time.time()))
    find = visit.query("find").strip().casefold()
    seen = [token for token in identities.visible_tokens(listed, visit.operator) if find in token["name"]]
    seen.sort(key=lambda token: (token["status"] == "active", token["created"]), reverse=True)
    return await visit.render("tokens.html", page=visit.paged(seen), made=made, may_revoke=identities.may_revoke)


@token_list.form("create")
async def create(visit: Visit) -> web.StreamResponse:
    kind: tokens.Kind = "operator" if visit.field("kind") == "operator" else "agent"
    name, lifetime = visit.field("name").strip(), visit.field("ttl").strip()
    ttl = parse_duration(lifetime) if lifetime else None
    if ttl == 0:
        raise Invalid("give a lifetime above zero, or none")
    made = await visit.store.write(lambda tx: identities.create_token(tx, visit.operator, kind, name, ttl))
    # No redirect: the token is shown in this one answer, and kept nowhere.
    visit.form = {}
    return await token_list.show(visit, made | {"name": name})


@token_list.form("revoke")
async def revoke(visit: Visit) -> web.Response:
    token_id = visit.shown("token")
    done = await visit.store.write(lambda tx: identities.revoke_token(tx, visit.operator, token_id))
    return visit.go_to(notice=f"The token {done['id']} of {done['name']} is revoked.")
