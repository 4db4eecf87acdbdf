"""`remit login` and `remit logout`."""

import json
import os

import click

from remit.cli.common import read_secret
from remit.client.connection import DEFAULT_URL, Connection, login_file


@click.command()
@click.argument("url", envvar="REMIT_URL", default=DEFAULT_URL)
def login(url: str) -> None:
    """Check a token from stdin or a hidden prompt, and save it for the controller at URL."""
    connection = Connection(url, read_secret("Token"))
    holder = connection.get("/v1/whoami")
    file = login_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    with open(file, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as saved:
        json.dump({"url": connection.url, "token": connection.token}, saved)
    click.echo(f"Signed in to {connection.url} as {holder['kind']} {holder['name']}.")


@click.command()
def logout() -> None:
    """Forget the saved token. It stays valid until `remit token revoke`."""
    login_file().unlink(missing_ok=True)
    click.echo("Signed out.")
