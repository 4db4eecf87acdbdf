"""`remit autopilot`: classify a question file, answer decisions, and check or close a run."""

import shlex
import sys
from dataclasses import asdict
from typing import Any, BinaryIO

import click

from remit.cli import common, deciding
from remit.cli.common import connect, json_option, print_json, report, yes_option
from remit.client.connection import segment
from remit.errors import Invalid
from remit.text import plural, visible

_agent_option = click.option("--agent", help="Whose run, where two agents use the same name.")


@click.command()
@click.argument("file", type=click.File("rb"))
@json_option
def classify(file: BinaryIO, as_json: bool) -> None:
    """Say which answers in a Markdown question file are routine, and why. It needs no controller."""
    from remit.autopilot.questions import classify_markdown

    try:
        questions = classify_markdown(file.read().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Invalid(f"{file.name} is not UTF-8 text; save it as UTF-8") from None
    if as_json:
        print_json([{"question": fields.pop("text"), **fields} for fields in map(asdict, questions)])
    elif not questions:
        click.echo("No questions found. Each one ends with a line such as `[Answer]: A`.")
    else:
        for question in questions:
            verdict = click.style("routine", fg="green") if question.routine else click.style("person ", fg="yellow")
            click.echo(f"{verdict}  {visible(' '.join(question.text.split()))}")
            click.secho(f"         {visible(question.reason)}", dim=True)
        routine = sum(question.routine for question in questions)
        click.echo(
            f"\n{plural(len(questions), 'question')}: {routine} routine, {len(questions) - routine} for a person."
        )


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """Answer the decisions that wait for a person, one key each. Without a terminal, list them."""
    connection = connect()
    entries = connection.get("/v1/autopilot/pending")
    if as_json:
        print_json(entries)
        return
    yours = [entry for entry in entries if not entry["for_watcher"]]
    if yours:
        deciding.go_through(connection, yours)
    else:
        click.echo("No decision waits for you.")
    if left := len(entries) - len(yours):
        click.secho(f"Left for the watcher: {plural(left, 'routine decision')}.", dim=True)


@click.command()
@click.argument("run")
@_agent_option
@click.option("--entry", metavar="ID", help="Only this entry. The start of its id is enough.")
@click.option("--option", type=click.Choice(["keep", "overturn"]), help="Answer --entry without being asked.")
@click.option("--reason", help="What the agent is told.")
@click.option("--version", type=int, help="Refuse if --entry has changed since --json showed this version.")
@click.option("--all", "everything", is_flag=True, help="Include what a person has already answered.")
@json_option
def review(
    run: str,
    agent: str | None,
    entry: str | None,
    option: str | None,
    reason: str | None,
    version: int | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Answer what a watcher kept in RUN, and what is still pending. Your answer replaces the watcher's."""
    if (option and not entry) or (not option and (reason or version)):
        raise click.UsageError("to answer from a script, give both --entry and --option")
    connection = connect()
    path = "/v1/autopilot/entries" + (f"/{segment(entry)}" if entry else "")
    if option:
        done = connection.post(path, option=option, reason=reason, version=version, run=run, agent=agent)
        report(done, as_json, f"{deciding.outcome(done)} {visible(done['title'])}")
        return
    found = connection.get(path, run=run, agent=agent)
    entries = [found] if entry else [each for each in found if everything or deciding.is_open(each)]
    if as_json:
        print_json(entries)
        return
    if entries:
        deciding.go_through(connection, entries)
    else:
        click.echo("A person has answered every entry of this run. See them with --all.")
    click.echo()
    _print_gate(connection.get("/v1/autopilot/gate", run=run, agent=found["agent"] if entry else agent))


@click.command()
@click.argument("run")
@_agent_option
@json_option
def gate(run: str, agent: str | None, as_json: bool) -> None:
    """Say whether RUN is clear for an automatic merge. Exits 1, with what is missing, if it is not."""
    standing = connect().get("/v1/autopilot/gate", run=run, agent=agent)
    print_json(standing) if as_json else _print_gate(standing)
    sys.exit(0 if standing["clear"] else 1)


def _print_gate(standing: dict[str, Any]) -> None:
    run, agent = standing["run"], standing["agent"]
    state, colour = ("clear", "green") if standing["clear"] else ("not clear", "yellow")
    click.secho(f"The run {visible(run)} of {agent} is {state} for an automatic merge.", fg=colour, bold=True)
    for missing in standing["missing"]:
        click.echo(f"  - {missing['message']}")
    if any(missing["what"] in ("pending", "watcher-kept") for missing in standing["missing"]):
        click.secho(visible(f"Answer with `remit autopilot review {shlex.quote(run)} --agent {agent}`."), dim=True)
    if standing["status"] == "open" and (others := standing["other_runs"]):
        click.echo(visible(f"{agent} is not settled while it has other open runs: {', '.join(others)}."))
        click.secho(f"Close an abandoned one with `remit autopilot close RUN --agent {agent}`.", dim=True)


@click.command()
@click.option("--all", "closed", is_flag=True, help="Include runs that are over.")
@json_option
def runs(closed: bool, as_json: bool) -> None:
    """List the open runs, and what each lacks."""
    found = connect().get("/v1/autopilot/runs", closed=closed)
    if as_json:
        print_json(found)
    elif not found:
        click.echo("No run is logged." if closed else "No run is open.")
    else:
        rows = [
            (run["run"], run["agent"], run["entries"], run["missing"][0]["message"] if run["missing"] else "Clear.")
            for run in found
        ]
        common.print_table(("RUN", "AGENT", "ENTRIES", "GATE"), rows)


@click.command()
@click.argument("run")
@_agent_option
@click.option("--reason", help="Why, for the record.")
@yes_option
@json_option
def close(run: str, agent: str | None, reason: str | None, yes: bool, as_json: bool) -> None:
    """Close an abandoned RUN. It lets no call through, and its pending decisions leave the inbox."""
    connection = connect()
    standing = connection.get("/v1/autopilot/gate", run=run, agent=agent)
    whose = f"run {visible(run)} of {standing['agent']}"
    if standing["status"] == "open":
        unanswered = sum(len(each["entries"]) for each in standing["missing"] if each["what"] == "pending")
        common.confirm(f"Close the {whose}, with {plural(unanswered, 'decision')} unanswered?", yes)
    done = connection.post("/v1/autopilot/close", run=run, agent=standing["agent"], reason=reason)
    sentence = f"Closed the {whose}." if standing["status"] == "open" else f"The {whose} is already over."
    report(done, as_json, sentence)
