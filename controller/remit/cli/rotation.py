"""`remit secret rotate-key` and `remit secret rekey`."""

from pathlib import Path

import click

from remit.cli.common import json_option, print_json, repo_option, report, write_files
from remit.errors import Invalid
from remit.git.trees import FolderFiles
from remit.secrets.identities import add_identity, key_file
from remit.setup.rotation import SOPS_CONFIG, recipient_to_retire, rekeyed, sops_config_in, with_recipient
from remit.text import plural


@click.command("rotate-key")
@click.option("--old", default="", metavar="RECIPIENT", help="The key to retire.  [default: the one on this machine]")
@click.option("--new", default="", metavar="RECIPIENT", help="Its successor.  [default: a new key in the key file]")
@repo_option
@json_option
def rotate_key(old: str, new: str, repo: Path, as_json: bool) -> None:
    """Replace one age key in .sops.yaml, and encrypt every secret again. The old key stays in the key file."""
    files = FolderFiles(repo)
    before, made_in = sops_config_in(files), None
    old = recipient_to_retire(before, old)
    if not new:
        if key_file().resolve().is_relative_to(repo.resolve()):
            raise Invalid(f"the new key would lie inside the repository, in {key_file()}; set SOPS_AGE_KEY_FILE")
        rekeyed(files, before)  # No key is made unless every file opens.
        new, made_in = add_identity()
    after = with_recipient(before, old, new)
    secrets = rekeyed(files, after)
    write_files(repo, secrets | {SOPS_CONFIG: after})
    if as_json:
        print_json({"old": old, "new": new, "key_file": made_in and str(made_in), "files": list(secrets)})
        return
    click.echo(f"Replaced {old} with {new} in {SOPS_CONFIG}, and encrypted {plural(len(secrets), 'secret')} again.")
    if made_in:
        click.echo(f"The new key is in {made_in}. Back that file up.")
    click.echo("Give the new key to every controller that used the old one, and only then commit.")


@click.command()
@repo_option
@json_option
def rekey(repo: Path, as_json: bool) -> None:
    """Encrypt every secret again for the keys that .sops.yaml names now. Run it after adding or removing one."""
    files = FolderFiles(repo)
    secrets = rekeyed(files, sops_config_in(files))
    write_files(repo, secrets)
    report({"files": list(secrets)}, as_json, f"Encrypted {plural(len(secrets), 'secret')} again. Commit the change.")
