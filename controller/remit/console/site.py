"""The console's front door: every request is identified and checked here before a page sees it."""

import hmac
import importlib
import pkgutil
from urllib.parse import parse_qsl, urlencode, urlsplit

from aiohttp import web

from remit.console import pages, sessions
from remit.console.services import Services
from remit.console.visit import PLACES, Place, Visit
from remit.errors import Forbidden, Invalid, NotFound, RemitError, TooLarge
from remit.limits import LIMITS

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

for module in pkgutil.iter_modules(pages.__path__):
    importlib.import_module(f"{pages.__name__}.{module.name}")


async def handle(services: Services, request: web.Request) -> web.StreamResponse:
    visit = Visit(services, request)
    try:
        response = await _answer(visit)
    except RemitError as error:
        visit.refusal = visit.refusal or error
        try:
            response = await visit.render("refused.html")
        except RemitError:  # The frame needs the store, which may be what is wrong.
            visit.caller = None
            response = await visit.render("refused.html")
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _answer(visit: Visit) -> web.StreamResponse:
    request = visit.request
    place, arguments = _find(request.path)
    if any("\0" in text for text in (request.path, *request.query.values())):
        raise Invalid("the address holds a NUL character; remove it")
    if not place.public:
        if not await visit.identify():
            wanted = "" if request.path in ("/", "/live", "/sign-out") else f"?{urlencode({'next': request.rel_url})}"
            return visit.go_to(
                f"/sign-in{wanted}", "You were signed out, so nothing was done." * (request.method == "POST")
            )
        if visit.services.reconciler.current is None and request.path not in ("/status", "/sign-out"):
            return visit.go_to("/status")
    if request.method == "POST":
        await _read_form(visit, place)
        try:
            return await place.forms[visit.field("do")](visit, *arguments)
        except RemitError as error:
            visit.refusal = error
    return await place.show(visit, *arguments)


def _find(path: str) -> tuple[Place, tuple[str, ...]]:
    for place in PLACES:
        if found := place.pattern.fullmatch(path):
            return place, found.groups()
    raise NotFound("there is no such page")


async def _read_form(visit: Visit, place: Place) -> None:
    if not _is_from_our_page(visit):
        raise Forbidden("this form was sent from another site, so nothing was done")
    try:
        fields = parse_qsl((await visit.request.read()).decode(), errors="strict", max_num_fields=5000)
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge(f"the form has too many bytes; {LIMITS.describe('request_bytes')}") from None
    except (ValueError, web.RequestPayloadError):
        raise Invalid("the form cannot be read; load its page again") from None
    if any("\0" in name + value for name, value in fields):
        raise Invalid("the form holds a NUL character; remove it")
    form = {name: value.replace("\r\n", "\n") for name, value in fields}
    expected = sessions.form_key(visit.secret).encode()
    if not place.public and not hmac.compare_digest(form.get("form_key", "").encode(), expected):
        raise Forbidden("this form is from an earlier session, so nothing was done; load its page again")
    if form.get("do") not in place.forms:
        raise Invalid("this page has no such form; load it again")
    visit.form = form


def _is_from_our_page(visit: Visit) -> bool:
    """Browsers send `Sec-Fetch-Site` only over TLS and to loopback, and `Origin` with every form."""
    headers = visit.request.headers
    if site := headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    ours = (visit.request.host, urlsplit(visit.services.public_url).netloc)
    return "Origin" not in headers or headers["Origin"].partition("://")[2] in ours
