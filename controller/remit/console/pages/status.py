"""The active commit, the head, and why they differ."""

from aiohttp import web

from remit import __version__
from remit.console.visit import Visit, page
from remit.gateway.pauses import list_pauses


@page("/status")
async def status(visit: Visit) -> web.Response:
    reconciler = visit.services.reconciler
    viewer = visit.operator if reconciler.current else None
    state = reconciler.status(viewer)
    stops = await visit.store.read(lambda db: list_pauses(db, viewer)) if viewer else []
    lists = {name: visit.paged(state[name], name) for name in ("problems", "warnings")}
    return await visit.render("status.html", state=state, pauses=stops, version=__version__, **lists)


@status.form("sync")
async def sync(visit: Visit) -> web.Response:
    await visit.services.reconciler.sync()
    return visit.go_to(notice="Remit has looked at the branch.")


@status.form("adopt")
async def adopt(visit: Visit) -> web.Response:
    await visit.services.reconciler.adopt(visit.operator, visit.shown("head"))
    return visit.go_to(notice="You adopted the head.")
