"""`remit plan`."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from remit.cli.common import connect, json_option, print_json, repo_option
from remit.cli.progress import progress_bar
from remit.errors import Invalid
from remit.git.revisions import Checkout, differing
from remit.policy import plan_text
from remit.policy.plan import make_plan
from remit.reconciler.loading import require_policy

_NOTHING = {"remit.yaml": b"version: 1\noperators: {nobody: admin}"}


@click.command()
@click.argument("base")
@click.argument("head", required=False)
@click.option("--replay", is_flag=True, help="Ask the controller which recorded calls would go differently.")
@click.option("--since", default="30d", show_default=True, metavar="T", help="How far back the replay goes.")
@click.option(
    "--format", "style", type=click.Choice(["text", "markdown"]), default="text", help="Markdown suits a pull request."
)
@repo_option
@json_option
def plan(base: str, head: str | None, replay: bool, since: str, style: str, repo: Path, as_json: bool) -> None:
    """Show who gains or loses what if HEAD, by default the working tree, is merged into BASE."""
    checkout = Checkout(repo)
    before, after, overlap = checkout.merge_preview(base, head)
    notes = [f"{base} changed {path} too; it is shown as this branch has it" for path in overlap]
    try:
        old = require_policy(before)
    except Invalid:
        # The change that mends a broken base still needs its review.
        old, before = require_policy(_NOTHING), _NOTHING
        notes.append(f"the config at {base} is not valid, so everything counts as new")
    planned = make_plan(old, require_policy(after)).as_json() | {"notes": notes}
    if replay:
        with progress_bar("Replaying"):
            planned["replay"] = _replay(checkout, before, after, since)
    if as_json:
        print_json(planned)
    elif style == "markdown":
        click.echo(plan_text.as_markdown(planned))
    else:
        click.echo("\n".join(map(coloured_line, plan_text.as_text(planned).split("\n"))))


def coloured_line(line: str) -> str:
    if line.endswith(plan_text.WIDENS):
        return click.style(line, fg="red", bold=True)
    return click.style(line, fg="green") if line.startswith(("+", "-", "~")) else line


def _replay(checkout: Checkout, before: Mapping[str, bytes], after: Mapping[str, bytes], since: str) -> Any:
    connection = connect()
    active = checkout.files_if_known(connection.get("/v1/status")["active"]) or before
    paths = differing(before, after) | differing(before, active)

    def encoded(files: Mapping[str, bytes]) -> dict[str, str | None]:
        return {path: base64.b64encode(files[path]).decode() if path in files else None for path in paths}

    return connection.post("/v1/replay", base=encoded(before), head=encoded(after), since=since)
