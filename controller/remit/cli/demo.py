"""`remit demo`."""

import sys

import click

from remit.demo.story import play


@click.command()
def demo() -> None:
    """Run the real controller on a copy of the example, and narrate. On a terminal it then stays up."""
    play(stay=sys.stdin.isatty() and sys.stdout.isatty())
