"""The wizard that connects a system. Each answer holds the state of all its steps."""

from typing import Any, Literal

from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route


@route("GET", "/v1/plugins", "operator")
async def list_plugins(controller: Controller, operator: Operator, catalogue: str = "") -> list[dict[str, str]]:
    """The plugins that a new system can have: the repository's, installed packages' and the catalogue's."""
    return await controller.wizard.plugins(operator, catalogue)


@route("GET", "/v1/systems/{system}/setup", "operator")
async def setup_state(
    controller: Controller, operator: Operator, system: str, plugin: str = "", catalogue: str = ""
) -> dict[str, Any]:
    """The steps that the system needs and how far each is, also if it does not exist yet."""
    return await controller.wizard.state(operator, system, plugin, catalogue)


@route("POST", "/v1/systems/{system}/setup/enable", "operator")
async def setup_enable(
    controller: Controller,
    operator: Operator,
    system: str,
    plugin: str = "",
    catalogue: str = "",
    mcp: Literal["none", "bearer"] | None = None,
    url: str = "",
    command: list[str] | None = None,
    secret_env: list[str] | None = None,
    token_url: str = "",
    owner: str = "",
    options: dict[str, str] | None = None,
    ca: str = "",
) -> dict[str, Any]:
    """Commit the system's file, and its plugin if the repository lacks it. `mcp` starts a plugin for an MCP server."""
    from remit.setup.edits import Placement

    where = Placement(url, command or [], secret_env or [], token_url, owner, options or {}, ca)
    return await controller.wizard.enable(operator, system, where, plugin=plugin, catalogue=catalogue, mcp=mcp)


@route("POST", "/v1/systems/{system}/setup/credentials", "operator")
async def setup_credentials(
    controller: Controller, operator: Operator, system: str, secrets: dict[str, str], origins: list[str] | None = None
) -> dict[str, Any]:
    """Encrypt and commit secrets, by name. With `origins`, it is refused if they would go anywhere else."""
    return await controller.wizard.deposit(operator, system, secrets, origins)


@route("POST", "/v1/systems/{system}/setup/assign", "operator")
async def setup_assign(
    controller: Controller,
    operator: Operator,
    system: str,
    agent: str,
    create: bool = False,
    writes: Literal["ask", "allow", "none"] | None = None,
    wake_on: list[str] | None = None,
    instructions: str = "",
    model: str = "",
) -> dict[str, Any]:
    """Grant an agent the system's actions. Reads run, and by default each write waits for a person."""
    from remit.setup.edits import Assignment

    wanted = Assignment(agent, create, writes, wake_on or [], instructions, model)
    return await controller.wizard.assign(operator, system, wanted)


@route("POST", "/v1/systems/{system}/setup/webhook", "operator")
async def setup_webhook(
    controller: Controller, operator: Operator, system: str, replace: bool = False, public_url: str = ""
) -> dict[str, Any]:
    """Make a webhook key, unless there is one. This answer is the only place where `key` is ever shown."""
    return await controller.wizard.webhook(operator, system, replace=replace, public_url=public_url)


@route("POST", "/v1/systems/{system}/setup/test", "operator")
async def setup_test(controller: Controller, operator: Operator, system: str) -> dict[str, Any]:
    """Run the plugin's probe, and explain a failure."""
    return await controller.wizard.test(operator, system)
