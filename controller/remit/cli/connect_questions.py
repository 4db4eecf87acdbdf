"""Single questions of the wizard, each asked until its answer will do."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from remit.cli import common
from remit.errors import Invalid, RemitError
from remit.text import visible

T = TypeVar("T")


def until_accepted(questions: Callable[[], T]) -> T:
    """An answer that is not valid is asked for again. Any other refusal ends the run."""
    while True:
        try:
            return questions()
        except RemitError as error:
            if error.http_status not in (404, 422):
                raise
            click.secho(visible(str(error), keep="\n"), fg="red")


def ask(question: str, default: str | None = None) -> str:
    return str(click.prompt(visible(question), default=default, show_default=bool(default))).strip()


def ask_url(question: str, default: str | None = None) -> str:
    from remit.setup.edits import checked_url

    return until_accepted(lambda: checked_url(question, ask(question, default)))


def ask_mcp_place() -> dict[str, Any]:
    answer = ask("Its URL, or the command that starts it")
    if answer.startswith(("http://", "https://")):
        return {"url": answer}
    variables = ask("Environment variables that hold its secrets (names only; Enter for none)", "")
    return {"command": split_command(answer), "secret_env": variables.replace(",", " ").split()}


def ask_options(options: list[dict[str, Any]]) -> dict[str, str]:
    """Those that differ from the plugin's defaults."""
    chosen = {}
    for option in options:
        common.print_quoted(option["description"])
        question = option["name"] + (" (optional)" if option["default"] == "" else "")
        value = (ask_url if option["url"] else ask)(question, option["default"])
        if value != option["default"]:
            chosen[option["name"]] = value
    return chosen


def ask_certificate() -> str:
    return read_certificate(click.prompt("CA file", type=click.Path(exists=True, dir_okay=False, path_type=Path)))


def split_command(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise Invalid(f"the command cannot be split into words: {str(error).lower()}") from None


def read_certificate(file: Path) -> str:
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "-----BEGIN CERTIFICATE-----" not in text:
        raise Invalid(f"{file} is not a PEM certificate; convert it with `openssl x509 -inform der -in FILE`")
    return text
