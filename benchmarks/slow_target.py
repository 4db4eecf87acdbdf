"""A target that takes one second. `python -m benchmarks.slow_target PORT`."""

import asyncio
import sys

from aiohttp import web

from benchmarks.target import TICKET


async def slowly(request: web.BaseRequest) -> web.Response:
    await asyncio.sleep(1)
    return web.json_response(TICKET)


app = web.Application()
app.router.add_get("/tickets/{id}", slowly)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=4096, access_log=None, print=None)
