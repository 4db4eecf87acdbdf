"""`remit init`."""

from pathlib import Path

import click

from remit.cli.common import json_option, print_json
from remit.setup.scaffold import make_repository


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), default=".")
@json_option
def init(directory: Path, as_json: bool) -> None:
    """Make a git repository from the example. Its age key is kept outside it, where sops looks."""
    recipient, key_file = make_repository(directory)
    if as_json:
        print_json({"repo": str(directory.resolve()), "recipient": recipient, "key_file": str(key_file)})
        return
    click.echo(f"""Made a config repository in {directory.resolve()}.
Secrets are encrypted for the age key in {key_file}. Back it up: the controller needs it.

Next, in that folder:
  1. Put your own operators in remit.yaml and CODEOWNERS, then check with `remit validate`.
  2. git add -A && git commit -m "Start the config"
  3. remit serve --repo . --state ~/.local/state/remit
  4. remit token create --operator ada --state ~/.local/state/remit | remit login
  5. remit connect SYSTEM""")
