"""`remit record`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from remit.cli.common import connect, json_option, print_fields, print_json, print_table
from remit.text import format_duration, plural, to_the_second


@click.command()
@click.argument("agent")
@click.option("--days", type=click.FloatRange(0, min_open=True), default=30.0, help="The period.  [default: 30]")
@json_option
def record(agent: str, days: float, as_json: bool) -> None:
    """Show what an agent did, counted and split by config commit. Text in «» was written outside Remit."""
    from remit.client.connection import segment

    facts = connect().get(f"/v1/agents/{segment(agent)}/record", days=days)
    if as_json:
        print_json(facts)
        return
    woken = {word: facts["wakeups"][word] for word in ("done", "failed")}
    print_fields(
        {
            "agent": facts["agent"],
            "owner": facts["owner"],
            "period": f"{_moment(facts['since'])} to {_moment(facts['until'])} UTC",
            "calls": f"{facts['calls']:,} ({_counts(facts['outcomes'])})" if facts["calls"] else "none",
            "wake-ups": _counts(woken),
        }
    )
    _section(
        "By config commit (* changed this agent)",
        ("COMMIT", "ACTIVE FROM", "CALLS", "P50", "P95", "OUTCOMES"),
        [
            (row["commit"][:12] + "*" * row["changed"], _moment(row["activated"]), *_volume(row))
            for row in facts["commits"]
        ],
    )
    actions = facts["actions"]
    _section("By action", ("ACTION", "CALLS", "P50", "P95", "OUTCOMES"), [(a["action"], *_volume(a)) for a in actions])
    _section("Model usage", ("ACTION", "TOKENS"), [(a["action"], _counts(a["usage"])) for a in actions if "usage" in a])
    _counted("Denied", facts["denials"], "RULE", lambda row: " ".join(filter(None, (row["place"], row["rule"]))))
    _counted("Invalid", facts["invalid"], "PARAMETER", lambda row: row["parameter"])
    _counted("Failed", facts["failures"], "ANSWER", lambda row: row["target_status"] or row["status"])
    _counted("Sent again with the same values within a minute", facts["repeats"], "", lambda row: "")
    _section(
        "Approvals",
        ("ACTION", "GRANTED", "REJECTED", "EXPIRED", "MEAN WAIT", "REASONS"),
        [_approval(row) for row in facts["approvals"]],
    )
    _section(
        "Grants never used in this period",
        ("ACTION", "HELD SINCE", "THROUGH"),
        [
            (row["action"], _moment(row["held_since"]), plural(row["ok_calls_since"], "successful call"))
            for row in facts["unused_grants"]
        ],
    )


def _section(title: str, headings: Sequence[str], rows: list[Any]) -> None:
    if rows:
        click.secho(f"\n{title}", bold=True)
        print_table(headings, rows)


def _counted(title: str, rows: list[dict[str, Any]], heading: str, cause: Callable[[dict[str, Any]], object]) -> None:
    cells = [(r["action"], f"{r['count']:,}", f"{r['since_change']:,}", r["last_call"], cause(r)) for r in rows]
    _section(title, ("ACTION", "CALLS", "SINCE *", "LAST CALL", heading), cells)


def _volume(row: dict[str, Any]) -> tuple[object, ...]:
    took = [row["latency_ms"] and f"{row['latency_ms'][name]:,g} ms" for name in ("p50", "p95")]
    return f"{row['calls']:,}", *took, _counts(row["outcomes"])


def _approval(row: dict[str, Any]) -> tuple[object, ...]:
    waited = None if row["mean_wait_seconds"] is None else format_duration(row["mean_wait_seconds"])
    reasons = _counts({f"× {each['reason']}": each["count"] for each in row["reasons"]})
    return row["action"], row["granted"], row["rejected"], row["expired"], waited, reasons


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {word.replace('_tokens', '')}" for word, count in counts.items() if count)


def _moment(time: str | None) -> str:
    return to_the_second(time) if time else "earlier"
