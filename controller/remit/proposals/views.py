"""A proposal as its reviewer sees it. Everything here blocks: call it from a thread."""

import time
from typing import Any

from remit.errors import Forbidden
from remit.git.commits import Files
from remit.policy.people import Operator
from remit.policy.rules import Policy
from remit.policy.testing import run_tests
from remit.proposals.authority import needs_admin, require_authority
from remit.proposals.changes import Changes, agents_in
from remit.proposals.diffs import line_diff
from remit.proposals.ledger import LIVE, UNDECIDED, Proposal
from remit.reconciler.deployment import Deployment
from remit.store.store import Store
from remit.text import plural

REPLAY_DAYS = 7
_TESTS_SHOWN = 20


def preview(changes: Changes, running: Deployment, files: Files) -> tuple[dict[str, Any], object]:
    plan = _plan(running, changes.valid(running.commit, files), files)
    shown = {"diff": line_diff(changes.at(running.commit, files), files), "plan": plan}
    return shown, changes.access(running.commit, files)


def _plan(running: Deployment, proposed: Policy, files: Files) -> dict[str, Any]:
    """With a note for each policy test that fails on the safe side: the controller lets those pass, and CI does not."""
    from remit.policy.plan import make_plan

    notes = [str(problem) for problem in run_tests(proposed)]
    if notes:
        failing = plural(len(notes), "policy test")
        summary = f"{failing} would fail. The change would run, but `remit validate` fails until `tests/` is updated."
        notes = [summary, *notes[:_TESTS_SHOWN]]
    return make_plan(running.policy, proposed, agents_in(files)).as_json() | {"notes": notes}


def staleness(changes: Changes, proposal: Proposal, running: str, head: str) -> dict[str, Any]:
    """Whether it is stale, what accepting it would undo or pull in, and the commit to pass as `against`."""
    from remit.policy.plan import make_plan

    files = changes.files_of(proposal)
    drifts = {commit: changes.drift(proposal, commit) for commit in (running, head)}
    reasons = list(dict.fromkeys(reason for drift in drifts.values() for reason in drift.reasons))
    # A head that is not active may have changes of its own, which the reviewer must have seen as well.
    alike = changes.at(head, files) == changes.at(running, files) and drifts[head] == drifts[running]
    against = running if alike else head
    drift, undoes, pulls_in = drifts[against], "", None
    if drift.paths:
        undoes = line_diff(changes.at(proposal.compared_with, files), changes.at(against, dict.fromkeys(drift.paths)))
    if drift.agents:
        then, now = (changes.load(commit, files)[0] for commit in (proposal.compared_with, against))
        pulls_in = then and now and make_plan(then, now, list(drift.agents)).as_json()
    details = {"against": against, "undoes": undoes, "pulls_in": pulls_in}
    return {"stale": bool(reasons), "stale_reasons": reasons} | details


def describe(changes: Changes, proposal: Proposal, running: Deployment, head: str) -> dict[str, Any]:
    """All that does not depend on who is looking. A decided proposal is shown against its base."""
    files = changes.files_of(proposal)
    view = proposal.summary() | {
        "rationale": proposal.rationale,
        "running": running.commit,
        "plan": None,
        "moved": False,
    }
    if proposal.status not in LIVE:
        gone = changes.drift(proposal, proposal.compared_with).rewritten
        diff = line_diff(changes.at(running.commit if gone else proposal.base, files), files)
        return view | {"stale": False, "stale_reasons": [], "problems": [], "diff": diff}
    proposed, problems = changes.load(running.commit, files)
    view |= staleness(changes, proposal, running.commit, head)
    view["diff"] = line_diff(changes.at(running.commit, files), files)
    view["problems"] = [str(problem) for problem in problems if not problem.warning]
    if proposed:
        view["plan"] = _plan(running, proposed, files)
        view["needs_admin"] = needs_admin(running.policy, proposed, files) or None
    return view


def within_sight(view: dict[str, Any], viewer: Operator) -> dict[str, Any]:
    """A change to a plugin bears on every agent. A member learns only how many of them are other people's."""
    if viewer.sees_all:
        return view
    narrowed = dict(view)
    for name in ("plan", "pulls_in"):
        plan = view.get(name)
        if plan and (others := [each for each in plan["agents"] if not viewer.may_see(agent=each["agent"])]):
            note = f"It also changes the access of {plural(len(others), 'agent')} that you do not own."
            theirs = [each for each in plan["agents"] if viewer.may_see(agent=each["agent"])]
            narrowed[name] = plan | {"agents": theirs, "notes": [*plan.get("notes", ()), note]}
    return narrowed


def for_viewer(
    changes: Changes, store: Store, proposal: Proposal, running: Deployment, viewer: Operator, with_replay: bool
) -> dict[str, Any]:
    """What they may do with it, and a replay of the recorded calls that they may see."""
    from remit.proposals.replay import replay

    files = changes.files_of(proposal)
    undecided = proposal.status in UNDECIDED
    may_reject = undecided and viewer.may_decide(agent=proposal.agent, system=proposal.system)
    view = {"may_reject": may_reject, "may_accept": False, "replay": None}
    proposed = changes.load(running.commit, files)[0] if undecided else None
    if proposed is None:
        return view
    agents, since = agents_in(files), time.time() - REPLAY_DAYS * 86400
    if not viewer.sees_all:
        agents = [name for name in viewer.agents if agents is None or name in agents]
    replayed = None
    if with_replay and agents != []:
        replayed = store.read_now(lambda db: replay(db, running.policy, proposed, since, agents))
    try:
        require_authority(viewer, running.policy, proposed, files)
    except Forbidden:
        return view | {"replay": replayed}
    return view | {"replay": replayed, "may_accept": may_reject}
