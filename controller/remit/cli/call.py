"""`remit call`."""

import os
import sys

import click

from remit.cli.common import PARKED, coloured, connect, json_option, print_json, print_value
from remit.text import visible


@click.command()
@click.argument("action")
@click.option("--params", default="{}", metavar="JSON", help="The parameters, or - to read them from stdin.")
@click.option("--wait", is_flag=True, help="If the call is parked, wait for the decision and then run it.")
@click.option("--idempotency-key", metavar="KEY", help="A retry with the same key returns the recorded answer.")
@json_option
def call(action: str, params: str, wait: bool, idempotency_key: str | None, as_json: bool) -> None:
    """Call ACTION as the agent whose token is in REMIT_TOKEN. Exits 3 if the call is parked."""
    if idempotency_key and not (idempotency_key.isascii() and idempotency_key.isprintable()):
        raise click.BadParameter("use printable ASCII", param_hint="--idempotency-key")
    connection = connect()
    body = sys.stdin.buffer.read() if params == "-" else os.fsencode(params)
    answer = connection.call(action, body, idempotency_key)
    while wait and answer["status"] == "parked":
        click.echo(f"Waiting for approval {answer['approval']}.", err=True)
        while (status := connection.get(f"/v1/approvals/{answer['approval']}", wait=30)["status"]) == "pending":
            pass
        if status in ("approved", "rejected"):
            answer = connection.call(action, body, idempotency_key)
        else:
            answer |= {
                "status": status,
                "message": f"Approval {answer['approval']} is {status}; this call did not run.",
            }
    if as_json:
        print_json(answer)
    else:
        if answer["status"] != "ok":
            click.echo(f"{coloured(answer['status'])}: {visible(answer['message'])}")
        if "result" in answer:
            print_value(answer["result"])
    sys.exit({"ok": 0, "parked": PARKED}.get(answer["status"], 1))
