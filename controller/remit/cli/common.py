"""Options and output that commands share. Outside text passes through `visible` before it is printed."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from remit.errors import Invalid
from remit.text import parse_duration, visible, visible_json

if TYPE_CHECKING:
    from remit.client.connection import Connection

PARKED = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
repo_option = click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The checkout of the config repository.  [default: .]",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")

_COLOURS = {
    **dict.fromkeys(("ok", "allow", "approved", "active", "ready", "done"), "green"),
    **dict.fromkeys(("ask", "parked", "pending", "approval", "running", "limited", "paused", "decision"), "yellow"),
    **dict.fromkeys(("deny", "denied", "rejected", "failed", "unknown", "invalid", "alert", "not ready"), "red"),
    **dict.fromkeys(("unavailable", "too_large", "revoked"), "red"),
    "proposal": "cyan",
}


class Seconds(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            seconds = value if isinstance(value, float) else parse_duration(value)
        except Invalid as error:
            self.fail(str(error), param, ctx)
        return seconds if seconds > 0 else self.fail("give a duration above zero", param, ctx)


def connect() -> "Connection":
    from remit.client.connection import Connection

    return Connection.from_environment()


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def report(done: Any, as_json: bool, sentence: str) -> None:
    """How a command ended, for a program or for a person."""
    if as_json:
        print_json(done)
    else:
        click.echo(sentence)


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def coloured(word: str, width: int = 0) -> str:
    """A status or kind in its colour, where it has one."""
    padded = visible(word).ljust(width)
    return click.style(padded, fg=_COLOURS[word]) if word in _COLOURS else padded


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Nothing is cut: the last column runs on."""
    cells = [["-" if cell is None else visible(str(cell)) for cell in row] for row in rows]
    widths = [*(max(map(len, column)) for column in list(zip(headings, *cells, strict=True))[:-1]), 0]
    lines = [click.style("  ".join(map(str.ljust, headings, widths)), dim=True)] if any(headings) else []
    click.echo("\n".join(lines + ["  ".join(map(coloured, row, widths)).rstrip() for row in cells]))


def print_fields(fields: dict[str, object], *, err: bool = False) -> None:
    """Labelled values, leaving out the empty ones."""
    width = max(map(len, fields)) + 2
    for label, value in fields.items():
        if value:
            click.echo(click.style(label.ljust(width), dim=True) + coloured(str(value)), err=err)


def print_quoted(text: str, *, err: bool = False) -> None:
    """Text from an agent or a target, set off so that none of it can pass for Remit's own words."""
    for line in visible(text, keep="\n").splitlines():
        click.echo(click.style("  │ ", dim=True) + line, err=err)


def print_value(value: Any, *, err: bool = False) -> None:
    click.echo(visible_json(value), err=err)


def print_diff(diff: str, *, err: bool = False) -> None:
    for line in visible(diff, keep="\n").splitlines():
        click.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]), err=err)


def confirm(question: str, yes: bool) -> None:
    """Go on only with `--yes`, or a yes on a terminal."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise click.UsageError("there is no terminal to ask on; pass --yes to go ahead")
    click.confirm(question, abort=True, err=True)


def read_secret(prompt: str) -> str:
    """From a hidden prompt, or from stdin less one trailing newline."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("the value on stdin is not UTF-8 text; save it as UTF-8") from None
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")


def write_files(repo: Path, files: dict[str, bytes]) -> None:
    """Write each whole or not at all, and leave the commit to the user."""
    for path, data in files.items():
        file = repo / path
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.new")
        draft.write_bytes(data)
        draft.replace(file)
