"""The log in the inbox: a point for each decision that waits for a person, and one note for each run."""

from collections.abc import Iterable

from sqlalchemy import func, select

from remit.autopilot import entries
from remit.autopilot.entries import WATCHER_KEEP, Entry
from remit.inbox.points import Point, raise_point, resolve
from remit.store.schema import decisions, points, runs
from remit.store.transaction import Transaction
from remit.text import plural

_NOTE_LINES = 50


def update_points(tx: Transaction, agent: str, changed: Iterable[Entry]) -> None:
    held_up = bool(entries.held_calls(tx.db, agent))
    for entry in changed:
        blocking = entry.waiting or held_up
        if entry.option or entry.run_status != "open" or (entry.for_watcher and not blocking):
            resolve(tx, f"decision:{entry.id}")
        else:
            raise_point(tx, _point(entry, blocking))


def _point(entry: Entry, blocking: bool) -> Point:
    content = entry.content
    lines = [content["text"], *(f"  {choice}" for choice in content["choices"]), ""]
    if entry.kind == "question" or content["recommended"]:
        lines.append(f"Recommended: {content['recommended'] or 'nothing'}")
    if entry.kind == "question" or content["answer"]:
        lines.append(f"{entry.agent} chose: {entries.choice_of(entry) or 'nothing yet'}")
    lines.append(f"{'Routine' if entry.routine else 'Yours to decide'}: {entry.reason}.")
    lines.append(f"Answer with `{entries.review_command(entry.agent, entry.run)} --entry {entry.id}`.")
    return Point(
        f"decision:{entry.id}",
        "decision",
        entries.headline(entry),
        "\n".join(lines),
        agent=entry.agent,
        author=entry.agent,
        blocking=blocking,
        data={"entry": entry.id, "run": entry.run, "item": entry.item},
    )


def keep_notice(entry: Entry) -> str:
    review = entries.review_command(entry.agent, entry.run)
    what = entries.shortened(entries.choice_of(entry) or entry.content["text"])
    return f'{entry.decided_by} kept "{what}" on {entry.item}; overturn it with `{review}`'


def update_note(tx: Transaction, run_id: str, *, news: bool = False) -> None:
    """Gather a run's routine entries into its note. With `news`, a note that was dismissed comes back."""
    key = f"run:{run_id}"
    in_note = (decisions.c.run_id == run_id) & (
        (decisions.c.option == WATCHER_KEEP) | (entries.PENDING & decisions.c.for_watcher)
    )
    listed = entries.JOINED.where(in_note, runs.c.status != "closed")
    newest = listed.order_by(decisions.c.option.desc(), decisions.c.position.desc()).limit(_NOTE_LINES)
    shown = sorted(tx.execute(newest), key=lambda entry: entry.position)
    dismissed = select(points.c.id).where(points.c.key == key, points.c.status == "dismissed")
    if not shown or (news and tx.db.scalar(dismissed)):
        resolve(tx, key)
    if not shown:
        return
    tally = listed.with_only_columns(decisions.c.option, decisions.c.kind, func.count().label("size"))
    counts = tx.execute(tally.group_by(decisions.c.option, decisions.c.kind)).all()
    kept = sum(group.size for group in counts if group.option)
    waiting = sum(group.size for group in counts if not group.option)
    questions = sum(group.size for group in counts if group.option and group.kind == "question")

    agent, run = shown[0].agent, shown[0].run
    keeps = [entry for entry in shown if entry.option]
    lines = [keep_notice(entry) for entry in keeps]
    if kept > len(keeps):
        lines.insert(0, f"{plural(kept - len(keeps), 'earlier keep')}, then:")
    if waiting:
        lines.append(f"No watcher has looked at {plural(waiting, 'routine decision')} yet.")
    if questions:
        lines.append(f"An automatic merge needs a person's answer to {plural(questions, 'question')} of these.")
    items = list(dict.fromkeys(entry.item for entry in keeps or shown))
    about = items[0] + (" and more" if len(items) > 1 else "")
    watchers = ", ".join(sorted({entry.decided_by for entry in keeps}))
    state = f"{watchers} kept" if kept else "No watcher has looked at"
    review = entries.review_command(agent, run)
    title = f"{state} {plural(kept or waiting, 'routine decision')} on {about}; see `{review}`"
    author = keeps[-1].decided_by if keeps else "remit"
    raise_point(tx, Point(key, "note", title, "\n".join(lines), agent=agent, author=author, data={"run": run}))
