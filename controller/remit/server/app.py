"""The HTTP server: every route, from start to a drained stop."""

import asyncio
import contextlib
import functools
import gc
import importlib
import logging
import pkgutil
import signal
import ssl
import sys

from aiohttp import web

from remit.errors import NotFound, RemitError
from remit.limits import LIMITS
from remit.server import routes
from remit.server.calls import CallFaces
from remit.server.console import add_console
from remit.server.controller import Controller, Options, open_controller
from remit.server.routing import ROUTES, Route, error_response
from remit.server.tls import Certificate
from remit.upkeep.chores import Chore

log = logging.getLogger(__name__)

_CERTIFICATE_CHECK_SECONDS = 10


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
    if controller.options.traces:
        from remit.monitoring.traces import TracingMeter, trace_requests

        controller.gateway.meter = TracingMeter(controller.gateway.meter)
        trace_requests(app)
    add_console(app, controller)
    return app


async def _no_such_route(request: web.Request) -> web.Response:
    return error_response(NotFound(f"there is no route {request.method} {request.raw_path[:200]!r}"))


def runner_for(app: web.Application) -> web.AppRunner:
    # aiohttp waits this long for a handler twice over, before it cancels it.
    return web.AppRunner(app, access_log=None, shutdown_timeout=LIMITS.drain_seconds / 2)


async def serve(options: Options) -> None:
    """Run until SIGTERM or SIGINT, then let the calls in flight end."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # Loading a commit or verifying the record runs on a thread, and must give way to calls often.
    sys.setswitchinterval(0.001)
    certificate = Certificate(*options.tls) if options.tls else None
    async with open_controller(options) as controller, contextlib.AsyncExitStack() as stack:
        runner = runner_for(build_app(controller))
        await runner.setup()
        try:
            tls = certificate.context if certificate else None
            controller.address = controller.inner_address = await _listen(runner, options.host, options.port, tls)
            if certificate:
                # The certificate is for the public name, which need not lead back to this process.
                controller.inner_address = await _listen(runner, "127.0.0.1", 0, None)
                controller.chores.append(Chore(_CERTIFICATE_CHECK_SECONDS, certificate.renew))
            log.info("listening on %s", controller.address)
            gc.freeze()
            gc.set_threshold(20_000)  # By default, the objects of a few calls in flight set off a collection.
            await stack.enter_async_context(controller.working())
            await stop.wait()
            log.info("stopping once the calls in flight have ended")
        finally:
            controller.store.stop_waiting()
            await asyncio.gather(runner.cleanup(), controller.store.drain(LIMITS.drain_seconds))


async def _listen(runner: web.AppRunner, host: str, port: int, tls: ssl.SSLContext | None) -> str:
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls, backlog=4096).start()
    except OSError as error:
        raise RemitError(f"cannot listen on {host}:{port} ({error.strerror}); set --listen") from None
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{runner.addresses[-1][1]}"
