"""`remit plugin import`."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import click

from remit.catalogue.importing.importer import import_document
from remit.catalogue.importing.report import Imported, Omission, Selection
from remit.cli.common import json_option, print_json, repo_option, write_files
from remit.config.files import kind_and_name
from remit.errors import Invalid, RemitError
from remit.text import visible

_PLACES_SHOWN = 3


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--name", default="", help="The plugin's name. MCP servers keep their own without it.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only operations with this tag. Repeatable.")
@click.option("--only", multiple=True, metavar="PATTERN", help="Only those that match. Repeatable.")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Not those that match. Repeatable.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@repo_option
@json_option
def command(
    file: BinaryIO,
    name: str,
    tags: tuple[str, ...],
    only: tuple[str, ...],
    exclude: tuple[str, ...],
    force: bool,
    repo: Path,
    as_json: bool,
) -> None:
    """Write a plugin from OpenAPI 3, Swagger 2.0, a Covey manifest or an mcpServers file. FILE may be - for stdin.

    A pattern matches an action's name, its operationId, its path or "METHOD path", with * for any characters.
    """
    try:
        report = import_document(file.read(), name, Selection(tags, only, exclude))
    except RemitError as error:
        raise Invalid(f"{file.name}: {error}") from None
    existing = _same_names(repo, report)
    if existing and not force:
        raise RemitError(f"this would replace {', '.join(existing)}; choose another --name, or pass --force")
    write_files(repo, {path: text.encode() for path, text in report.files.items()})
    for path in existing:
        if path not in report.files:
            (repo / path).unlink()
    if as_json:
        print_json(asdict(report) | {"files": list(report.files), "expressed": report.expressed})
    else:
        _print(report)


def _same_names(repo: Path, report: Imported) -> list[str]:
    """Files that hold the same plugins or systems, whichever suffix they have."""
    wanted = {kind_and_name(path) for path in report.files}
    present = [path.relative_to(repo).as_posix() for kind in ("plugins", "systems") for path in repo.glob(f"{kind}/*")]
    return sorted(path for path in present if kind_and_name(path) in wanted)


def _print(report: Imported) -> None:
    click.echo(f"Imported {report.expressed:,} of {report.selected:,} from {report.format}.")
    sections = {
        "Wrote": list(report.files),
        "Skipped": [f"{each.where}: {each.what}" for each in report.skipped],
        "Left out or loosened": _grouped(report.notes),
        "Next": report.next_steps,
    }
    for title, lines in sections.items():
        if lines:
            click.secho(f"\n{title}:", bold=True)
            click.echo("\n".join(f"  {visible(line)}" for line in lines))


def _grouped(notes: list[Omission]) -> list[str]:
    places = defaultdict(list)
    for note in notes:
        places[note.what].append(note.where)
    lines = []
    for what, where in places.items():
        more = f" and {len(where) - _PLACES_SHOWN:,} more (--json lists all)" if where[_PLACES_SHOWN:] else ""
        lines.append(f"{', '.join(where[:_PLACES_SHOWN])}{more}: {what}")
    return lines
