"""Run the benchmarks, printing each as a Markdown table."""

import importlib
import tempfile
from pathlib import Path

import click

SUITES = (
    "side_by_side",
    "other_calls",
    "at_scale",
    "replicas",
    "config_work",
    "commands",
    "console_pages",
    "record_work",
)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option("--seconds", default=5, show_default=True, help="The length of each run of load.")
@click.option("--folder", default=".", help="Where the store goes. A RAM disk would flatter it.")
def main(suites: tuple[str, ...], seconds: int, folder: str) -> None:
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=folder) as shared:
        for name in suites or SUITES:
            _print_suite(name, shared, seconds)


def _print_suite(name: str, shared: str, seconds: int) -> None:
    """What suites share lies beside their own folders."""
    suite = importlib.import_module(f"benchmarks.{name}")
    click.echo(f"\n## {suite.TITLE}\n")
    with tempfile.TemporaryDirectory(dir=shared) as scratch:
        for number, row in enumerate(suite.measure(Path(scratch).resolve(), seconds)):
            if not number:
                click.echo(f"| {' | '.join(row)} |\n|{' --- |' * len(row)}")
            click.echo(f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:,}' for cell in row.values())} |")


main()
