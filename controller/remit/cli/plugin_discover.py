"""`remit plugin discover`."""

from dataclasses import asdict
from pathlib import Path

import click

from remit.cli.common import connect, json_option, print_json, print_table, repo_option, write_files
from remit.client.connection import segment
from remit.config.files import File, kind_and_name, read_file
from remit.config.plugins import PluginFile
from remit.errors import Invalid, NotFound
from remit.git.trees import FolderFiles
from remit.setup.pinning import pin_tools
from remit.text import plural


@click.command()
@click.argument("system")
@repo_option
@json_option
def discover(system: str, repo: Path, as_json: bool) -> None:
    """Ask the controller for the tools of SYSTEM, an MCP server, and write them into its plugin file."""
    offer = connect().post(f"/v1/systems/{segment(system)}/discover")
    file = _plugin_file(repo, offer["plugin"])
    pinning = pin_tools(file, offer["tools"])
    if pinning.digest:
        write_files(repo, {file.path: pinning.data})
    if as_json:
        report = {key: value for key, value in asdict(pinning).items() if key not in ("data", "digest")}
        print_json({"system": system, "file": file.path, "tools": len(offer["tools"]), **report})
        return
    rows = [("new", name, "") for name in pinning.added]
    rows += [("changed", name, ", ".join(keys)) for name, keys in pinning.changed.items()]
    rows += [("gone", name, "remove it from the file and from any rule") for name in pinning.gone]
    rows += [("skipped", name, why) for name, why in pinning.skipped.items()]
    if rows:
        print_table(("", "", ""), rows)
    outcome = "Read each description and `read_only` in {}, then commit it." if pinning.digest else "{} is unchanged."
    click.echo(f"{system} offers {plural(len(offer['tools']), 'tool')}. {outcome.format(file.path)}")


def _plugin_file(repo: Path, plugin: str) -> File[PluginFile]:
    files = FolderFiles(repo)
    path = next((path for path in files if kind_and_name(path) == ("plugins", plugin)), None)
    if path is None:
        raise NotFound(f"{repo} has no plugins/{plugin}.yaml; run this in a checkout of the config, or set --repo")
    file = read_file(path, files[path], PluginFile)
    if not isinstance(file, File):
        raise Invalid("\n".join(["the plugin has problems to mend first:", *map(str, file)]))
    return file
