"""`remit log verify`, `anchor` and `archive`."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from remit.cli.common import Seconds, connect, json_option, print_json, report
from remit.cli.progress import Progress, progress_bar
from remit.cli.stores import (
    FOLDER,
    database_option,
    key_option,
    local_user,
    optional_state_option,
    refuse_database_without,
    state_option,
)
from remit.cli.upkeep import entries
from remit.errors import Invalid, Unavailable
from remit.text import plural, visible


@click.command()
@click.option(
    "--anchor", "head", metavar="HASH", default="", help="An earlier head, which must still be in the record."
)
@optional_state_option
@database_option
@key_option
@click.option("--repo", metavar="PATH_OR_URL", help="With --state: where the anchors are. By default, as last served.")
@click.option(
    "--archive", type=click.Path(exists=True, file_okay=False, path_type=Path), help="With --state: check it too."
)
@json_option
def verify(
    head: str,
    state: Path | None,
    database: str | None,
    record_key: Path | None,
    repo: str | None,
    archive: Path | None,
    as_json: bool,
) -> None:
    """Check that no entry was edited, removed or moved, and that the record reaches its anchor in git."""
    refuse_database_without(state)
    if not state and (repo or archive):
        raise click.UsageError("--repo and --archive go with --state")
    if not re.fullmatch(r"([0-9a-f]{64})?", head := head.strip().lower()):
        raise Invalid("--anchor takes the 64 hex digits of a head that `remit log verify` printed")
    with progress_bar("Verifying") as progress:
        if state:
            from remit.upkeep.checking import check_offline

            found = check_offline(state, database, record_key, repo, head, progress, archive)
        else:
            found = _watch(head, progress) if progress else connect().post("/v1/log/verify", anchor=head)
    if as_json:
        print_json(found)
    elif found["ok"]:
        _print_intact(found)
    else:
        _print_problems(found["problems"])
    sys.exit(0 if found["ok"] else 1)


def _watch(head: str, progress: Progress) -> Any:
    with connect().stream("GET", "/v1/log/verify/progress", params={"anchor": head}) as response:
        for line in map(json.loads, response.iter_lines()):
            if "ok" in line:
                return line
            if "message" in line:
                raise Unavailable(line["message"])
            progress(line["done"], line["total"])
    raise Unavailable("the controller broke off; verify again")


def _print_intact(found: dict[str, Any]) -> None:
    click.echo(f"{click.style('Intact', fg='green')}: {entries(found['entries'])}.")
    if found["archived"]:
        checked = found["archived_checked"]
        about = f"of which the folder holds {checked:,}, intact" if checked else "which --state and --archive check"
        click.echo(f"Archived before them: {entries(found['archived'])}, {about}.")
    anchored = found["anchor"] or {}
    if anchored.get("fetch_error"):
        click.secho(visible(f"The newest anchor could not be fetched: {anchored['fetch_error']}"), fg="yellow")
    if anchored.get("time"):
        click.echo(f"It reaches the anchor of {anchored['time']} in {anchored['ref']}.")
    else:
        click.echo("No anchor in git was " + ("found." if anchored else "looked for; --repo says where they are."))
    click.echo(f"Keep the head elsewhere, to pass as --anchor later: {found['head']}")


def _print_problems(problems: list[str]) -> None:
    for problem in problems:
        click.secho(visible(f"The record does not verify: {problem}"), fg="red")


@click.command()
@click.option(
    "--accept-loss", metavar="REASON", help="Stop looking for anchored entries that are gone, and record why."
)
@json_option
def anchor(accept_loss: str | None, as_json: bool) -> None:
    """Anchor the record in the config repository now."""
    if accept_loss is not None and not accept_loss.strip():
        raise click.UsageError("--accept-loss takes the reason, which goes into the record")
    made = connect().post("/v1/log/anchor", accept_loss=accept_loss)
    if as_json:
        print_json(made)
    else:
        click.echo(f"Anchored in {made['ref']}.")
        _print_problems(made["problems"])
    sys.exit(1 if made["problems"] else 0)


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--older-than", required=True, type=Seconds(), help="How long entries stay, such as 90d.")
@state_option
@database_option
@key_option
@json_option
def archive(
    folder: Path, older_than: float, state: Path, database: str | None, record_key: Path | None, as_json: bool
) -> None:
    """Move old entries into files in FOLDER, and delete state that is long over, as `serve --retain` does."""
    import asyncio

    from remit.store.opening import open_existing, open_store
    from remit.upkeep import retention

    async def run() -> dict[str, int]:
        with open_existing(state, database, record_key):
            async with open_store(state, database, key_file=record_key) as store:
                return await retention.apply(store, older_than, folder, local_user())

    with progress_bar("Archiving"):
        done = asyncio.run(run())
    report(done, as_json, f"Archived {entries(done['archived'])}, and pruned {plural(done['pruned'], 'finished row')}.")
