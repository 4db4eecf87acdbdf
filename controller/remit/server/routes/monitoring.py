"""Metrics, and the description of this API."""

from typing import Any

from aiohttp import web

from remit.monitoring.metrics import CONTENT_TYPE
from remit.policy.people import Operator
from remit.server import openapi
from remit.server.controller import Controller
from remit.server.routing import ROUTES, route

_description: dict[str, Any] = {}


@route("GET", "/metrics", "operator")
async def metrics(controller: Controller, operator: Operator) -> web.Response:
    """Figures in Prometheus's text format. A member may not read them."""
    return web.Response(
        body=(await controller.metrics.render(operator)).encode(), headers={"Content-Type": CONTENT_TYPE}
    )


@route("GET", "/openapi.json", "anyone")
async def description() -> dict[str, Any]:
    """This API in OpenAPI 3.1. It says nothing about the config."""
    if not _description:
        _description.update(openapi.describe(ROUTES))
    return _description
