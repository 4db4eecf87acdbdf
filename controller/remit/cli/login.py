"""`remit login` and `remit logout`."""

import json
import os
import sys

import click

from remit.cli.common import read_secret
from remit.client.connection import DEFAULT_URL, Connection, login_file
from remit.text import visible
from remit.upkeep.files import written_whole


@click.command()
@click.argument("url", envvar="REMIT_URL", default=DEFAULT_URL)
@click.option("--sso", is_flag=True, help="Sign in with the company's OpenID provider, in a browser.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="With --sso: the port that the browser returns to."
)
def login(url: str, sso: bool, port: int) -> None:
    """Check a token from stdin or a hidden prompt, or get one with --sso, and save it for the controller at URL."""
    if sso:
        from remit.client.signin import sign_in

        signed_in = sign_in(url, port, _open_in_browser)
        token, until = signed_in["token"], f", until {signed_in['expires']}"
    else:
        token, until = read_secret("Token"), ""
    connection = Connection(url, token)
    holder = connection.get("/v1/whoami")
    file = login_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with written_whole(file) as saved:
        saved.write(json.dumps({"url": connection.url, "token": connection.token}).encode())
    click.echo(visible(f"Signed in to {connection.url} as {holder['kind']} {holder['name']}{until}."))
    if os.environ.get("REMIT_TOKEN", token) not in ("", token):
        click.secho("warning: REMIT_TOKEN is set, and is used in place of this; unset it", fg="yellow", err=True)


def _open_in_browser(address: str) -> None:
    click.echo(f"Sign in at this address, in a browser on this machine:\n\n  {visible(address)}\n", err=True)
    if sys.stdin.isatty():
        import webbrowser

        webbrowser.open(address)


@click.command()
def logout() -> None:
    """Forget the saved token. It stays valid until `remit token revoke`."""
    login_file().unlink(missing_ok=True)
    click.echo("Signed out.")
