"""`remit work` and `remit wakeup`."""

import sys

import click

from remit.cli.common import Seconds, connect, json_option, print_json, print_table, report
from remit.text import plural, visible


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--once", is_flag=True, help="Handle one wake-up, if one is waiting, and exit.")
@click.option("--wait", type=Seconds(), help="With --once: how long to wait for one.")
@click.option("--timeout", type=Seconds(), default="30m", show_default=True, help="The time limit of each run.")
@click.option(
    "--lease", type=Seconds(), default="2m", show_default=True, help="How long a wake-up stays with a worker that died."
)
@click.option("--env", "passed", multiple=True, metavar="NAME", help="Pass this variable on. May be repeated.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def work(
    once: bool, wait: float | None, timeout: float, lease: float, passed: tuple[str, ...], command: tuple[str, ...]
) -> None:
    """Run COMMAND for each wake-up of the agent whose token is in REMIT_TOKEN; with none, the built-in model loop.

    COMMAND gets the prompt and the event on stdin, and a short-lived REMIT_TOKEN. In its arguments, {mcp_config},
    {prompt_file}, {task_file}, {event_file} and {summary_file} become paths. Exit status 0 means done.

    \b
        remit work --env ANTHROPIC_API_KEY -- claude -p --mcp-config {mcp_config}
    """
    from remit.worker.worker import Worker

    if wait and not once:
        raise click.UsageError("--wait goes with --once; without it, the worker waits for ever")
    worker = Worker(connect(), command, passed, time_limit=timeout, lease=lease, say=_say)
    ending = worker.run(once=once, wait=wait or 0)
    if once and ending is None:
        _say("No wake-up is due.")
    sys.exit(0 if ending is None or ending.status == "done" else 1)


def _say(line: str) -> None:
    click.echo(visible(line), err=True)


@click.command("list")
@click.option("--agent", help="Only this agent's.")
@click.option("--all", "ended", is_flag=True, help="Also those that have ended.")
@click.option("--limit", type=click.IntRange(1, 2000), default=100, show_default=True, help="The newest so many.")
@json_option
def list_wakeups(agent: str | None, ended: bool, limit: int, as_json: bool) -> None:
    """List the wake-ups that wait, run or have failed."""
    found = connect().get("/v1/wakeups", agent=agent, ended=ended, limit=limit)
    columns = ("id", "created", "agent", "status", "attempts", "event", "title")
    if as_json:
        print_json(found)
    elif found:
        print_table([name.upper() for name in columns], ([row[name] for name in columns] for row in found))
    else:
        click.echo("There are no wake-ups." if ended else "No wake-up waits, runs or has failed.")


@click.command()
@click.argument("wakeup", metavar="[ID]", required=False)
@click.option("--agent", help="In place of ID: all of this agent's that have failed.")
@json_option
def retry(wakeup: str | None, agent: str | None, as_json: bool) -> None:
    """Hand out a wake-up again that had failed too often."""
    if bool(wakeup) == bool(agent):
        raise click.UsageError("give either an ID or --agent")
    answer = connect().post("/v1/wakeups/retry", wakeup=wakeup, agent=agent)
    report(answer, as_json, f"Queued {plural(len(answer['retried']), 'wake-up')} again.")
