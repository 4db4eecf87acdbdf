"""A person's side of the log: what waits, a run in full, their answers, the gate, and closing a run."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from remit.autopilot import answers, entries, gate, watching
from remit.autopilot.entries import PENDING, PERSONS_OPTIONS, STATUS, Entry, Run
from remit.errors import Invalid, NotFound, RemitError
from remit.policy.people import Operator
from remit.store import ids
from remit.store.schema import decisions, points, run_holds, runs
from remit.store.transaction import DECISION, Transaction
from remit.text import did_you_mean, format_time, visible


def list_pending(db: Connection, viewer: Operator) -> list[dict[str, Any]]:
    """Every entry that nobody has answered. Those that hold an agent up come first."""
    pending = entries.load(db, PENDING, *([] if viewer.sees_all else [runs.c.agent.in_(viewer.agents)]))
    return sorted(_described(db, viewer, pending), key=lambda entry: not entry["blocking"])


def _described(db: Connection, viewer: Operator, found: Sequence[Entry]) -> list[dict[str, Any]]:
    agents = {entry.agent for entry in found}
    holders = agents.intersection(db.scalars(select(run_holds.c.agent)))
    held_up = {agent for agent in holders if entries.held_calls(db, agent)}
    watchers = set(watching.watchers_of(viewer.config))
    watched = {agent for agent in agents if watchers - {agent}}
    decides = {agent for agent in agents if viewer.may_decide(agent=agent)}
    views = []
    for entry in found:
        pending = not entry.option and entry.run_status == "open"
        blocking = pending and (entry.waiting or entry.agent in held_up)
        for_watcher = pending and entry.routine and entry.agent in watched and not blocking
        view = entries.describe(entry, PERSONS_OPTIONS if entry.agent in decides else ())
        views.append(view | {"blocking": blocking, "for_watcher": for_watcher})
    return views


def find_run(db: Connection, viewer: Operator, name: str, agent: str = "") -> Run:
    """The run that a name means to this viewer. Where two agents use the name, `agent` must say whose."""
    seen = select(runs).where(*([] if viewer.sees_all else [runs.c.agent.in_(viewer.agents)]))
    if agent:
        seen = seen.where(runs.c.agent == agent)
    found = db.execute(seen.where(runs.c.name == name).order_by(runs.c.agent)).all()
    if not found:
        recent = seen.with_only_columns(runs.c.name).order_by(runs.c.created_at.desc()).limit(200)
        hint = did_you_mean(name, db.scalars(recent)) or "; `remit autopilot runs` lists them"
        raise NotFound(f"there is no run {name[:200]!r}{f' of {agent[:64]}' if agent else ''}{hint}")
    if len(found) > 1:
        raise Invalid(f"{' and '.join(run.agent for run in found)} each have a run {name!r}; say whose with --agent")
    return found[0]


def list_runs(db: Connection, viewer: Operator, *, closed: bool = False) -> list[dict[str, Any]]:
    """The open runs, oldest first; with `closed`, the others too."""
    return [standing_of(db, run) for run in visible_runs(db, viewer, closed=closed)]


def visible_runs(db: Connection, viewer: Operator, *, closed: bool = False) -> list[Run]:
    found = db.execute(select(runs).where(*([] if closed else [runs.c.status == "open"])).order_by(runs.c.created_at))
    return [run for run in found.all() if viewer.may_see(agent=run.agent)]


def check_gate(db: Connection, viewer: Operator, name: str, agent: str = "") -> dict[str, Any]:
    """Whether the run is clear, what is missing, and which other runs keep its agent from being settled."""
    run = find_run(db, viewer, name, agent)
    others = [other.name for other in gate.open_runs(db, run.agent) if other.id != run.id]
    standing = standing_of(db, run)
    return standing | {"settled": standing["clear"] and not others, "other_runs": others}


def standing_of(db: Connection, run: Run) -> dict[str, Any]:
    missing = gate.missing_from(db, run)
    basics = {"run": run.name, "agent": run.agent, "status": run.status, "started": format_time(run.created_at)}
    return basics | {"entries": run.length, "clear": not missing, "missing": missing}


def list_entries(db: Connection, viewer: Operator, name: str, agent: str = "") -> list[dict[str, Any]]:
    """A run's whole log, in order."""
    return _described(db, viewer, entries.load(db, decisions.c.run_id == find_run(db, viewer, name, agent).id))


def show_entry(db: Connection, viewer: Operator, start: str, run: str = "", agent: str = "") -> dict[str, Any]:
    return _described(db, viewer, [_find_entry(db, viewer, start, run, agent)])[0]


def _find_entry(db: Connection, viewer: Operator, start: str, run: str, agent: str) -> Entry:
    """By the start of its id, or of its id in the inbox. `run` and `agent`, if given, must be the entry's."""
    wanted = [row.id for row in ids.starting_with(db, decisions, start)]
    wanted = wanted or [row.data["entry"] for row in ids.starting_with(db, points, start, points.c.kind == "decision")]
    found = [entry for entry in entries.load(db, decisions.c.id.in_(wanted)) if viewer.may_see(agent=entry.agent)]
    entry = ids.only(found, start, "entry", "remit autopilot pending")
    if run not in ("", entry.run) or agent not in ("", entry.agent):
        raise Invalid(f"entry {entry.id} belongs to the run {entry.run!r} of {entry.agent}; check the id and the run")
    return entry


def decide(
    tx: Transaction,
    operator: Operator,
    start: str,
    option: str,
    *,
    reason: str = "",
    version: int | None = None,
    run: str = "",
    agent: str = "",
) -> dict[str, Any]:
    """Keep or overturn an entry, in place of any earlier answer. `version`, if given, must be the one shown."""
    entry = _find_entry(tx.db, operator, start, run, agent)
    operator.require_decider("decide this", agent=entry.agent)
    if option not in PERSONS_OPTIONS:
        raise Invalid(f"{option[:64]!r} is not a person's option; use keep or overturn")
    if version not in (None, entry.version):
        by_person = entry.option in PERSONS_OPTIONS
        change = f"was {STATUS[entry.option]} by {entry.decided_by}" if by_person else "was changed by its agent"
        raise RemitError(f"entry {entry.id} {change} since you saw it; look at it again", changed=True)
    note = visible(reason.strip(), keep="\n")
    if (option, operator.name, note) != (entry.option, entry.decided_by, entry.note):
        entry = answers.write_answer(tx, entry, operator.name, option, note)
        watching.call_off_watchers(tx, operator.config)
        gate.wake_if_settled(tx, entry.agent)
    return _described(tx.db, operator, [entry])[0]


def close(tx: Transaction, operator: Operator, name: str, agent: str = "", reason: str = "") -> dict[str, Any]:
    """Close an abandoned run, so that it no longer keeps its agent from being settled."""
    run = find_run(tx.db, operator, name, agent)
    operator.require_decider("close this run", agent=run.agent)
    if run.status == "open":
        gate.close_run(tx, run, operator.name, DECISION, visible(reason.strip(), keep="\n"))
        watching.call_off_watchers(tx, operator.config)
        gate.wake_if_settled(tx, run.agent)
    return check_gate(tx.db, operator, name, run.agent)
