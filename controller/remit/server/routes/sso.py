"""Single sign-on for `remit login --sso`."""

import re
from typing import Annotated, Any
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from remit.console import SIGN_IN_STATE
from remit.errors import Invalid
from remit.server.controller import Controller
from remit.server.routing import route

_CALLBACK = "/sso/callback"
_PASSED_ON = ("code", "state", "iss", "error", "error_description")


@route("POST", "/v1/sso/begin", "anyone")
async def begin(controller: Controller, port: Annotated[int, Field(ge=1, le=65535)]) -> dict[str, str]:
    """The `url` at which to sign in, a `ticket` to keep and the `state`. The browser then comes to 127.0.0.1:`port`."""
    return await controller.identities.federation.sign_in.begin(controller.public_url + _CALLBACK, f"{port}.")


@route("GET", _CALLBACK, "anyone")
async def callback(request: web.Request) -> web.Response:
    """Sends the browser on to the console or its own loopback port, so that the provider needs one redirect URI."""
    if request.query.get("state", "").startswith(SIGN_IN_STATE):
        return web.Response(status=303, headers={"Location": f"../sign-in/callback?{request.rel_url.raw_query_string}"})
    port = re.match(r"([0-9]{1,5})\.", request.query.get("state", ""))
    if not port or not 0 < int(port[1]) <= 65535:
        raise Invalid("this is where a sign-in returns to; begin one with `remit login --sso`")
    answer = urlencode({name: request.query[name] for name in _PASSED_ON if name in request.query}, errors="replace")
    headers = {"Location": f"http://127.0.0.1:{port[1]}/?{answer}", "Cache-Control": "no-store"}
    return web.Response(status=303, headers=headers)


@route("POST", "/v1/sso/finish", "anyone")
async def finish(controller: Controller, ticket: str, answer: dict[str, str]) -> dict[str, Any]:
    """An operator's `token`, `name` and when it `expires`. `answer` is the query that the browser came back with."""
    return await controller.identities.federation.sign_in.finish(ticket, answer)
