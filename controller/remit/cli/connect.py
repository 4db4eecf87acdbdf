"""`remit connect`."""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from remit.cli import common
from remit.cli.common import interactive
from remit.cli.connect_questions import read_certificate, split_command
from remit.cli.connect_steps import Steps, Waiting
from remit.errors import Invalid


@dataclass(frozen=True)
class Flags:
    """What a script asks for. With none set, a terminal gets questions."""

    url: str | None
    mcp: str | None
    command: str | None
    secret_env: tuple[str, ...]
    token_url: str | None
    option: tuple[str, ...]
    ca_file: Path | None
    owner: str | None
    enable: bool
    secret: tuple[str, ...]
    agent: tuple[str, ...]
    create: bool
    writes: str | None
    wake_on: tuple[str, ...]
    instructions: str | None
    model: str | None
    webhook: bool
    new_key: bool
    public_url: str | None
    test: bool


@click.command()
@click.argument("system")
@click.option("--plugin", help="Its plugin, installed from the catalogue if need be.  [default: SYSTEM]")
@click.option("--catalogue", metavar="URL", help="The catalogue to install from.  [default: the bundled one]")
@click.option("--url", help="enable: where the system is.")
@click.option("--option", multiple=True, metavar="NAME=VALUE", help="enable: an option that the plugin declares.")
@click.option("--token-url", metavar="URL", help="enable: where an oauth2 plugin gets its tokens.")
@click.option("--ca-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="enable: a private CA.")
@click.option("--owner", metavar="OPERATOR", help="enable: who hears of its faults.  [default: you]")
@click.option("--mcp", type=click.Choice(["none", "bearer"]), help="enable: --url is an MCP server, with this auth.")
@click.option("--command", metavar="LINE", help="enable: in place of --url, an MCP server on stdio.")
@click.option("--secret-env", multiple=True, metavar="VARIABLE", help="enable: the command gets a secret in it.")
@click.option("--enable", is_flag=True, help="enable: turn a disabled system on again.")
@click.option("--secret", multiple=True, metavar="NAME", help="credentials: read it from stdin; several, a line each.")
@click.option("--agent", multiple=True, metavar="NAME", help="assign: grant this agent the system's actions.")
@click.option("--create", is_flag=True, help="assign: make the agent if it does not exist.")
@click.option("--writes", type=click.Choice(["ask", "allow", "none"]), help="assign: its writes.  [default: ask]")
@click.option("--wake-on", multiple=True, metavar="EVENT", help="assign: wake it on this event, or on '*'.")
@click.option("--instructions", metavar="TEXT", help="assign: add this to its instructions.")
@click.option("--model", metavar="NAME", help="assign: for a model's API, the model that it is to use.")
@click.option("--webhook", is_flag=True, help="webhook: print the address, and make a key if there is none.")
@click.option("--new-key", is_flag=True, help="webhook: replace the key. The old one stops working.")
@click.option("--public-url", metavar="URL", help="webhook: where other machines reach the controller.")
@click.option("--test", is_flag=True, help="test: run the plugin's probe.")
@click.option("--json", "as_json", is_flag=True, help="Only report the steps, as JSON.")
def connect(system: str, plugin: str | None, catalogue: str | None, as_json: bool, **given: object) -> None:
    """Connect SYSTEM, from its plugin to a passing test. Run it again to see how far it is, or to go on.

    On a terminal it asks. With a step's flags it takes those steps and no others; it exits 1 if the test fails, and 3
    if a change waits for a person. A secret's value is never an argument.
    """
    flags = Flags(**given)  # type: ignore[arg-type]
    _check_usage(flags, as_json)
    if catalogue and "://" not in catalogue and Path(catalogue).exists():
        catalogue = str(Path(catalogue).resolve())
    connection = common.connect()
    is_new_mcp = flags.mcp or flags.command
    steps = Steps(connection, system, None if is_new_mcp else plugin, catalogue)
    steps.plugin = plugin
    if as_json:
        common.print_json(steps.state)
    elif any(given.values()):
        sys.exit(_follow(steps, flags))
    elif interactive() and steps.state["may_edit"]:
        from remit.cli.connect_dialogue import Dialogue

        sys.exit(Dialogue(steps).run())
    else:
        steps.show()


def _check_usage(flags: Flags, as_json: bool) -> None:
    if as_json and any(vars(flags).values()):
        raise click.UsageError("--json only reports; take the steps without it")
    if not flags.agent and (flags.create or flags.writes or flags.wake_on or flags.instructions or flags.model):
        raise click.UsageError("name the agent with --agent")
    if any("=" in name for name in flags.secret):
        raise click.UsageError("--secret takes only a name; the value comes from stdin or a hidden prompt")
    if not all("=" in pair for pair in flags.option):
        raise click.UsageError("write --option NAME=VALUE")


def _follow(steps: Steps, flags: Flags) -> int:
    passed = True
    with contextlib.suppress(Waiting):
        _enable(steps, flags)
        if flags.secret:
            steps.deposit(_read_secrets(steps, list(dict.fromkeys(flags.secret))))
        if steps.step("enable").get("approval"):
            raise Waiting
        for agent in flags.agent:
            fields = {"create": flags.create, "writes": flags.writes, "wake_on": flags.wake_on, "model": flags.model}
            steps.assign(agent=agent, instructions=flags.instructions, **fields)
        if flags.webhook or flags.new_key or flags.public_url:
            steps.make_webhook(replace=flags.new_key, public_url=flags.public_url)
        # A test now would say nothing about secrets that are still only proposed.
        if flags.test and not (steps.proposed and flags.secret):
            passed = steps.test()
    click.echo()
    steps.show()
    return 1 if not passed else common.PARKED if steps.proposed or steps.step("enable").get("approval") else 0


def _enable(steps: Steps, flags: Flags) -> None:
    fields = {
        "url": flags.url,
        "mcp": flags.mcp,
        "command": split_command(flags.command) if flags.command else None,
        "secret_env": flags.secret_env,
        "token_url": flags.token_url,
        "options": dict(pair.split("=", 1) for pair in flags.option),
        "ca": read_certificate(flags.ca_file) if flags.ca_file else None,
        "owner": flags.owner,
    }
    if flags.enable or any(fields.values()):
        steps.enable(**fields)


def _read_secrets(steps: Steps, names: list[str]) -> dict[str, str]:
    if sys.stdin.isatty() or len(names) == 1:
        origins = " and ".join(steps.step("credentials").get("origins", [steps.system]))
        return {name: common.read_secret(f"{name} for {origins} (hidden)") for name in names}
    lines = common.read_secret("").replace("\r\n", "\n").split("\n")
    if len(lines) != len(names):
        raise Invalid(f"stdin must have one line for each --secret, in their order: {len(names)}, not {len(lines)}")
    return dict(zip(names, lines, strict=True))
