"""`remit status` and `remit sync`."""

import sys
from typing import Any

import click

from remit.cli.common import connect, json_option, print_fields, print_json, print_table
from remit.cli.pauses import describe_pause
from remit.text import visible


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the active commit, the branch's head and why they differ, and each system's readiness."""
    _print(connect().get("/v1/status"), as_json)


@click.command()
@click.option("--adopt", metavar="COMMIT", help="As an admin: activate this head although it is held.")
@json_option
def sync(adopt: str | None, as_json: bool) -> None:
    """Look at the branch now. Exits 1 if its head is not active afterwards, or cannot be fetched."""
    state = connect().post("/v1/sync", adopt=adopt)
    _print(state, as_json)
    sys.exit(0 if state["active"] and state["active"] == state["head"] and not state["problems"] else 1)


def _print(state: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(state)
        return
    head = state["head"] and (f"{state['head']} (not active)" if state["head"] != state["active"] else "the same")
    print_fields(
        {
            "Repository": f"{state['repo']}, branch {state['branch']}",
            "Active": state["active"] or "none yet",
            "Head": head or "not fetched yet",
            "Fetched": state["fetched"],
        }
    )
    for lines, colour in ((state["problems"], "red"), (state["warnings"], "yellow")):
        for line in lines:
            click.secho(visible(line), fg=colour)
    for pause in state["pauses"]:
        click.secho(describe_pause(pause), fg="yellow")
    if state["systems"]:
        click.echo()
        rows = [
            (each["name"], "ready" if each["ready"] else "not ready", each["obstacle"] or "")
            for each in state["systems"]
        ]
        print_table(("SYSTEM", "STATE", ""), rows)
