"""`remit pause` and `remit resume`."""

from typing import Any

import click

from remit.cli.common import connect, json_option, print_json, report
from remit.text import plural, visible

_all_option = click.option("--all", "everyone", is_flag=True, help="Every agent.")


def _subject(agent: str | None, everyone: bool) -> str:
    if bool(agent) == everyone:
        raise click.UsageError("give either an AGENT or --all")
    return agent or "*"


def _who_and_what(pause: dict[str, Any]) -> str:
    who = "every agent" if pause["agent"] == "*" else pause["agent"]
    return visible(who if pause["action"] == "*" else f"{who}, for {pause['action']}")


def describe_pause(pause: dict[str, Any]) -> str:
    reason = f": {pause['reason']}" if pause["reason"] else ""
    return visible(f"Paused: {_who_and_what(pause)}, by {pause['by']} since {pause['since']}{reason}")


@click.command()
@click.argument("agent", required=False)
@_all_option
@click.option("--action", metavar="GLOB", help="Only the actions that match.")
@click.option("--reason", help="What the agent and the record are told.")
@json_option
def pause(agent: str | None, everyone: bool, action: str | None, reason: str | None, as_json: bool) -> None:
    """Stop an agent at once, even with git down. It voids open approvals and holds wake-ups."""
    done = connect().post("/v1/pause", agent=_subject(agent, everyone), action=action, reason=reason)
    report(done, as_json, f"Paused {_who_and_what(done)}, and voided {plural(done['voided'], 'approval')}.")


@click.command()
@click.argument("agent", required=False)
@_all_option
@click.option("--action", metavar="GLOB", help="Only the pause that was set with this pattern.")
@click.option("--reason", help="What the record is told.")
@json_option
def resume(agent: str | None, everyone: bool, action: str | None, reason: str | None, as_json: bool) -> None:
    """Lift a pause. --all lifts what `pause --all` set, and leaves single agents' pauses."""
    done = connect().post("/v1/resume", agent=_subject(agent, everyone), action=action, reason=reason)
    if as_json:
        print_json(done)
        return
    click.echo(f"Lifted {plural(done['lifted'], 'pause')}.")
    for remaining in done["still_paused"]:
        click.secho(describe_pause(remaining), fg="yellow")
