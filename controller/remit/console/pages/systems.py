"""Systems, and the wizard that connects one. Every view of it asks the server how far each step is."""

import shlex
from typing import Any
from urllib.parse import quote, urlencode

from aiohttp import web

from remit.console.visit import Visit, page
from remit.errors import Invalid, NotFound
from remit.setup.edits import Assignment, Placement, Writes, require_name
from remit.setup.wizard import NewMcp, State

_WRITES: dict[str, Writes] = {"ask": "ask", "allow": "allow", "none": "none"}
_NEW_MCP: dict[str, NewMcp] = {"none": "none", "bearer": "bearer"}
_MCP_CHOICE = "(mcp)"


@page("/systems")
async def systems(visit: Visit) -> web.Response:
    deployment = visit.services.reconciler.deployment
    seen = visit.services.reconciler.status(visit.operator)["systems"]
    seen.sort(key=lambda each: (each["ready"] or not each["enabled"], each["name"]))
    return await visit.render("systems.html", page=visit.paged(seen), systems=deployment.config.systems)


@page("/connect")
async def connect(visit: Visit) -> web.Response:
    plugins = await visit.services.wizard.plugins(visit.operator)
    return await visit.render("connect.html", plugins=plugins, mcp_choice=_MCP_CHOICE)


@connect.form("choose")
async def choose(visit: Visit) -> web.Response:
    plugin = visit.field("plugin")
    name = visit.field("name").strip() or ("" if plugin == _MCP_CHOICE else plugin)
    if not (name and plugin):
        raise Invalid("give the MCP server a name" if plugin else "choose what kind of system it is")
    require_name("a system", name)
    if name in visit.operator.config.systems:
        raise Invalid(f"there is a system {name} already; give this one another name")
    return visit.go_to(f"/systems/{name}?{urlencode({'mcp': 1} if plugin == _MCP_CHOICE else {'plugin': plugin})}")


@page("/systems/*")
async def wizard(visit: Visit, name: str, key: str | None = None) -> web.Response:
    state = await visit.services.wizard.state(visit.operator, name, visit.query("plugin"))
    if visit.query("mcp") and not state["exists"]:
        state["plugin"] = None  # A plugin of the same name is not what was asked for.
    steps = {step["name"]: step for step in state["steps"]}
    first_open = next((step for step in state["steps"] if not step["done"]), state["steps"][-1])
    step = steps.get(visit.query("step"), first_open) if state["exists"] else steps["enable"]
    if not (state["exists"] or state["plugin"] or visit.query("mcp") or step["proposal"]):
        raise NotFound(f"there is no system {name}; an admin connects one under Systems")
    following = state["steps"][state["steps"].index(step) + 1 :]
    agents = [agent for agent in visit.operator.config.agents if state["may_edit"]]
    command = shlex.join(step.get("command") or [])
    return await visit.render(
        "wizard.html", state=state, step=step, following=following, key=key, agents=agents, command=command
    )


def _named(visit: Visit, prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in visit.form.items() if name.startswith(prefix)}


def _onward(visit: Visit, state: State, *, stay: str = "") -> web.Response:
    """To the first step that is still open."""
    change: dict[str, Any] | None = state["change"]
    if change is None:
        notice = "The config says so already, so nothing was committed."
    elif "proposal" in change:
        return visit.go_to(f"/proposals/{change['proposal']}", "The branch is protected, so this became a proposal.")
    else:
        active = "active" if change["active"] else "not active yet; Status says why"
        notice = f"Committed as {change['commit'][:7]}, which is {active}."
    query = {"step": stay} if stay else {} if state["exists"] else dict(visit.request.query)
    return visit.go_to(f"/systems/{quote(state['system'])}" + (f"?{urlencode(query)}" if query else ""), notice)


@wizard.form("enable")
async def enable(visit: Visit, name: str) -> web.Response:
    try:
        command = shlex.split(visit.field("command"))
    except ValueError as error:
        raise Invalid(f"the command cannot be read ({str(error).lower()}); quote it as for a shell") from None
    where = Placement(
        url=visit.field("url").strip(),
        command=command,
        secret_env=visit.field("secret_env").replace(",", " ").split(),
        token_url=visit.field("token_url"),
        owner=visit.field("owner"),
        options=_named(visit, "option."),
        ca=visit.field("ca"),
    )
    mcp = _NEW_MCP.get(visit.field("mcp"))
    state = await visit.services.wizard.enable(visit.operator, name, where, plugin=visit.query("plugin"), mcp=mcp)
    return _onward(visit, state)


@wizard.form("credentials")
async def credentials(visit: Visit, name: str) -> web.Response:
    values = _named(visit, "secret.")
    origins = None if values.keys() == {"webhook"} else visit.shown("origins").split()
    return _onward(visit, await visit.services.wizard.deposit(visit.operator, name, values, origins))


@wizard.form("assign")
async def assign(visit: Visit, name: str) -> web.Response:
    wanted = Assignment(
        agent=visit.field("agent").strip(),
        create=bool(visit.field("create")),
        writes=_WRITES.get(visit.field("writes")),
        wake_on=list(_named(visit, "event.")),
        instructions=visit.field("instructions"),
        model=visit.field("model").strip(),
    )
    return _onward(visit, await visit.services.wizard.assign(visit.operator, name, wanted))


@wizard.form("webhook")
async def webhook(visit: Visit, name: str) -> web.StreamResponse:
    replace, public_url = bool(visit.field("replace")), visit.field("public_url").strip()
    state = await visit.services.wizard.webhook(visit.operator, name, replace=replace, public_url=public_url)
    if state["key"]:  # No redirect: the key is shown in this one answer, and kept nowhere.
        return await wizard.show(visit, name, state["key"])
    return _onward(visit, state, stay="webhook")


@wizard.form("test")
async def test(visit: Visit, name: str) -> web.Response:
    outcome = (await visit.services.wizard.test(visit.operator, name))["test"]
    return visit.go_to(notice="The test passed." if outcome["passed"] else "")
