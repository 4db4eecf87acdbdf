"""Getting into the web console from a terminal."""

from typing import Any

from remit.console import sessions
from remit.limits import LIMITS
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store.tokens import Caller


@route("POST", "/v1/console/link", "holder")
async def sign_in_link(controller: Controller, caller: Caller) -> dict[str, Any]:
    """A link that signs an operator in to the console, once, within `seconds`. The session ends with this token."""
    path = await controller.store.write(lambda tx: sessions.make_link(tx, caller))
    return {"url": controller.public_url + path, "path": path, "seconds": LIMITS.sign_in_link_seconds}
