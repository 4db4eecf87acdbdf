"""`remit token`: through a controller, or with `--state` on the store itself."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from remit.cli.common import Seconds, connect, json_option, print_json, print_table, report
from remit.cli.stores import database_option, key_option, local_user, optional_state_option, refuse_database_without

if TYPE_CHECKING:
    from remit.store.transaction import Transaction


def _on_store(state: Path, database: str | None, record_key: Path | None, job: Callable[["Transaction"], Any]) -> Any:
    import asyncio

    from remit.store.opening import open_store

    async def run() -> Any:
        async with open_store(state, database, key_file=record_key) as store:
            return await store.write(job)

    return asyncio.run(run())


def _on_existing(
    state: Path, database: str | None, record_key: Path | None, job: Callable[["Transaction"], Any]
) -> Any:
    from remit.store.opening import open_existing

    with open_existing(state, database, record_key):
        return _on_store(state, database, record_key, job)


@click.group()
def token() -> None:
    """Create, list and revoke tokens."""


@token.command()
@click.option("--agent", help="The agent that it stands for.")
@click.option("--operator", help="The operator that it stands for.")
@click.option("--ttl", type=Seconds(), help="How long it lasts, such as 30d. By default, until it is revoked.")
@optional_state_option
@database_option
@key_option
@json_option
def create(
    agent: str,
    operator: str,
    ttl: float | None,
    state: Path | None,
    database: str | None,
    record_key: Path | None,
    as_json: bool,
) -> None:
    """Print a new token. It is not shown again."""
    refuse_database_without(state)
    if bool(agent) == bool(operator):
        raise click.UsageError("give either --agent or --operator")
    kind: Literal["agent", "operator"] = "agent" if agent else "operator"
    if state:
        from remit.store import tokens

        issued = _on_store(
            state, database, record_key, lambda tx: tokens.issue(tx, kind, agent or operator, local_user(), ttl)
        )
    else:
        issued = connect().post("/v1/tokens", kind=kind, name=agent or operator, ttl=ttl)
    report(issued, as_json, issued["token"])


@token.command("list")
@optional_state_option
@database_option
@key_option
@json_option
def list_tokens(state: Path | None, database: str | None, record_key: Path | None, as_json: bool) -> None:
    """List tokens, without their values."""
    refuse_database_without(state)
    if state:
        from remit.store import tokens

        listed = _on_existing(state, database, record_key, lambda tx: tokens.describe(tx.db, time.time()))
    else:
        listed = connect().get("/v1/tokens")
    if as_json:
        print_json(listed)
    else:
        keys = ("id", "kind", "name", "status", "issuer", "created", "expires")
        print_table([key.upper() for key in keys], ([item[key] for key in keys] for item in listed))


@token.command()
@click.argument("id_or_token", metavar="ID")
@optional_state_option
@database_option
@key_option
@json_option
def revoke(id_or_token: str, state: Path | None, database: str | None, record_key: Path | None, as_json: bool) -> None:
    """Revoke a token for good, by its id or its value."""
    refuse_database_without(state)
    if state:
        from remit.store import tokens

        def job(tx: "Transaction") -> dict[str, Any]:
            return tokens.revoke_one(tx, tokens.find(tx.db, id_or_token), local_user())

        revoked = _on_existing(state, database, record_key, job)
    else:
        revoked = connect().post("/v1/tokens/revoke", token=id_or_token)
    report(revoked, as_json, f"Revoked token {revoked['id']} of {revoked['kind']} {revoked['name']}.")
