"""Proposals, line by line."""

from aiohttp import web

from remit.console.visit import Visit, page


@page("/proposals")
async def proposals(visit: Visit) -> web.Response:
    return await visit.render("proposals.html", page=visit.paged(await visit.services.proposals.list(visit.operator)))


@page("/proposals/*")
async def proposal(visit: Visit, proposal_id: str) -> web.Response:
    shown = await visit.services.proposals.show(visit.operator, proposal_id)
    return await visit.render("proposal.html", proposal=shown)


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
