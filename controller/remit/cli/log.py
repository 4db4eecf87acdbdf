"""`remit log`."""

import json
import sys
import time
from typing import IO, Any

import click

from remit.cli.common import coloured, connect, json_option, print_json
from remit.client.connection import Connection
from remit.text import plural, visible

_PAGE = 2000
_FOLLOW_SECONDS = 0.3


@click.group(invoke_without_command=True)
@click.option("--agent", help="Only this agent's calls, and decisions about it.")
@click.option("--action", metavar="GLOB", help="Only the actions that match.")
@click.option("--status", help="Only this outcome, such as denied or unknown.")
@click.option("--since", metavar="T", help="A time, or a duration ago such as 2h.")
@click.option("--events", is_flag=True, help="Also activations, tokens and expiries.")
@click.option("--limit", type=click.IntRange(min=1), help="The newest N.  [default: 50, or 1000 with --json]")
@click.option("--follow", "-f", is_flag=True, help="Keep printing. With --json, one object a line.")
@json_option
@click.pass_context
def log(context: click.Context, /, limit: int | None, follow: bool, as_json: bool, **filters: Any) -> None:
    """List calls and decisions, oldest first."""
    if context.invoked_subcommand:
        return
    connection, wanted = connect(), limit or (1000 if as_json else 50)
    items = _newest(connection, filters, wanted + 1)
    if len(items) > wanted and not limit and not follow:
        click.secho(f"These are the newest {wanted}; --limit shows more.", dim=True, err=True)
    items = items[-wanted:]
    if as_json and not follow:
        print_json(items)
        return
    while True:
        if items:
            click.echo("\n".join(map(json.dumps if as_json else _line, items)))
            filters["after"] = items[-1]["entry"]
        if not follow:
            return
        if len(items) < _PAGE:
            time.sleep(_FOLLOW_SECONDS)
        items = connection.get("/v1/log", limit=_PAGE, **({"after": 0} | filters))


def _newest(connection: Connection, filters: dict[str, Any], count: int) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    while (size := min(_PAGE, count - len(items))) > 0:
        page = connection.get("/v1/log", limit=size, before=items[0]["entry"] if items else None, **filters)
        items[:0] = page
        if len(page) < size:
            break
    return items


def _line(item: dict[str, Any]) -> str:
    notes = [
        item["kind"] != "call" and " ".join(filter(None, (item["agent"], item.get("subject") or item.get("holder")))),
        item.get("approval") and f"approval {item['approval']}",
        item.get("approved_by") and f"approved by {item['approved_by']}",
        item.get("reason"),
        item["rule"] if item["status"] in ("denied", "parked") else item.get("message"),
    ]
    when = click.style(f"{item['time'][:19].replace('T', ' ')} {item['commit'][:7]:7}", dim=True)
    who_and_what = visible(f"{item['actor']:14} {item['action']:28}")
    return f"{when}  {who_and_what} {coloured(item['status'], 9)} {visible('; '.join(filter(None, notes)))}".rstrip()


@log.command()
@click.option("--anchor", metavar="HASH", help="An earlier head, which must still be in the record.")
@json_option
def verify(anchor: str | None, as_json: bool) -> None:
    """Check that no entry was edited, removed or moved."""
    found = connect().post("/v1/log/verify", anchor=anchor)
    if as_json:
        print_json(found)
    elif found["ok"]:
        click.echo(f"{click.style('Intact', fg='green')}: {plural(found['entries'], 'entry', 'entries')}.")
        click.echo(f"Keep the head elsewhere, to pass as --anchor later: {found['head']}")
    else:
        click.secho("\n".join(f"The record does not verify: {problem}" for problem in found["problems"]), fg="red")
    sys.exit(0 if found["ok"] else 1)


@log.command()
@click.option("--since", metavar="T", default="", help="A time, or a duration ago such as 30d.")
@click.option("--output", "-o", type=click.File("wb", atomic=True), default="-", help="A file, in place of stdout.")
@json_option
def export(since: str, output: IO[bytes], as_json: bool) -> None:
    """Write every entry with its hash: a line of JSON each, or with --json one array."""
    with connect().stream("GET", "/v1/log/export", params={"since": since}) as response:
        held = b"[" if as_json else b""
        for chunk in response.iter_bytes():
            text = held + (chunk.replace(b"\n", b",") if as_json else chunk)
            output.write(text[:-1])
            held = text[-1:]
        output.write(held.rstrip(b",") + b"]\n" if as_json else held)
