"""The inbox and the decisions on it."""

import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from remit.cli import common
from remit.cli.common import connect, json_option, print_json, report, yes_option
from remit.client.connection import Connection, segment
from remit.errors import RemitError
from remit.text import format_duration, plural, visible


def _open_items(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
    try:
        items = connect().get("/v1/inbox")
    except RemitError:
        return []
    return [CompletionItem(item["id"], help=visible(item["title"])) for item in items if item["id"].startswith(start)]


_id_argument = click.argument("item_id", metavar="ID", shell_complete=_open_items)


@click.command()
@json_option
def inbox(as_json: bool) -> None:
    """List what waits for you: first what holds an agent up, then open points."""
    items = connect().get("/v1/inbox")
    if as_json:
        print_json(items)
        return
    blocking = [item for item in items if item["blocking"]]
    points = [item for item in items if not item["blocking"]]
    if not items:
        click.echo("Nothing waits for you.")
    if blocking:
        click.secho(f"{plural(len(blocking), 'item')} blocking: an agent is waiting for you", bold=True)
        common.print_table(("ID", "KIND", "AGENT", "WAITING", "WHAT"), map(_row, blocking))
    if points:
        click.secho(f"{chr(10) if blocking else ''}{plural(len(points), 'open point')}: nothing is held up", bold=True)
        common.print_table(("ID", "KIND", "ABOUT", "AGE", "WHAT"), map(_row, points))
    if items:
        click.secho("\nSee one with `remit show ID`. The start of an id is enough.", dim=True)


def _row(item: dict[str, Any]) -> tuple[object, ...]:
    return (
        item["id"],
        item["kind"],
        item["agent"] or item["system"],
        format_duration(item["waiting_seconds"]),
        item["title"],
    )


def _fetch(connection: Connection, item_id: str) -> dict[str, Any]:
    item: dict[str, Any] = connection.get(f"/v1/inbox/{segment(item_id)}")
    return item


@click.command()
@_id_argument
@json_option
def show(item_id: str, as_json: bool) -> None:
    """Show an approval or an open point in full."""
    item = _fetch(connect(), item_id)
    if as_json:
        print_json(item)
        return
    _print_item(item)
    if item["status"] in ("pending", "open") and item["may_decide"]:
        steps = {
            "approval": "`remit approve ID`, or `remit reject ID --reason …`",
            "proposal": "`remit proposal show ID`",
            "decision": "`remit autopilot pending`",
        }
        click.secho(f"\nNext: {steps.get(item['kind'], '`remit dismiss ID`').replace('ID', item['id'])}", dim=True)


def _print_item(item: dict[str, Any], *, err: bool = False) -> None:
    waited = format_duration(item["waiting_seconds"])
    if item["blocking"]:
        standing = f"blocking: {item['agent'] or item['system']} has been waiting for {waited}"
    else:
        standing = "an open point, which holds nothing up" if item["status"] == "open" else item["status"]
    click.secho(f"{item['kind'].capitalize()} {item['id']}, {standing}", bold=True, err=err)
    if item["kind"] != "approval":
        about = {"Title": item["title"], "About": item["agent"] or item["system"], "From": item["author"]}
        common.print_fields(about | {"For": item["owner"], "Raised": item["created"]}, err=err)
        common.print_quoted(item["detail"], err=err)
        return
    fields = {"Agent": item["agent"], "Action": item["action"], "Does": item.get("description")}
    fields |= {"Target": item.get("target"), "Rule": item.get("rule"), "Reason": item.get("reason")}
    fields |= {"Decided by": item["decided_by"], "Note": item["note"], "Call": item["call"], "Expires": item["expires"]}
    common.print_fields(fields | {"Approver": item["admin_only"] and "an admin only"}, err=err)
    click.secho("Values", dim=True, err=err)
    common.print_value(item["params"], err=err)
    if item.get("diff"):
        common.print_diff(item["diff"], err=err)
    if item.get("plan"):
        from remit.policy.plan_text import as_text

        click.echo(as_text(item["plan"]).rstrip(), err=err)
    if item.get("warning"):
        click.secho(visible(item["warning"]), fg="red", bold=True, err=err)


@click.command()
@_id_argument
@yes_option
@json_option
def approve(item_id: str, yes: bool, as_json: bool) -> None:
    """Let a parked call run, once, with exactly the values shown."""
    connection = connect()
    item = _fetch(connection, item_id)
    if item["status"] == "pending":
        _print_item(item, err=as_json)
        if item["may_decide"]:
            common.confirm("Approve these values?", yes)
    done = connection.post(f"/v1/inbox/{item['id']}/approve", digest=item.get("digest"))
    once = f"It can be used once, until {done['expires']}."
    lasting = "It holds until a commit changes or removes the command."
    report(done, as_json, f"Approved {done['id']}. {once if done['agent'] else lasting}")


@click.command()
@_id_argument
@click.option("--reason", required=True, help="What the agent is told.")
@yes_option
@json_option
def reject(item_id: str, reason: str, yes: bool, as_json: bool) -> None:
    """Refuse a parked call, or take back an approval that is not yet spent."""
    connection = connect()
    item = _fetch(connection, item_id)
    if item["status"] in ("pending", "approved"):
        _print_item(item, err=as_json)
        common.confirm("Reject this call?", yes or not sys.stdin.isatty())
    done = connection.post(f"/v1/inbox/{item['id']}/reject", reason=reason)
    report(done, as_json, f"Rejected {done['id']}.")


@click.command()
@_id_argument
@json_option
def dismiss(item_id: str, as_json: bool) -> None:
    """Take an alert, finding or note off the list."""
    done = connect().post(f"/v1/inbox/{segment(item_id)}/dismiss")
    report(done, as_json, f"Dismissed {done['id']}.")
