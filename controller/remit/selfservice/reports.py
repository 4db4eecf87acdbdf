"""`remit.report`: an open point for whoever owns the agent or system that it is about."""

from typing import Any

from sqlalchemy import func, select

from remit.config.own import REPORT_EVENT
from remit.errors import Invalid
from remit.events import wakeups
from remit.events.matching import Event, listeners, woken_by
from remit.gateway.call import Call
from remit.inbox.points import Point, raise_point
from remit.jsontext import digest_of
from remit.limits import LIMITS
from remit.store.schema import points
from remit.store.store import Store
from remit.store.transaction import Transaction
from remit.text import did_you_mean

_PREFIX = "report:"


async def report(store: Store, call: Call) -> dict[str, Any]:
    config, params = call.deployment.config, call.params
    about, to = params.get("about") or call.agent, params.get("to", "")
    if not params["title"].strip():
        raise Invalid("title is blank; say in one line what the person should know")
    if about not in config.agents and about not in config.systems:
        about = about.partition(".")[0]  # A model readily names the action that failed.
        if about not in config.systems:
            hint = did_you_mean(about, [*config.agents, *config.systems]) or "; leave `about` out if it concerns you"
            raise Invalid(f"there is no agent or system {params['about']!r}{hint}")
    if to and to not in config.agents:
        raise Invalid(f"there is no agent {to!r} to wake{did_you_mean(to, config.agents) or '; leave `to` out'}")
    payload = {"from": call.agent, "about": about} | {name: params[name] for name in ("kind", "title", "detail")}
    # Saying the same again adds nothing.
    key = _PREFIX + digest_of(payload)
    agent, system = (about, "") if about in config.agents else ("", about)
    point = Point(key, params["kind"], params["title"], params["detail"], agent, system, call.agent)
    event = Event(REPORT_EVENT, key, point.title, payload)
    wakes = to not in ("", call.agent) and to in woken_by(event, listeners(config, REPORT_EVENT), problems=[])

    def file(tx: Transaction) -> str:
        mine = (points.c.author == call.agent, points.c.status == "open", points.c.key.startswith(_PREFIX))
        if tx.execute(select(func.count()).where(*mine, points.c.key != key)).scalar_one() >= LIMITS.open_reports:
            raise Invalid(f"too many of your reports are open; {LIMITS.describe('open_reports')}")
        point_id = raise_point(tx, point)
        if wakes:
            wakeups.enqueue(tx, to, _PREFIX + point_id, REPORT_EVENT, point.title, payload | {"report": point_id})
        return point_id

    point_id = await store.write(file)
    return {
        "report": point_id,
        "for": config.owner_of(agent=agent, system=system) or None,
        "woke": to if wakes else None,
    }
