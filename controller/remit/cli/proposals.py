"""`remit proposal`."""

import sys
from typing import Any

import click

from remit.cli import common
from remit.cli.common import connect, json_option, print_json, report
from remit.client.connection import segment
from remit.text import visible

_id_argument = click.argument("proposal_id", metavar="ID")


@click.group()
def proposal() -> None:
    """Review changes that agents and Remit have proposed."""


@proposal.command("list")
@click.option("--open", "only_open", is_flag=True, help="Leave out the decided ones.")
@json_option
def list_proposals(only_open: bool, as_json: bool) -> None:
    """List proposals, those that wait first."""
    found = connect().get("/v1/proposals", only_open=only_open)
    if as_json:
        print_json(found)
    elif not found:
        click.echo("There are no proposals.")
    else:
        rows = [
            (each["id"], each["status"], each["agent"] or each["system"], each["author"], each["title"])
            for each in found
        ]
        common.print_table(("ID", "STATUS", "ABOUT", "FROM", "TITLE"), rows)


@proposal.command()
@_id_argument
@json_option
def show(proposal_id: str, as_json: bool) -> None:
    """Show the diff against the running version, the change in access and a replay of recorded calls."""
    view = connect().get(f"/v1/proposals/{segment(proposal_id)}")
    if as_json:
        print_json(view)
        return
    click.secho(f"Proposal {view['id']}, {view['status'].replace('_', ' ')}", bold=True)
    fields = {"Title": view["title"], "About": view["agent"] or view["system"], "From": view["author"]}
    fields |= {"Commit": view["commit"], "Running": view["running"], "Pull request": view["pull_url"]}
    fields |= {"Decided by": view["decided_by"], "Reason": view["reason"], "Merged as": view["merge_commit"]}
    common.print_fields(fields | {"Needs": view.get("needs_admin") and f"an admin, because {view['needs_admin']}"})
    common.print_quoted(view["rationale"])
    click.echo()
    common.print_diff(view["diff"])
    _print_effects(view)
    if view["may_accept"]:
        against = f" --against {view['against']}" if view["stale"] else ""
        click.secho(f"\nNext: remit proposal accept {view['id']} --commit {view['commit']}{against}", dim=True)


def _print_effects(view: dict[str, Any]) -> None:
    from remit.policy.plan_text import as_text

    if view["plan"]:
        click.echo("\n" + as_text(view["plan"] | {"replay": view["replay"]}).rstrip())
    for problem in view["problems"]:
        click.secho(f"Not valid now: {visible(problem)}", fg="red")
    if view["moved"]:
        click.secho(f"\n{view['branch']} has moved. Only the commit above can be accepted.", fg="yellow")
    if view["stale"]:
        click.secho(f"\nStale: {visible('; '.join(view['stale_reasons']))}.", fg="red", bold=True)
        if view["undoes"]:
            click.echo("Accepting it would undo this:")
            common.print_diff(view["undoes"])
        if view["pulls_in"]:
            click.echo(f"Accepting it would pull in this:\n{as_text(view['pulls_in']).rstrip()}")


@proposal.command()
@_id_argument
@click.option("--commit", required=True, metavar="SHA", help="The commit that you reviewed.")
@click.option("--against", metavar="SHA", help="For a stale proposal: the running commit that you compared it with.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@json_option
def accept(proposal_id: str, commit: str, against: str | None, as_json: bool) -> None:
    """Write exactly the reviewed files to the branch. Exits 3 if the forge has yet to merge them."""
    done = connect().post(f"/v1/proposals/{segment(proposal_id)}/accept", commit=commit, against=against)
    if as_json:
        print_json(done)
    elif done["status"] != "accepted":
        click.echo(visible(done["message"]))
    else:
        state = "is active" if done["active"] else "is not active yet"
        click.echo(f"Accepted {done['id']}. The merge {done['merge_commit'][:12]} {state}.")
        for problem in done["problems"]:
            click.secho(visible(problem), fg="red")
    sys.exit(0 if done["status"] == "accepted" else common.PARKED)


@proposal.command()
@_id_argument
@click.option("--reason", default="", help="Kept with the proposal.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@json_option
def reject(proposal_id: str, reason: str, as_json: bool) -> None:
    """Refuse a proposal. If it is merged all the same, Remit holds that commit."""
    done = connect().post(f"/v1/proposals/{segment(proposal_id)}/reject", reason=reason)
    report(done, as_json, f"Rejected {done['id']}.")
