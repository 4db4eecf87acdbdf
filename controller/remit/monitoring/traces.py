"""OpenTelemetry spans that continue the caller's trace. Imported only under `--traces`.

A span holds names and statuses, never parameters, results, queries or tokens.
"""

import asyncio
import contextlib
import os
from collections.abc import Mapping

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from remit import __version__
from remit.gateway.call import Call
from remit.gateway.metering import Meter
from remit.limits import LIMITS

_UNTRACED = ("/healthz", "/readyz", "/metrics")
_FAILURES = ("failed", "unavailable", "unknown")


class TracingMeter(Meter):
    """Also says on the request's span what the call was. Over MCP, the HTTP status does not tell."""

    def __init__(self, plain: Meter) -> None:
        self.tallies = plain.tallies

    def observe(self, call: Call, status: str, seconds: float) -> None:
        super().observe(call, status, seconds)
        span = trace.get_current_span()
        span.set_attributes({"remit.agent": call.agent, "remit.status": status, "remit.commit": call.deployment.commit})
        if call.access:
            span.set_attributes({"remit.action": call.name, "remit.rule": call.verdict.cited})
        if call.id:
            span.set_attribute("remit.call", str(call.id))
        if status in _FAILURES:
            span.set_status(trace.StatusCode.ERROR)


def trace_requests(app: web.Application) -> None:
    """The exporter and the sampler follow OpenTelemetry's own `OTEL_*` variables."""
    service = {"service.name": os.environ.get("OTEL_SERVICE_NAME", "remit"), "service.version": __version__}
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer, propagator = provider.get_tracer("remit", __version__), TraceContextTextMapPropagator()

    @web.middleware
    async def in_a_span(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource
        if resource is None or resource.canonical in _UNTRACED:
            return await handler(request)
        with tracer.start_as_current_span(
            f"{request.method} {resource.canonical}",
            propagator.extract(await _carrier(request)),
            trace.SpanKind.SERVER,
            {"http.request.method": request.method, "http.route": resource.canonical},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            status = 500
            try:
                response = await handler(request)
                status = response.status
                return response
            except web.HTTPException as answer:
                status = answer.status
                raise
            finally:
                span.set_attribute("http.response.status_code", status)
                if status >= 500:
                    span.set_status(trace.StatusCode.ERROR)

    async def send_the_rest(_: web.Application) -> None:
        await asyncio.to_thread(provider.shutdown)

    app.middlewares.append(in_a_span)
    app.on_cleanup.append(send_the_rest)


async def _carrier(request: web.Request) -> Mapping[str, str]:
    """MCP clients put the trace in the message's `_meta`, and others in the headers."""
    plain = 0 < (request.content_length or 0) <= LIMITS.request_bytes and "Content-Encoding" not in request.headers
    if request.path == "/mcp" and plain:
        with contextlib.suppress(orjson.JSONDecodeError, KeyError, TypeError):
            meta = orjson.loads(await request.read())["params"]["_meta"]
            if isinstance(meta["traceparent"], str):
                return {key: value for key, value in meta.items() if isinstance(value, str)}
    return request.headers
