"""`remit serve`."""

import logging
from pathlib import Path
from typing import Any

import click

from remit.cli.common import Seconds
from remit.cli.upkeep import schedule_from, serve_options
from remit.text import visible


class _Lines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return visible(super().formatMessage(record))


def _host_and_port(context: click.Context, _: click.Parameter, text: str) -> tuple[str, int]:
    host, _colon, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter("write it like 127.0.0.1:8700")
    return host.strip("[]") or "127.0.0.1", int(port)


@click.command(context_settings={"show_default": True})
@click.option("--repo", required=True, metavar="PATH_OR_URL", help="The config repository. Only its commits are read.")
@click.option(
    "--state",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the store and the mirror.",
)
@click.option("--branch", default="main", help="The branch to apply.")
@click.option(
    "--listen", default="127.0.0.1:8700", callback=_host_and_port, metavar="HOST:PORT", help="Where to serve."
)
@click.option("--interval", default="5s", type=Seconds(), help="How often to look at the branch.")
@click.option("--database", metavar="URL", envvar="REMIT_DATABASE", help="A PostgreSQL URL, in place of SQLite.")
@serve_options
def serve(
    repo: str,
    state: Path,
    branch: str,
    listen: tuple[str, int],
    interval: float,
    database: str | None,
    record_key: Path | None,
    **upkeep: Any,
) -> None:
    """Run the controller."""
    import uvloop

    from remit.server.app import serve as run
    from remit.server.controller import Options

    handler = logging.StreamHandler()
    handler.setFormatter(_Lines("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("remit").setLevel(logging.INFO)
    uvloop.run(
        run(Options(repo, state.resolve(), branch, *listen, interval, database, record_key, schedule_from(**upkeep)))
    )
