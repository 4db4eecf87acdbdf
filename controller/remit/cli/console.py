"""`remit console`."""

import sys
import webbrowser

import click

from remit.cli.common import connect, json_option, print_json
from remit.text import format_duration


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the link.")
@json_option
def console(no_open: bool, as_json: bool) -> None:
    """Print a link that signs you in to the web console, once. On a terminal, open it in a browser too."""
    connection = connect()
    link = connection.post("/v1/console/link")
    # The address that has just worked from here, which `public_url` may not.
    url = connection.url + link["path"]
    if as_json:
        print_json(link | {"url": url})
        return
    click.echo(url)
    click.secho(f"It works once, within {format_duration(link['seconds'])}. Do not share it.", dim=True, err=True)
    if sys.stdout.isatty() and not no_open:
        webbrowser.open(url)
