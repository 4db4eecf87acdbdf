"""Putting autopilot decisions to a person, one key each."""

from typing import Any

import click

from remit.cli.common import interactive, print_quoted
from remit.client.connection import Connection, Refused
from remit.text import visible

_NUMBER_KEYS = "123456789"


def is_open(entry: dict[str, Any]) -> bool:
    """Whether no person has answered it."""
    return entry["status"] in ("pending", "watcher-kept")


def outcome(entry: dict[str, Any]) -> str:
    if _is_unanswered(entry):
        return f"Answered; {entry['agent']} is told." if entry["status"] == "overturned" else "Left to the agent."
    return "Kept." if entry["status"] == "kept" else f"Overturned; {entry['agent']} is told."


def _is_unanswered(entry: dict[str, Any]) -> bool:
    return entry["kind"] == "question" and not entry["answer"]


def go_through(connection: Connection, entries: list[dict[str, Any]]) -> None:
    """Show each entry and, on a terminal, ask about it. Each answer is saved as it is given."""
    asking = interactive()
    for number, entry in enumerate(entries, 1):
        place = f"[{number}/{len(entries)}]"
        _print_entry(entry, place)
        if asking and entry["options"] and not _ask(connection, entry, place):
            return
    if not asking and any(entry["options"] for entry in entries):
        click.secho("\nAnswer with `remit autopilot review RUN --entry ID --option keep|overturn`.", dim=True)


def _print_entry(entry: dict[str, Any], place: str) -> None:
    click.secho(f"\n{place} {visible(entry['item'])}", bold=True)
    standing = f"blocking: {entry['agent']} is waiting" if entry["blocking"] else "holds nothing up"
    if entry["decided_by"]:
        standing = f"{entry['status'].removeprefix('watcher-')} by {entry['decided_by']}"
        standing += ", a program" if entry["status"] == "watcher-kept" else ""
    origin = f"{entry['kind'].capitalize()} {entry['entry']} in the run {visible(entry['run'])} of {entry['agent']}"
    click.secho(f"{origin}; {standing}", dim=True)
    print_quoted(entry["text"])
    for number, choice in enumerate(entry["choices"], 1):
        click.echo(click.style(f"  {number:>2} ", fg="cyan") + visible(choice))
    if entry["kind"] == "question" or entry["recommended"]:
        _print_field("Recommended", entry["recommended"] or "nothing")
    if entry["kind"] == "question" or entry["choice"]:
        _print_field("Agent chose", entry["choice"] or "nothing yet")
    _print_field("Routine" if entry["routine"] else "Why you", entry["reason"])
    if entry["note"]:
        _print_field("Note", entry["note"])


def _print_field(label: str, value: str) -> None:
    click.echo(click.style(label.ljust(13), dim=True) + visible(value))


def _ask(connection: Connection, entry: dict[str, Any], place: str) -> bool:
    """Returns whether to go on to the next entry."""
    path = f"/v1/autopilot/entries/{entry['entry']}"
    while (key := _read_key(entry)) not in ("s", "q"):
        if key == "k":
            option, reason = "keep", ""
        elif key == "o":
            option = "overturn"
            reason = click.prompt("What should the agent do instead? (empty: go back)", "", show_default=False)
            if not reason.strip():
                continue
        else:
            picked = entry["choices"][int(key) - 1]
            same = picked == entry["choice"]
            option, reason = ("keep", "") if same else ("overturn", f"Choose: {picked}")
        try:
            done = connection.post(path, option=option, reason=reason, version=entry["version"])
        except Refused as refusal:
            if not refusal.more.get("changed"):
                raise
            click.secho(f"Not saved: {refusal}.", fg="red")
            entry = connection.get(path)
            _print_entry(entry, place)
        else:
            click.secho(outcome(done), fg="green" if option == "keep" else "yellow")
            break
    return key != "q"


def _read_key(entry: dict[str, Any]) -> str:
    numbers = _NUMBER_KEYS[: len(entry["choices"])]
    keys = ["k leave it to the agent", "o answer"] if _is_unanswered(entry) else ["k keep", "o overturn"]
    keys += [f"1-{len(numbers)} choose"] if len(numbers) > 1 else []
    click.secho(", ".join([*keys, "s skip", "q quit"]) + " > ", fg="cyan", nl=False)
    try:
        while (key := click.getchar().lower()) not in ("k", "o", "s", "q", *numbers):
            pass
    except EOFError:
        key = "q"
    click.echo(key)
    return key
