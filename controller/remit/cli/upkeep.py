"""`remit backup`, `remit restore` and `remit migrate`, and the options of `remit serve` that concern the store."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from remit.cli.common import Seconds, json_option, print_json
from remit.cli.progress import progress_bar
from remit.cli.stores import FOLDER, database_option, key_option, local_user, state_option
from remit.text import plural, visible

if TYPE_CHECKING:
    from remit.upkeep.service import Schedule

F = TypeVar("F", bound=Callable[..., Any])


def entries(count: int) -> str:
    return plural(count, "entry", "entries")


@click.command()
@click.argument("folder", type=FOLDER)
@state_option
@database_option
@key_option
@click.option("--without-key", is_flag=True, help="Leave the record's key out. Restoring then needs --record-key.")
@json_option
def backup(
    folder: Path, state: Path, database: str | None, record_key: Path | None, without_key: bool, as_json: bool
) -> None:
    """Copy the store into a new FOLDER and verify the copy. Controllers keep running."""
    from remit.upkeep.backups import back_up

    with progress_bar("Backing up"):
        found = back_up(state, database, record_key, folder, with_key=not without_key)
    if as_json:
        print_json({"ok": not found.problems, "folder": str(folder), **asdict(found)})
    elif found.problems:
        click.secho(
            visible(f"{folder} holds the backup, but its record does not verify: {found.problems[0]}"), fg="red"
        )
    else:
        click.echo(visible(f"Backed up to {folder}; its {entries(found.entries)} verify."))
    sys.exit(1 if found.problems else 0)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@state_option
@database_option
@key_option
@click.option("--keep-tokens", is_flag=True, help="Keep its tokens valid, even any that were revoked after it.")
@click.option("--even-if-broken", is_flag=True, help="Restore a record that does not verify.")
@json_option
def restore(
    folder: Path,
    state: Path,
    database: str | None,
    record_key: Path | None,
    keep_tokens: bool,
    even_if_broken: bool,
    as_json: bool,
) -> None:
    """Make a new store from the backup in FOLDER. It never replaces one."""
    import asyncio

    from remit.upkeep import backups

    with progress_bar("Restoring"):
        done = asyncio.run(
            backups.restore(
                folder, state, database, record_key, local_user(), keep_tokens=keep_tokens, broken=even_if_broken
            )
        )
    if as_json:
        print_json(done)
        return
    click.echo(
        f"Restored {entries(done['entries'])}, up to {done['newest'] or 'the start'}. Later pauses are not in it."
    )
    if done["voided_approvals"]:
        click.echo(f"Voided {plural(done['voided_approvals'], 'approval')}, which may have been spent since.")
    if done["revoked_tokens"]:
        click.echo(f"Revoked {plural(done['revoked_tokens'], 'token')}; start with `remit token create --state`.")
    click.echo("Once a controller runs, `remit log verify` shows whether anchored entries were lost.")


@click.command()
@state_option
@click.option("--database", metavar="URL", envvar="REMIT_DATABASE", required=True, help="An empty PostgreSQL database.")
@key_option
@json_option
def migrate(state: Path, database: str, record_key: Path | None, as_json: bool) -> None:
    """Move the SQLite store of a stopped controller to PostgreSQL."""
    from remit.upkeep.backups import MOVED_FILE, move_to_postgres

    with progress_bar("Moving"):
        found = move_to_postgres(state, database, record_key)
    if as_json:
        print_json(asdict(found))
        return
    click.echo(visible(f"Moved the store. The old file is kept as {state / MOVED_FILE}."))
    for problem in found.problems:
        click.secho(f"Its record did not verify before, and does not now: {problem}", fg="red")
    click.echo("Start `remit serve` with --database, and give every other replica the same --record-key.")


def serve_options(command: F) -> F:
    """Adds `record_key`, and what `schedule_from` takes."""
    options = [
        key_option,
        click.option("--anchor-every", default="10m", type=Seconds(), help="How often to anchor the record in git."),
        click.option("--no-anchors", is_flag=True, help="Never push an anchor."),
        click.option("--retain", type=Seconds(), help="Move older entries to --archive. By default all are kept."),
        click.option("--archive", type=FOLDER, help="With --retain: a folder for the archive files."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def schedule_from(anchor_every: float, no_anchors: bool, retain: float | None, archive: Path | None) -> "Schedule":
    from remit.upkeep.service import Schedule

    if bool(retain) != bool(archive):
        raise click.UsageError("give --retain and --archive together: how long entries stay, and where they go then")
    return Schedule(None if no_anchors else anchor_every, retain, archive)
