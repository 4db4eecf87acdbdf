"""`remit autopilot watch`: a watcher that needs no model."""

import json
import time
from collections.abc import Iterator
from typing import Any

import click

from remit.cli.common import connect, json_option, print_json
from remit.client.connection import Connection, Refused
from remit.errors import Forbidden, RemitError, Unavailable
from remit.text import plural, visible

_WAIT_SECONDS = 30
_RETRY_SECONDS = 10
_PASSING = ("paused", "limited", "unavailable")


@click.command()
@click.option("--once", is_flag=True, help="Keep what is routine now, then stop.")
@json_option
def watch(once: bool, as_json: bool) -> None:
    """Keep routine decisions, as the watcher whose token is in REMIT_TOKEN.

    With --json, print an array after --once, and otherwise one line for each keep.
    """
    connection = connect()
    _require_watcher(connection)
    if once and as_json:
        print_json(list(_keep_routine(connection)))
    elif once:
        count = 0
        for kept in _keep_routine(connection):
            click.echo(visible(kept["notice"]))
            count += 1
        click.echo(f"Kept {plural(count, 'routine decision')}.")
    else:
        _watch_until_stopped(connection, as_json)


def _require_watcher(connection: Connection) -> None:
    try:
        connection.get("/v1/autopilot/watch")
    except Refused as refusal:
        if refusal.http_status != 403:
            raise
        raise Forbidden(
            "watch needs the token of an agent of `kind: watcher`, since its keeps must never pass for a person's; "
            "set REMIT_TOKEN to one from `remit token create --agent watcher`"
        ) from None


def _watch_until_stopped(connection: Connection, as_json: bool) -> None:
    click.echo("Watching for routine decisions. Stop with Ctrl-C.", err=True)
    while True:
        try:
            if connection.get("/v1/autopilot/watch", wait=_WAIT_SECONDS)["work"]:
                for kept in _keep_routine(connection):
                    click.echo(json.dumps(kept) if as_json else visible(kept["notice"]))
        except RemitError as error:
            if not isinstance(error, Unavailable) and error.more.get("status") not in _PASSING:
                raise
            click.echo(f"{visible(str(error))} (trying again in {_RETRY_SECONDS} s)", err=True)
            time.sleep(_RETRY_SECONDS)


def _keep_routine(connection: Connection) -> Iterator[dict[str, Any]]:
    refused: dict[str, dict[str, Any]] = {}
    while listed := [entry["entry"] for entry in _list_pending(connection) if "watcher-keep" in entry["options"]]:
        for entry in listed:
            if entry in refused:  # It is still listed, so nobody else was quicker: policy forbids the keep.
                raise _refusal(refused[entry])
            answer = connection.call("remit.decide", {"entry": entry, "option": "watcher-keep"})
            if answer["status"] == "ok":
                yield answer["result"]
            elif answer["status"] == "denied":
                refused[entry] = answer
            else:
                raise _refusal(answer)


def _list_pending(connection: Connection) -> list[dict[str, Any]]:
    answer = connection.call("remit.pending_decisions", {})
    if answer["status"] != "ok":
        raise _refusal(answer)
    return list(answer["result"])


def _refusal(answer: dict[str, Any]) -> RemitError:
    return RemitError(answer["message"], status=answer["status"])
