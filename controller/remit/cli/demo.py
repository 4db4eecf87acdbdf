"""`remit demo`."""

import click

from remit.cli.common import interactive
from remit.demo.story import play


@click.command()
def demo() -> None:
    """Run the real controller on a copy of the example, and narrate. On a terminal it then stays up."""
    play(stay=interactive())
