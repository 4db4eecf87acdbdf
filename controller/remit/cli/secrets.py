"""`remit secret`."""

from pathlib import Path

import click

from remit.cli.common import json_option, read_secret, repo_option, report, write_files
from remit.config.fields import OWN_SYSTEM
from remit.git.trees import ChangedFiles, FolderFiles
from remit.reconciler.loading import require_policy
from remit.setup.deposits import origins_for, seal
from remit.text import did_you_mean


@click.command("set")
@click.argument("system")
@click.argument("name")
@repo_option
@json_option
def set_secret(system: str, name: str, repo: Path, as_json: bool) -> None:
    """Encrypt a value from stdin or a hidden prompt, bound to where SYSTEM is now. It takes only the public key."""
    files = FolderFiles(repo)
    # A mistake in an agent's file must not stand in the way of replacing a leaked secret.
    left_out = dict.fromkeys(path for path in files if path.startswith(("agents/", "roles/", "tests/")))
    config = require_policy(ChangedFiles(files, left_out)).config
    origins = origins_for(config, system, name)
    path, data = seal(config, files, system, name, read_secret(f"Value of {name} for {system}"))
    write_files(repo, {path: data})
    used = [*config.systems[system].secret_names, "webhook", *(["forge", "sso"] if system == OWN_SYSTEM else [])]
    if name not in used:
        click.secho(f"warning: nothing uses a secret '{name}'{did_you_mean(name, used)}", fg="yellow", err=True)
    report({"file": path, "origins": origins}, as_json, f"Wrote {path}, for {' and '.join(origins)} only. Commit it.")
