"""Run the benchmarks, printing each as a Markdown table."""

import importlib
import tempfile
from pathlib import Path

import click

from benchmarks import report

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
@click.option("--write", is_flag=True, help="Put the results into docs/performance.md.")
def main(suites: tuple[str, ...], seconds: int, folder: str, write: bool) -> None:
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=folder) as shared:
        for name in suites or SUITES:
            rows = _run_suite(name, shared, seconds)
            if write:
                report.publish(name, rows)


def _run_suite(name: str, shared: str, seconds: int) -> list[report.Row]:
    """What suites share lies beside their own folders."""
    suite, rows = importlib.import_module(f"benchmarks.{name}"), []
    click.echo(f"\n## {suite.TITLE}\n")
    with tempfile.TemporaryDirectory(dir=shared) as scratch:
        for row in suite.measure(Path(scratch).resolve(), seconds):
            click.echo(report.table_lines(row, first=not rows))
            rows.append(row)
    return rows


main()
