"""Writing an agent's entries into the log. Nothing that was logged is ever taken out."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, insert, select, update

from remit.autopilot import entries, notices, watching
from remit.autopilot.drafts import Draft
from remit.autopilot.entries import KEEP, PERSONS_OPTIONS, STATUS, Entry, Run, shortened
from remit.autopilot.files import in_their_file
from remit.config.snapshot import Config
from remit.errors import Invalid, TooLarge
from remit.limits import LIMITS
from remit.store.ids import new_id
from remit.store.schema import decisions, runs
from remit.store.transaction import EVENT, Transaction
from remit.text import visible

_UNDECIDED = {"option": "", "decided_by": "", "note": "", "overturned_after": 0}


def enter(tx: Transaction, config: Config, agent: str, name: str, drafts: Sequence[Draft]) -> list[dict[str, Any]]:
    """Add the new drafts and update the known ones, all or none. Returns where each stands."""
    run = _run_named(tx, agent, name)
    logged = entries.load(tx.db, decisions.c.run_id == run.id, decisions.c.item == drafts[0].item)
    drafts = in_their_file(drafts, (entry.key for entry in logged))
    known = {entry.key: entry for entry in logged if entry.kind != "phase" or _is_open_end(tx, entry, run)}
    _refuse_changed_recommendations(drafts, known)
    _refuse_too_many(tx, agent, sum(draft.key not in known for draft in drafts))

    watchers = watching.watchers_of(config, agent)
    kept_phases = select(func.max(decisions.c.position)).where(decisions.c.kind == "phase", decisions.c.option == KEEP)
    signed_through = tx.db.scalar(kept_phases.where(decisions.c.run_id == run.id)) or 0
    added: list[dict[str, Any]] = []
    touched = set()
    for draft in drafts:
        if (entry := known.get(draft.key)) is None:
            place = {"id": new_id(), "run_id": run.id, "position": run.length + len(added) + 1, "created_at": tx.now}
            matter = {"key": draft.key, "item": draft.item, "kind": draft.kind, "version": 1}
            added.append(place | matter | _values(draft, bool(watchers)))
        elif _revise(tx, entry, draft, bool(watchers), signed_off=entry.position < signed_through):
            touched.add(entry.id)
    if added:
        tx.execute(insert(decisions), added)
        touched |= {values["id"] for values in added}
    if touched:
        tx.execute(update(runs).where(runs.c.id == run.id).values(length=run.length + len(added), status="open"))
        # What a person's closing of the run put aside is pending again.
        which = decisions.c.id.in_(touched) if run.status == "open" else decisions.c.run_id == run.id
        notices.update_points(tx, agent, entries.load(tx.db, which))
        notices.update_note(tx, run.id)
        watching.call_watchers(tx, watchers)
        logged = entries.load(tx.db, decisions.c.run_id == run.id, decisions.c.item == drafts[0].item)
    current = {entry.key: entry for entry in logged}
    return [_standing(current[draft.key]) for draft in drafts]


def _run_named(tx: Transaction, agent: str, name: str) -> Run:
    if visible(name) != name or name != name.strip() or name.startswith("-"):
        raise Invalid("run must be one line of visible characters, with no '-' at its start or space at either end")
    named = select(runs).where(runs.c.agent == agent, runs.c.name == name)
    if run := tx.execute(named).first():
        return run
    tx.execute(insert(runs).values(id=new_id(), agent=agent, name=name, status="open", created_at=tx.now))
    return tx.execute(named).one()


def _is_open_end(tx: Transaction, phase: Entry, run: Run) -> bool:
    """Whether logging this phase again is a retry. After an answer or more work, the same words are a new phase."""
    if phase.position != run.length or phase.option or run.used_through == run.length:
        return False
    return not entries.load(tx.db, decisions.c.run_id == run.id, decisions.c.overturned_after == run.length, limit=1)


def _refuse_changed_recommendations(drafts: Sequence[Draft], known: dict[str, Entry]) -> None:
    changed = [
        f"{shortened(draft.text)!r} (entry {entry.id}) recommended {_named(entry.content['recommended'])} "
        f"and now recommends {_named(draft.recommended)}"
        for draft in drafts
        if (entry := known.get(draft.key)) and entry.content["recommended"] != draft.recommended
    ]
    if changed:
        raise Invalid(
            f"what a question recommended cannot change once it is logged: {'; '.join(changed[:10])}. Nothing was "
            "logged. Put the recommendation back and change only the answer; if it is another question, word it so"
        )


def _named(recommended: str | None) -> str:
    return repr(shortened(recommended, 200)) if recommended else "nothing"


def _refuse_too_many(tx: Transaction, agent: str, more: int) -> None:
    pending = entries.JOINED.with_only_columns(func.count()).where(entries.PENDING, runs.c.agent == agent)
    if more and (total := tx.execute(pending).scalar_one() + more) > LIMITS.pending_decisions:
        limit = LIMITS.describe("pending_decisions")
        raise TooLarge(f"this would leave {total:,} of your decisions unanswered, so nothing was logged; {limit}")


def _values(draft: Draft, watched: bool, *, with_person: bool = False, was_unsure: bool = False) -> dict[str, Any]:
    routine, reason = draft.routine, draft.reason
    if routine and with_person:
        routine, reason = False, "the agent changed it after a person had decided"
    elif routine and was_unsure:
        routine, reason = False, "the agent was unsure"
    return {
        "content": draft.content,
        "unsure": draft.unsure or was_unsure,
        "waiting": draft.waiting,
        "routine": routine,
        "reason": reason,
        "for_watcher": routine and watched,
        "with_person": with_person,
    }


def _revise(tx: Transaction, entry: Entry, draft: Draft, watched: bool, *, signed_off: bool) -> bool:
    """Bring a known entry up to date, and say whether anything changed. `signed_off`: a later phase was kept."""
    this = update(decisions).where(decisions.c.id == entry.id)
    # A later note in a file can cast doubt on an answer whose own words stay the same.
    newly_doubtful = (entry.routine and not draft.routine) or (draft.unsure and not entry.unsure)
    if entry.content != draft.content or newly_doubtful:
        with_person = signed_off or entry.with_person or entry.option in PERSONS_OPTIONS
        values = _values(draft, watched, with_person=with_person, was_unsure=entry.unsure)
        tx.execute(this.values(values | _UNDECIDED | {"version": entry.version + 1}))
        about = {"decision": entry.id, "run": entry.run, "item": entry.item, "was": STATUS[entry.option]}
        answers = {"earlier": entry.content["answer"], "answer": draft.answer}
        tx.record(EVENT, entry.agent, "revise", "pending", agent=entry.agent, **about, **answers)
        return True
    if draft.waiting != entry.waiting and not entry.option:
        tx.execute(this.values(waiting=draft.waiting))
        return True
    return False


def _standing(entry: Entry) -> dict[str, Any]:
    decided = {"status": STATUS[entry.option], "decided_by": entry.decided_by or None, "note": entry.note or None}
    return {"entry": entry.id, "routine": entry.routine, "reason": entry.reason, **decided}
