"""`remit log`."""

import json
import time
from typing import IO, Any

import click

from remit.cli import log_upkeep
from remit.cli.common import coloured, connect, json_option, print_json
from remit.cli.progress import progress_bar
from remit.client.connection import Connection
from remit.errors import RemitError, Unavailable
from remit.text import to_the_second, visible

_PAGE = 2000
_BEHIND = 1000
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
        if any(context.params.values()):
            raise click.UsageError(f"put options after `{context.invoked_subcommand}`; these apply only to the list")
        return
    connection, wanted = connect(), limit or (1000 if as_json else 50)
    cursor = connection.get("/v1/log/follow")["cursor"] if follow else ""
    items = _newest(connection, filters, wanted + 1)
    if len(items) > wanted and not limit and not follow:
        click.secho(f"These are the newest {wanted}; --limit shows more.", dim=True, err=True)
    items = items[-wanted:]
    if as_json and not follow:
        print_json(items)
        return
    shown = {item["entry"] for item in items}
    while True:
        if items:
            click.echo("\n".join(map(json.dumps if as_json else _line, items)))
        if not follow:
            return
        if len(items) < _BEHIND:
            time.sleep(_FOLLOW_SECONDS)
        news = _read_on(connection, cursor, filters)
        items, cursor = [item for item in news["items"] if item["entry"] not in shown], news["cursor"]


def _read_on(connection: Connection, cursor: str, filters: dict[str, Any]) -> Any:
    """Waits out a restart of the controller or its database."""
    waiting = False
    while True:
        try:
            return connection.get("/v1/log/follow", cursor=cursor, **filters)
        except RemitError as error:
            if error.http_status != Unavailable.http_status:
                raise
            if not waiting:
                click.secho(visible(f"Waiting: {error}"), dim=True, err=True)
        waiting = True
        time.sleep(_FOLLOW_SECONDS)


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
    when = click.style(f"{to_the_second(item['time'])} {item['commit'][:7]:7}", dim=True)
    who_and_what = visible(f"{item['actor']:14} {item['action']:28}")
    return f"{when}  {who_and_what} {coloured(item['status'], 9)} {visible('; '.join(filter(None, notes)))}".rstrip()


log.add_command(log_upkeep.verify)
log.add_command(log_upkeep.anchor)
log.add_command(log_upkeep.archive)


@log.command()
@click.option("--since", metavar="T", default="", help="A time, or a duration ago such as 30d.")
@click.option("--output", "-o", type=click.File("wb", atomic=True), default="-", help="A file, in place of stdout.")
@json_option
def export(since: str, output: IO[bytes], as_json: bool) -> None:
    """Write every entry with its hash: a line of JSON each, or with --json one array."""
    with (
        progress_bar("Exporting", wanted=output.seekable() and not output.isatty()) as progress,
        connect().stream("GET", "/v1/log/export", params={"since": since, "count": bool(progress)}) as response,
    ):
        held, done = b"[" if as_json else b"", 0
        inert = (visible(text, keep="\n").encode() for text in response.iter_text())
        for chunk in inert if output.isatty() else response.iter_bytes():
            if progress:
                progress(done := done + chunk.count(b"\n"), int(response.headers["Remit-Entries"]))
            text = held + (chunk.replace(b"\n", b",") if as_json else chunk)
            output.write(text[:-1])
            held = text[-1:]
        output.write(held.rstrip(b",") + b"]\n" if as_json else held)
