"""The inbox, an approval and an open point."""

from collections import Counter
from urllib.parse import urlencode

from aiohttp import web

from remit.console import live
from remit.console.visit import Visit, page
from remit.gateway import approvals
from remit.inbox import items


@page("(?:/inbox)?")
async def inbox(visit: Visit) -> web.Response:
    # The pulse is taken first: an item that arrives in between then makes the page look old, never current.
    pulse, listed = await visit.store.read(
        lambda db: (live.pulse(db, visit.operator), items.list_items(db, visit.operator))
    )
    if words := visit.query("find").casefold().split():
        texts = ((item, f"{item['agent'] or ''} {item['system'] or ''} {item['title']}".casefold()) for item in listed)
        listed = [item for item, text in texts if all(word in text for word in words)]
    kinds = Counter(item["kind"] for item in listed)
    listed = [item for item in listed if visit.query("kind") in ("", item["kind"])]
    return await visit.render(
        "inbox.html",
        pulse=pulse,
        kinds=kinds,
        waiting=visit.paged([item for item in listed if item["blocking"]], size=25),
        points=visit.paged([item for item in listed if not item["blocking"]], "points", size=25),
    )


@page("/inbox/*")
async def item(visit: Visit, item_id: str) -> web.Response:
    shown = await visit.store.read(lambda db: items.describe(items.find(db, visit.operator, item_id), visit.operator))
    if shown["kind"] == "proposal":
        return visit.go_to(f"/proposals/{shown['proposal']}")
    if shown["kind"] == "decision":
        return visit.go_to(f"/autopilot/entries/{shown['entry']}")
    if shown["kind"] == "approval":
        may_reject = visit.operator.may_decide(agent=shown["agent"] or "", system=shown["system"] or "")
        return await visit.render("approval.html", item=shown, may_reject=may_reject)
    run = shown.get("run") and urlencode({"run": shown["run"], "agent": shown["agent"]})
    return await visit.render("point.html", item=shown, run=run)


@item.form("approve")
@item.form("reject")
async def decide(visit: Visit, item_id: str) -> web.Response:
    approve, digest = visit.field("do") == "approve", visit.shown("digest")
    reason = "" if approve else visit.field("reason")
    done = await visit.store.write(
        lambda tx: approvals.decide(tx, visit.operator, item_id, approve=approve, reason=reason, digest=digest)
    )
    if approve and not done["agent"]:
        await visit.services.commands.in_effect(done["id"])
    whose = f" for {done['agent']}" if done["agent"] else ""
    return visit.go_to("/", f"You {done['status']} {done['action']}{whose}.")


@item.form("dismiss")
async def dismiss(visit: Visit, item_id: str) -> web.Response:
    await visit.store.write(lambda tx: items.dismiss(tx, visit.operator, item_id))
    return visit.go_to("/", "Dismissed.")
