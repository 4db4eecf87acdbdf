"""The log's entries as they are stored, and as people and watchers see them."""

import shlex
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from remit.store.schema import approvals, decisions, run_holds, runs
from remit.text import clipped, format_time

Entry = Row[Any]
Run = Row[Any]

KEEP, OVERTURN = PERSONS_OPTIONS = "keep", "overturn"
WATCHER_KEEP = "watcher-keep"
STATUS = {"": "pending", KEEP: "kept", OVERTURN: "overturned", WATCHER_KEEP: "watcher-kept"}

UNANSWERED = decisions.c.option == ""
PENDING = UNANSWERED & (runs.c.status == "open")
JOINED = select(decisions, runs.c.agent, runs.c.name.label("run"), runs.c.status.label("run_status")).join(
    runs, runs.c.id == decisions.c.run_id
)


def load(db: Connection, *where: ColumnElement[bool], limit: int | None = None) -> Sequence[Entry]:
    """Oldest run first, and each run's entries in order."""
    order = (runs.c.created_at, runs.c.id, decisions.c.position)
    return db.execute(JOINED.where(*where).order_by(*order).limit(limit)).all()


def held_calls(db: Connection, agent: str) -> Sequence[Row[Any, Any, Any]]:
    """The agent's approvals that are parked only because it is not settled."""
    held = select(approvals.c.id, approvals.c.action, approvals.c.params).join(
        run_holds, run_holds.c.approval == approvals.c.id
    )
    return db.execute(held.where(run_holds.c.agent == agent, approvals.c.status == "pending")).all()


def review_command(agent: str, run: str) -> str:
    """The command that reviews a run, safe to paste into a shell."""
    return f"remit autopilot review {shlex.quote(run)} --agent {agent}"


def shortened(text: str, most: int = 80) -> str:
    return clipped(" ".join(text[: most * 4].split()), most)


def choice_of(entry: Entry) -> str:
    """The agent's answer, with the text of the option that a bare label stands for."""
    answer, chosen = str(entry.content["answer"]), entry.content["chosen"]
    if not chosen or chosen in answer:
        return answer
    return str(chosen) if chosen.casefold().startswith(answer.casefold()) else f"{answer} [{chosen}]"


def headline(entry: Entry) -> str:
    """One line that names the item and says what the agent chose."""
    text, choice = shortened(entry.content["text"]), shortened(choice_of(entry))
    if choice:
        return f"{entry.item}: {text} {entry.agent} chose: {choice}"
    outcome = {"question": "asks", "interpretation": "read a requirement", "phase": "ended a phase"}[entry.kind]
    return f"{entry.item}: {entry.agent} {outcome}: {text}"


def describe(entry: Entry, options: Sequence[str]) -> dict[str, Any]:
    """An entry in full. `options` are what the viewer may run; the question's own are `choices`."""
    return {
        "entry": entry.id,
        "version": entry.version,
        "agent": entry.agent,
        "run": entry.run,
        "item": entry.item,
        "kind": entry.kind,
        "title": headline(entry),
        **entry.content,
        "choice": choice_of(entry),
        "unsure": entry.unsure,
        "waiting": entry.waiting,
        "routine": entry.routine,
        "reason": entry.reason,
        "status": STATUS[entry.option],
        "decided_by": entry.decided_by or None,
        "note": entry.note or None,
        "logged": format_time(entry.created_at),
        "options": list(options),
    }
