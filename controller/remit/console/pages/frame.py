"""What every page loads."""

from aiohttp import web

from remit.console import live
from remit.console.rendering import STATIC
from remit.console.visit import Visit, page
from remit.errors import NotFound

_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@page("/static/*", public=True)
async def static(visit: Visit, name: str) -> web.Response:
    if name not in _TYPES:
        raise NotFound("there is no such file")
    headers = {"Cache-Control": "public, max-age=86400"}
    return web.Response(body=(STATIC / name).read_bytes(), content_type=_TYPES[name], charset="utf-8", headers=headers)


@page("/live")
async def pulse(visit: Visit) -> web.Response:
    return web.json_response(vars(await visit.store.read(lambda db: live.pulse(db, visit.operator))))
