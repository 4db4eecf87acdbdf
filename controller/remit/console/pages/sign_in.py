"""Signing in and out."""

import re
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from remit.console import SIGN_IN_STATE, sessions
from remit.console.visit import Visit, page
from remit.errors import Invalid, Unauthenticated
from remit.limits import LIMITS

_NEXT_COOKIE = "remit_next"
_TICKET_COOKIE = "remit_sign_in"
_OWN_PATH = re.compile(r"(/[a-z][\w.-]*)(/[\w.-]+)*(\?[\x21-\x7e]*)?", re.ASCII)


def destination(wanted: str) -> str:
    """Where to go once signed in. Never another site."""
    return wanted if _OWN_PATH.fullmatch(wanted) and ".." not in wanted.partition("?")[0] else "/"


async def enter(visit: Visit, secret: str, wanted: str) -> web.Response:
    """Give the browser its new session, in place of any that it had."""
    if visit.secret:
        await visit.store.write(lambda tx: sessions.end(tx, "session", visit.secret))
    remembered = visit.request.cookies.get(_NEXT_COOKIE, "")
    response = visit.go_to(destination(wanted or remembered))
    visit.set_cookie(response, visit.cookie_name, secret, LIMITS.session_seconds)
    if remembered:
        visit.set_cookie(response, _NEXT_COOKIE, "", 0)
    return response


@page("/sign-in", public=True)
async def sign_in(visit: Visit) -> web.Response:
    if not visit.refusal and await visit.identify():
        return visit.go_to(destination(visit.query("next")))
    response = await visit.render("sign_in.html", holder=None)
    if wanted := visit.query("next"):  # They may come back by another way: a one-time link, or their provider.
        visit.set_cookie(response, _NEXT_COOKIE, destination(wanted[:1000]), LIMITS.sign_in_link_seconds)
    return response


@sign_in.form("token")
async def with_token(visit: Visit) -> web.Response:
    if not (token := visit.field("token").strip()):
        raise Invalid("paste an operator's token")
    caller = await visit.services.identities.caller(token)
    if visit.services.reconciler.current:
        visit.services.identities.as_operator(caller)
    return await enter(visit, await visit.store.write(lambda tx: sessions.begin(tx, caller)), visit.query("next"))


@page("/sign-in/link/*", public=True)
async def link(visit: Visit, code: str) -> web.Response:
    """Looking spends nothing, since chat programs and mail scanners fetch every link that they see."""
    try:
        holder = await visit.store.read(lambda db: sessions.link_holder(db, code))
    except Unauthenticated as error:
        if await visit.identify():
            return visit.go_to(
                destination(visit.query("next")), "That link is no longer valid. You are still signed in."
            )
        holder, visit.refusal = None, error
    return await visit.render("sign_in.html", holder=holder)


@link.form("link")
async def with_link(visit: Visit, code: str) -> web.Response:
    return await enter(visit, await visit.store.write(lambda tx: sessions.spend_link(tx, code)), visit.query("next"))


@page("/sign-in/sso", public=True)
async def with_company_account(visit: Visit) -> web.Response:
    begun = await visit.services.identities.federation.sign_in.begin(
        f"{visit.services.public_url}/sso/callback", SIGN_IN_STATE
    )
    response = web.Response(status=303, headers={"Location": begun["url"]})
    kept = urlencode({"ticket": begun["ticket"], "next": destination(visit.query("next")[:1000])})
    visit.set_cookie(response, _TICKET_COOKIE, kept, LIMITS.sign_in_seconds)
    return response


@page("/sign-in/callback", public=True)
async def back_from_provider(visit: Visit) -> web.Response:
    identities, kept = visit.services.identities, dict(parse_qsl(visit.request.cookies.get(_TICKET_COOKIE, "")))
    made = await identities.federation.sign_in.finish(kept.get("ticket", ""), visit.request.query)
    caller = await identities.caller(made["token"])
    response = await enter(visit, await visit.store.write(lambda tx: sessions.begin(tx, caller)), kept.get("next", ""))
    visit.set_cookie(response, _TICKET_COOKIE, "", 0)
    return response


@page("/sign-out")
async def sign_out(visit: Visit) -> web.Response:
    return visit.go_to("/")


@sign_out.form("sign-out")
async def leave(visit: Visit) -> web.Response:
    await visit.store.write(lambda tx: sessions.end(tx, "session", visit.secret))
    response = visit.go_to("/sign-in", "You are signed out.")
    visit.set_cookie(response, visit.cookie_name, "", 0)
    return response
