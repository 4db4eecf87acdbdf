"""Writing down a decision on an entry, under the name of whoever made it, and telling the agent."""

from sqlalchemy import select, update

from remit.autopilot import entries, notices
from remit.autopilot.entries import OVERTURN, WATCHER_KEEP, Entry
from remit.events import wakeups
from remit.store.schema import decisions, runs
from remit.store.transaction import DECISION, Transaction


def write_answer(tx: Transaction, entry: Entry, decider: str, option: str, note: str = "") -> Entry:
    """The caller has checked that `decider` may run the option. Returns the entry as it now stands."""
    by_watcher = option == WATCHER_KEEP
    length = select(runs.c.length).where(runs.c.id == entry.run_id)
    changes = {
        "option": option,
        "decided_by": decider,
        "note": note,
        "overturned_after": tx.db.scalar(length) if option == OVERTURN else 0,
        # A watcher's keep changes nothing that a person who is looking at the entry needs to see.
        "version": entry.version + (not by_watcher),
    }
    tx.execute(update(decisions).where(decisions.c.id == entry.id).values(changes))
    about = {"decision": entry.id, "run": entry.run, "item": entry.item, "by": "watcher" if by_watcher else "person"}
    about |= {"subject": entries.headline(entry), "answer": entry.content["answer"], "reason": note}
    if entry.option:
        about["replaces"] = {"option": entry.option, "decided_by": entry.decided_by}
    tx.record(DECISION, decider, option, "overturned" if option == OVERTURN else "kept", agent=entry.agent, **about)

    [decided] = entries.load(tx.db, decisions.c.id == entry.id)
    notices.update_points(tx, entry.agent, [decided])
    notices.update_note(tx, entry.run_id, news=by_watcher)
    if OVERTURN in (option, entry.option) or (entry.waiting and not entry.option):
        wakeups.withdraw(tx, entry.agent, _wakeup_key(entry))
        _wake(tx, decided)
    return decided


def _wakeup_key(entry: Entry) -> str:
    return f"decision:{entry.id}:{entry.version}"


def _wake(tx: Transaction, entry: Entry) -> None:
    unanswered = entry.kind == "question" and not entry.content["answer"]
    if entry.option == OVERTURN:
        verb, step = "overturned", "Do as the note says, log the new answer, then log a new phase."
    elif unanswered:
        verb, step = "kept", "Take the recommended option, or choose yourself if there is none, and log your answer."
    else:
        verb, step = "kept", "Carry on."
    payload = entries.describe(entry, ()) | {"next": step}
    deed = "answered your question" if unanswered else f"{verb} your decision"
    title = f"{entry.decided_by} {deed} on {entry.item}"
    wakeups.enqueue(tx, entry.agent, _wakeup_key(entry), f"remit.{verb}", title, payload)
