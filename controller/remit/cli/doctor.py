"""`remit doctor run`."""

import sys
from typing import Any

import click

from remit.cli.common import coloured, connect, json_option, print_json, print_quoted
from remit.errors import Invalid
from remit.text import plural, visible

_STANDINGS = {"queued": "follows once the open proposal is decided", "open": "already in the inbox"}


@click.command()
@click.option("--agent", help="Which doctor, if there are several.")
@json_option
def run(agent: str | None, as_json: bool) -> None:
    """Review every agent now, and put what is new in the inbox.

    With a doctor's token it runs here, as that agent. With an admin's or approver's, the controller runs it.
    """
    connection = connect()
    if connection.token.startswith("remit_agent_"):
        from remit.doctor.review import review

        if agent and agent != connection.get("/v1/me")["agent"]:
            raise Invalid(f"this token is not {agent}'s; leave out --agent, or use an admin's token")
        done = review(connection)
    else:
        done = connection.post("/v1/doctor/run", agent=agent)
    print_json(done) if as_json else _show(done)
    if done["model"] and not done["model"]["finished"]:
        sys.exit(1)


def _show(done: dict[str, Any]) -> None:
    news = plural(len(done["raised"]), "new point") if done["raised"] else "nothing new"
    click.echo(f"{done['doctor']} reviewed {plural(len(done['reviewed']), 'agent')}: {news}.")
    for item in done["raised"]:
        click.echo(f"\n{coloured(item['kind'])} {item['id']}  {click.style(visible(item['title']), bold=True)}")
        print_quoted(item["evidence"])
        command = "proposal show" if "commit" in item else "show"
        cause = f"The cause is the {item['cause']}." if item["cause"] else "The model raised this."
        click.echo(f"  {cause} See `remit {command} {item['id']}`.")
    if done["known"]:
        click.echo("\nNot said again:")
    for item in done["known"]:
        click.echo(f"  {visible(item['title'])} ({_STANDINGS.get(item['status'], item['status'])})")
    if model := done["model"]:
        ending = "finished" if model["finished"] else "was stopped"
        click.echo(
            f"\nThe model {ending} after {plural(model['turns'], 'turn')} and {plural(model['tokens'], 'token')}:"
        )
        print_quoted(model["summary"])
