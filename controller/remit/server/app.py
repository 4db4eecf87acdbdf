"""The HTTP server: every route, from start to a drained stop."""

import asyncio
import contextlib
import functools
import gc
import importlib
import logging
import pkgutil
import signal
import sys

from aiohttp import web

from remit.errors import NotFound, RemitError
from remit.limits import LIMITS
from remit.server import routes
from remit.server.calls import CallFaces
from remit.server.controller import Controller, Options, open_controller
from remit.server.routing import ROUTES, Route, error_response

log = logging.getLogger(__name__)


def declared_routes() -> list[Route]:
    for module in pkgutil.iter_modules(routes.__path__):
        importlib.import_module(f"{routes.__name__}.{module.name}")
    return ROUTES


def build_app(controller: Controller) -> web.Application:
    app = web.Application(client_max_size=LIMITS.request_bytes + 1)
    CallFaces(controller).add_to(app)
    for declared in declared_routes():
        app.router.add_route(declared.method, declared.path, functools.partial(declared.handle, controller))
    app.router.add_route("*", "/v1/{rest:.*}", _no_such_route)
    return app


async def _no_such_route(request: web.Request) -> web.Response:
    return error_response(NotFound(f"there is no route {request.method} {request.raw_path[:200]!r}"))


async def serve(options: Options) -> None:
    """Run until SIGTERM or SIGINT, then let the calls in flight end."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # Loading a commit or verifying the record runs on a thread, and must give way to calls often.
    sys.setswitchinterval(0.001)
    async with open_controller(options) as controller, contextlib.AsyncExitStack() as stack:
        runner = web.AppRunner(build_app(controller), access_log=None, shutdown_timeout=LIMITS.drain_seconds)
        await runner.setup()
        try:
            controller.address = await _listen(runner, options)
            log.info("listening on %s", controller.address)
            gc.freeze()
            await stack.enter_async_context(controller.working())
            await stop.wait()
            log.info("stopping once the calls in flight have ended")
        finally:
            controller.store.stop_waiting()
            await asyncio.gather(runner.cleanup(), controller.store.drain(LIMITS.drain_seconds))


async def _listen(runner: web.AppRunner, options: Options) -> str:
    try:
        await web.TCPSite(runner, options.host, options.port, backlog=4096).start()
    except OSError as error:
        raise RemitError(f"cannot listen on {options.host}:{options.port} ({error.strerror}); set --listen") from None
    host = f"[{options.host}]" if ":" in options.host else options.host
    return f"http://{host}:{runner.addresses[0][1]}"
