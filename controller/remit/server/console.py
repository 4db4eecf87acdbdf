"""Hands the console its requests. It is imported by the first of them, not when the controller starts."""

import asyncio
import importlib
import sys

from aiohttp import web

from remit.console import SECTIONS
from remit.server.controller import Controller


def add_console(app: web.Application, controller: Controller) -> None:
    async def handle(request: web.Request) -> web.StreamResponse:
        if not hasattr(sys.modules.get("remit.console.site"), "handle"):
            await asyncio.to_thread(importlib.import_module, "remit.console.site")  # Calls go on meanwhile.
        from remit.console import site

        return await site.handle(controller, request)

    for path in ("/", *(f"/{section}{rest}" for section in SECTIONS for rest in ("", "/{rest:.*}"))):
        app.router.add_get(path, handle)
        app.router.add_post(path, handle)
