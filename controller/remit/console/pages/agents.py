"""Who may do what, and each agent's config, pause switch and work record."""

import asyncio
from collections import defaultdict
from typing import Any

from aiohttp import web

from remit.config import own
from remit.console import chart
from remit.console.visit import Visit, page
from remit.doctor.record.service import require_agent
from remit.gateway import pauses
from remit.policy.plan import Standing, standings
from remit.policy.rules import Policy
from remit.store.controls import EVERY
from remit.text import plural

_COLUMNS = 24


def _granted(policy: Policy, agent: str) -> dict[str, Standing]:
    return {name: standing for name, standing in standings(policy, agent).items() if name not in own.EVERY_AGENT_HAS}


@page("/agents")
async def agents(visit: Visit) -> web.Response:
    viewer, policy = visit.operator, visit.services.reconciler.deployment.policy
    find, system = visit.query("find").strip().casefold(), visit.query("system")
    specs = {name: file.model for name, file in policy.config.agents.items() if viewer.may_see(agent=name)}
    rows = visit.paged(sorted(n for n, spec in specs.items() if find in f"{n} {spec.title} {spec.owner}".casefold()))
    access = await asyncio.to_thread(lambda: {name: _granted(policy, name) for name in rows.rows})
    actions = sorted({action for granted in access.values() for action in granted})
    systems = sorted({action.partition(".")[0] for action in actions} | ({system} - {""}))
    values: dict[str, Any] = {"rows": rows, "specs": specs, "access": access, "systems": systems}
    if not system and len(actions) > _COLUMNS and len(systems) > 1:
        values |= {"columns": visit.paged(systems, "columns", _COLUMNS), "groups": None}
        values["access"] = {name: _by_system(granted) for name, granted in access.items()}
    else:
        wanted = [action for action in actions if system in ("", action.partition(".")[0])]
        columns = visit.paged(wanted, "columns", _COLUMNS)
        values |= {"columns": columns, "groups": _by_system(dict.fromkeys(columns.rows))}
    stops = await visit.store.read(lambda db: pauses.list_pauses(db, viewer))
    return await visit.render("agents.html", pauses=stops, **values)


def _by_system(actions: dict[str, Any]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for action in actions:
        grouped[action.partition(".")[0]].append(action)
    return dict(grouped)


@page("/agents/*")
async def agent(visit: Visit, name: str) -> web.Response:
    viewer, policy, days = visit.operator, visit.services.reconciler.deployment.policy, visit.number("days", 7)
    facts = await visit.services.work_records.for_operator(viewer, name, days)
    require_agent(policy.config, name)
    stops = await visit.store.read(lambda db: pauses.list_pauses(db, viewer))
    file = policy.config.agents[name]
    return await visit.render(
        "agent.html",
        name=name,
        spec=file.model,
        files=[file, *(policy.config.roles[role] for role in file.model.roles)],
        access=visit.paged(list(_granted(policy, name).items()), "access"),
        pauses=[stop for stop in stops if stop["agent"] in (name, EVERY)],
        days=days,
        facts=facts,
        chart=chart.draw(facts["series"], facts["commits"]),
        bands=chart.BANDS,
        totals=chart.by_band(facts["outcomes"]),
    )


@agents.form("pause")
@agent.form("pause")
async def pause(visit: Visit, *_: str) -> web.Response:
    name, action = visit.shown("agent"), visit.field("action").strip() or EVERY
    done = await visit.store.write(lambda tx: pauses.pause(tx, visit.operator, name, action, visit.field("reason")))
    voided = f" That voided {plural(done['voided'], 'open approval')}." if done["voided"] else ""
    return visit.go_to(notice=f"Paused {'all agents' if name == EVERY else name}.{voided}")


@agents.form("resume")
@agent.form("resume")
async def resume(visit: Visit, *_: str) -> web.Response:
    name, action = visit.shown("agent"), visit.shown("paused_action")
    done = await visit.store.write(lambda tx: pauses.resume(tx, visit.operator, name, action))
    left = f" {plural(len(done['still_paused']), 'other pause')} still in force." if done["still_paused"] else ""
    return visit.go_to(notice=f"The pause is lifted.{left}")
