"""Proposals, line by line."""

import time

from aiohttp import web

from remit.console import stretches
from remit.console.visit import Visit, page
from remit.limits import LIMITS
from remit.proposals.ledger import UNDECIDED
from remit.proposals.views import REPLAY_DAYS


@page("/proposals")
async def proposals(visit: Visit) -> web.Response:
    return await visit.render("proposals.html", page=visit.paged(await visit.services.proposals.list(visit.operator)))


@page("/proposals/*")
async def proposal(visit: Visit, proposal_id: str) -> web.Response:
    # A replay reads each entry more than once, and decides calls again. A long one is fetched after the page.
    few, since = LIMITS.page_entries // 10, time.time() - REPLAY_DAYS * 86400
    at_once = bool(visit.query("replay")) or not await visit.store.read(lambda db: stretches.edge(db, few, since))
    shown = await visit.services.proposals.show(visit.operator, proposal_id, replay=at_once)
    return await visit.render(
        "proposal.html", proposal=shown, replay_later=not at_once and shown["status"] in UNDECIDED
    )


@proposal.form("accept")
async def accept(visit: Visit, proposal_id: str) -> web.Response:
    done = await visit.services.proposals.accept(
        visit.operator, proposal_id, visit.shown("commit"), visit.field("against")
    )
    if done["status"] != "accepted":
        return visit.go_to(notice=done["message"])
    state = "is running now" if done["active"] else "is not active yet; Status says why"
    return visit.go_to(notice=f"Accepted. The merge {done['merge_commit'][:7]} {state}.")


@proposal.form("reject")
async def reject(visit: Visit, proposal_id: str) -> web.Response:
    await visit.services.proposals.reject(visit.operator, proposal_id, visit.field("reason"))
    return visit.go_to(notice="Rejected. The running config stays as it is.")
