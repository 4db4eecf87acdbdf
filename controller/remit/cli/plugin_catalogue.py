"""`remit plugin search`, `install` and `update`."""

from collections import ChainMap
from pathlib import Path
from typing import Any

import click

from remit.catalogue import installing
from remit.catalogue.index import BUNDLED, Catalogue
from remit.catalogue.installing import Installation
from remit.cli.common import json_option, print_json, print_table, repo_option, write_files
from remit.errors import NotFound
from remit.git.trees import FolderFiles
from remit.text import visible

catalogue_option = click.option(
    "--catalogue",
    metavar="URL",
    callback=lambda context, parameter, location: None if location is None else Catalogue(location),
    help=f"The URL or path of a catalogue's index.  [default: an installed plugin's source, or else {BUNDLED}]",
)
force_option = click.option("--force", is_flag=True, help="Replace a plugin file that has edits of your own.")


@click.command()
@click.argument("words", nargs=-1)
@catalogue_option
@repo_option
@json_option
def search(words: tuple[str, ...], catalogue: Catalogue | None, repo: Path, as_json: bool) -> None:
    """List a catalogue's plugins, or those whose name or description holds WORDS."""
    catalogue = catalogue or Catalogue()
    locked = installing.locked_plugins(FolderFiles(repo))
    installed = {name: entry.version for name, entry in locked.items() if entry.source == catalogue.source}
    found = [
        {
            "name": listing.name,
            "version": listing.release().version,
            "installed": installed.get(listing.name),
            "description": listing.description,
        }
        for listing in catalogue.search(" ".join(words))
    ]
    if as_json:
        print_json(found)
    elif found:
        print_table([key.upper() for key in found[0]], [list(row.values()) for row in found])
    else:
        click.echo("No plugin matches. `remit plugin import` makes one from an OpenAPI document.")


@click.command()
@click.argument("name", metavar="NAME[@VERSION]")
@catalogue_option
@force_option
@repo_option
@json_option
def install(name: str, catalogue: Catalogue | None, force: bool, repo: Path, as_json: bool) -> None:
    """Copy a plugin into plugins/, and pin its checksum in catalogue.lock."""
    name, _, version = name.partition("@")
    done = installing.install(catalogue, name, FolderFiles(repo), version=version or None, force=force)
    write_files(repo, done.files)
    if as_json:
        print_json(_as_json(done))
        return
    click.echo(visible(_summary(done)))
    if done.files and not done.previous:
        click.echo(f"Commit them, then set up a system with `remit connect {name}`.")


@click.command()
@click.argument("name", required=False)
@catalogue_option
@force_option
@repo_option
@json_option
def update(name: str | None, catalogue: Catalogue | None, force: bool, repo: Path, as_json: bool) -> None:
    """Move NAME, or every installed plugin, to its newest version. If one is refused, none is changed."""
    written: dict[str, bytes] = {}
    files = ChainMap(written, FolderFiles(repo))  # type: ignore[arg-type]
    updates = []
    for each in [name] if name else _installed_from(catalogue, files):
        updates.append(installing.update(catalogue, each, files, force=force))
        written |= updates[-1].files
    write_files(repo, written)
    if as_json:
        print_json([_as_json(done) for done in updates])
        return
    for done in updates:
        click.echo(visible(_summary(done)))
    if written:
        click.echo("A grant with * covers new actions too. See who gains what with `remit plan HEAD`, then commit.")
    elif not updates:
        click.echo("No plugin here is from a catalogue.")


def _installed_from(catalogue: Catalogue | None, files: ChainMap[str, bytes]) -> list[str]:
    # Another catalogue's plugin of the same name is another plugin, so a change of source is asked for by name.
    locked = installing.locked_plugins(files)
    names = [name for name, entry in locked.items() if catalogue is None or entry.source == catalogue.source]
    if catalogue and not names:
        raise NotFound(f"no plugin here is from {catalogue.source}; to take one from there in future, give its NAME")
    return names


def _summary(done: Installation) -> str:
    if not done.files:
        return f"{done.name} {done.locked.version} is installed already."
    was = f" (was {done.previous.version})" if done.previous and done.previous != done.locked else ""
    return f"{done.name} {done.locked.version}{was} from {done.locked.source}: wrote {' and '.join(done.files)}."


def _as_json(done: Installation) -> dict[str, Any]:
    previous = done.previous and done.previous.version
    return {"name": done.name, **done.locked.model_dump(), "previous": previous, "written": list(done.files)}
