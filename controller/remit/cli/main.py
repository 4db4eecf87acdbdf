"""The table of commands. A command's module is imported only when it is run."""

import importlib
import sys
from typing import Any

import click

from remit import __version__
from remit.errors import RemitError
from remit.text import did_you_mean, visible

# Section → command → its place as `module:name`, and its line in the help. Two words make a subcommand.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Try it": {"demo": ("demo:demo", "See Remit work, on a copy of the example.")},
    "In a config repository": {
        "init": ("init:init", "Make a config repository from the example."),
        "validate": ("checkout:validate", "Report every problem, and run the policy tests."),
        "plan": ("plan:plan", "Show who gains or loses what by a change."),
        "explain": ("checkout:explain", "Show the verdict on a call, and its rule."),
        "secret": ("", "Deposit credentials."),
        "secret set": ("secrets:set_secret", "Encrypt a value for one system."),
        "secret rekey": ("rotation:rekey", "Encrypt every secret again for the keys in .sops.yaml."),
        "secret rotate-key": ("rotation:rotate_key", "Replace an age key, and encrypt every secret again."),
        "plugin": ("", "Import, discover and install plugins."),
        "plugin import": ("plugin_import:command", "Write a plugin from OpenAPI, Covey or mcpServers JSON."),
        "plugin discover": ("plugin_discover:discover", "Write an MCP server's tools into its plugin file."),
        "plugin search": ("plugin_catalogue:search", "List the plugins in a catalogue."),
        "plugin install": ("plugin_catalogue:install", "Copy a plugin from a catalogue, with its checksum."),
        "plugin update": ("plugin_catalogue:update", "Move installed plugins to their newest versions."),
    },
    "Run the controller": {
        "serve": ("serve:serve", "Run the controller."),
        "token": ("tokens:token", "Create, list and revoke tokens."),
        "login": ("login:login", "Save a controller's URL and your token."),
        "logout": ("login:logout", "Forget them."),
        "status": ("status:status", "Show the active commit, the head and why they differ."),
        "sync": ("status:sync", "Look at the branch now."),
        "connect": ("connect:connect", "Connect a system, step by step, and give an agent access to it."),
    },
    "Look after the store": {
        "backup": ("upkeep:backup", "Copy the store while it is in use."),
        "restore": ("upkeep:restore", "Make a new store from a backup."),
        "migrate": ("upkeep:migrate", "Move a SQLite store to PostgreSQL."),
    },
    "Decide": {
        "console": ("console:console", "Open the web console, signed in."),
        "inbox": ("inbox:inbox", "List approvals and open points."),
        "show": ("inbox:show", "Show one of them in full."),
        "approve": ("inbox:approve", "Let a parked call run, once, with the values shown."),
        "reject": ("inbox:reject", "Refuse a parked call."),
        "dismiss": ("inbox:dismiss", "Take an alert, finding or note off the list."),
        "proposal": ("proposals:proposal", "List, show, accept and reject proposals."),
        "pause": ("pauses:pause", "Stop an agent at once."),
        "resume": ("pauses:resume", "Lift a pause."),
        "autopilot": ("", "Answer the decisions that agents log on long runs."),
        "autopilot pending": ("autopilot:pending", "Answer what waits for a person."),
        "autopilot review": ("autopilot:review", "Go over what a watcher kept in a run."),
        "autopilot gate": ("autopilot:gate", "Say whether a run is clear for an automatic merge."),
        "autopilot runs": ("autopilot:runs", "List the open runs."),
        "autopilot close": ("autopilot:close", "Close an abandoned run."),
        "autopilot watch": ("watch:watch", "Keep routine decisions, as a watcher with no model."),
        "autopilot classify": ("autopilot:classify", "Say which answers in a question file are routine."),
        "doctor": ("", "Have the agents' work reviewed."),
        "doctor run": ("doctor:run", "Review every agent now."),
        "record": ("work_record:record", "Show an agent's work record."),
        "wakeup": ("", "See and retry what wakes agents."),
        "wakeup list": ("work:list_wakeups", "List the wake-ups that wait, run or have failed."),
        "wakeup retry": ("work:retry", "Hand out a failed wake-up again."),
        "log": ("log:log", "Read, verify, export, anchor or archive the record."),
    },
    "As an agent": {
        "call": ("call:call", "Call one action."),
        "work": ("work:work", "Run a program, or the built-in model loop, for each wake-up."),
        "mcp": ("bridge:mcp", "Serve the agent's tools over stdio."),
    },
    "Other": {
        "completion": ("main:completion", "Print the script that completes commands in your shell."),
    },
}
_TABLE = {name: entry for section in COMMANDS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, prefix: str = "", **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._prefix = prefix

    def _own(self, table: dict[str, tuple[str, str]]) -> list[tuple[str, str]]:
        below = [(name.removeprefix(self._prefix), table[name][1]) for name in table if name.startswith(self._prefix)]
        return [(name, summary) for name, summary in below if " " not in name]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, _ in self._own(_TABLE)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (entry := _TABLE.get(self._prefix + cmd_name)) is None:
            return None
        if not entry[0]:
            return LazyGroup(cmd_name, prefix=f"{self._prefix}{cmd_name} ", help=entry[1])
        module, _, name = entry[0].partition(":")
        command: click.Command = getattr(importlib.import_module(f"remit.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (
            not args[0].startswith("-")
            and args[0] not in (known := self.list_commands(ctx))
            and not ctx.resilient_parsing
        ):
            ctx.fail(f"there is no command {args[0]!r}{did_you_mean(args[0], known)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in ({"Commands": _TABLE} if self._prefix else COMMANDS).items():
            with formatter.section(title):
                formatter.write_dl(self._own(section))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="remit")
def remit() -> None:
    """A GitOps control plane for AI agents. Start with `remit demo`.

    Exit status: 0 done, 1 refused or problems found, 2 wrong usage, 3 parked.
    """


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script. For bash, add to ~/.bashrc: eval "$(remit completion bash)"."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(remit, {}, "remit", "_REMIT_COMPLETE").source())


def main() -> None:
    # httpx loads its own command line, with rich and pygments, where it can: a third of a short command's time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        remit(prog_name="remit")
    except RemitError as error:
        _fail(str(error), error.more)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), {})


def _fail(message: str, more: dict[str, Any]) -> None:
    if "--json" in sys.argv:
        from remit.cli.common import print_json

        print_json({"status": "refused", **more, "message": message})
    click.echo(click.style("error: ", fg="red", bold=True) + visible(message, keep="\n"), err=True)
    sys.exit(1)
