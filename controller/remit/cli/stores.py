"""What commands share that work on a store directly, with no controller and no token."""

import getpass
from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)

state_option = click.option("--state", required=True, type=FOLDER, help="The --state of `remit serve`.")
optional_state_option = click.option("--state", type=FOLDER, help="Work on this store directly, with no token.")
database_option = click.option(
    "--database", metavar="URL", envvar="REMIT_DATABASE", help="With --state: its PostgreSQL URL."
)
key_option = click.option(
    "--record-key",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="REMIT_RECORD_KEY_FILE",
    help="The file with the record's key, which all replicas share.  [default: STATE/record.key]",
)


def refuse_database_without(state: Path | None) -> None:
    """The command would go to a controller instead, whose store may be another."""
    source = click.get_current_context().get_parameter_source("database")
    if not state and source is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("--database goes with --state, the folder that `remit serve` was given")


def local_user() -> str:
    try:
        return f"local:{getpass.getuser()}"
    except (KeyError, OSError):  # A container's user often has no name.
        return "local"
