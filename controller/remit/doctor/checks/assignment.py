"""The agent's job and its access do not fit. Only its owner can say which should change, so nothing is proposed."""

from collections.abc import Iterator
from functools import partial

from remit.config.fields import OWN_SYSTEM
from remit.doctor.checks.diagnosis import ENOUGH, Case, Diagnosis, Json, last_seen
from remit.text import format_duration, plural

_ALWAYS_GRANTED = 10
_MOST_WALLS = 3
_REPEATED_WRITES, _REPEATED_READS = 10, 100
_REPEATS_A_MINUTE = 60
_LIMITED_CALLS, _LIMITED_SHARE = 10, 0.1
_REFUSED_BY_TARGET = (400, 403, 404, 405, 409, 410, 415, 422)


def diagnose(case: Case) -> Iterator[Diagnosis]:
    for check in (_walls, _approvals, _circles, _refused_by_target, _limits, _wakeups):
        yield from check(case)


def _finding(
    case: Case, check: str, title: str, evidence: str, advice: str, symptom: tuple[str, ...] = ()
) -> Diagnosis:
    explains = frozenset([symptom] if symptom else [])
    return Diagnosis(check, "assignment", case.agent, f"{case.agent}{title}", evidence, advice, None, explains)


def _walls(case: Case) -> Iterator[Diagnosis]:
    walls = [row for row in case.record["denials"] if row["since_change"] >= ENOUGH]
    for row in walls[:_MOST_WALLS]:
        action, rule = row["action"], " ".join(filter(None, (row["place"], row["rule"])))
        # A commit elsewhere, such as to a guard rail, may have taken the wall away.
        if row["rule"] == "no grant":
            stands = all(rule["when"] for effect in ("allow", "ask") for rule in case.rules_on(action, effect))
        else:
            stands = any(rule["rule"] == row["rule"] for rule in case.file["rules"])
        if not stands:
            continue
        yield _finding(
            case,
            "wall",
            f" keeps being denied {action}",
            f"It was denied {plural(row['since_change'], 'time')} under the present config ({rule}). {last_seen(row)}",
            "No action has this name. Say in its instructions which one to use."
            if action.startswith("«")
            else "Either its assignment asks for something that it must not do, or it needs more access. You decide.",
        )


def _approvals(case: Case) -> Iterator[Diagnosis]:
    for row in case.record["approvals"]:
        action = row["action"]
        if not case.rules_on(action, "ask"):
            continue
        if row["granted"] >= _ALWAYS_GRANTED and not row["rejected"]:
            yield _finding(
                case,
                "always-granted",
                f" asks for {action}, and people always grant it",
                f"People granted {plural(row['granted'], 'call')} and rejected none, "
                f"after a mean wait of {format_duration(row['mean_wait_seconds'])}.",
                "If the question protects nothing, narrow the `ask` rule. That widens access, so you decide.",
            )
        if row["expired"] >= max(ENOUGH, row["granted"] + row["rejected"]):
            yield _finding(
                case,
                "approvals-expire",
                f" asks for {action}, and its approvals expire",
                f"{plural(row['expired'], 'approval')} expired; {row['granted'] + row['rejected']:,} were decided.",
                "Either nobody sees the questions (set `notify`), or the agent does not come back for the answer.",
            )


def _circles(case: Case) -> Iterator[Diagnosis]:
    for row in case.record["repeats"]:
        action, again = row["action"], row["since_change"]
        facts, calls = case.actions.get(action), case.calls_since_change(action)
        if not facts or (facts["read_only"] and action.startswith(f"{OWN_SYSTEM}.")):
            continue
        # Polling repeats a read by design, and retrying repeats a failure. Neither is going in circles.
        if facts["read_only"]:
            stuck = again >= _REPEATED_READS and row["count"] >= _REPEATS_A_MINUTE * row["bursts"]
        else:
            stuck = again - (calls - facts["since_change"].get("ok", 0)) >= max(_REPEATED_WRITES, calls / 4)
        if stuck:
            yield _finding(
                case,
                "circles",
                f" sends the same {action} again and again",
                f"{again:,} of {plural(calls, 'call')} had the same values as another in that minute. {last_seen(row)}",
                "It may not know when its work is done. Look at its assignment, and at what the repeats did.",
            )


def _refused_by_target(case: Case) -> Iterator[Diagnosis]:
    for row in case.record["failures"]:
        action, calls = row["action"], case.calls_since_change(row["action"])
        # A lookup that finds nothing is an answer, so it takes nearly every call.
        if row["target_status"] in _REFUSED_BY_TARGET and row["since_change"] >= max(2 * ENOUGH, 0.9 * calls):
            yield _finding(
                case,
                "refused-by-target",
                f"'s calls of {action} are refused by the target",
                f"{row['since_change']:,} of {plural(calls, 'call')} were answered {row['target_status']}. "
                + last_seen(row),
                "The action does work, so the values are the likely cause. Look at what it is asked to work on.",
                ("failed", action),
            )


def times_limited(case: Case, status: str) -> int:
    """How often it met this limit under its present config, or 0 if that is too seldom to matter."""
    met: int = sum(row["since_change"].get(status, 0) for row in case.record["actions"])
    enough = max(_LIMITED_CALLS, _LIMITED_SHARE * case.calls_since_change()) if status == "limited" else ENOUGH
    return met if met >= enough else 0


def _limits(case: Case) -> Iterator[Diagnosis]:
    finding = partial(_finding, case, "limit")
    calls = plural(case.calls_since_change(), "call")
    if met := times_limited(case, "limited"):
        advice = "Either it has more work than its `limits` allow for, or it does not wait when it is told to."
        yield finding(" keeps running into its limit", f"{met:,} of {calls} were limited.", advice, ("limited",))
    if met := times_limited(case, "too_large"):
        advice = "Have it send less at a time."
        yield finding(" keeps sending too much", f"{met:,} of {calls} were too large.", advice, ("too_large",))


def _wakeups(case: Case) -> Iterator[Diagnosis]:
    ended: Json = case.record["wakeups"]["since_change"]
    if ended["failed"] >= max(ENOUGH, ended["done"]):
        yield _finding(
            case,
            "wakeups-fail",
            " fails most of its wake-ups",
            f"{plural(ended['failed'], 'run')} failed and {ended['done']:,} ended well under the present config.",
            f"It may be woken for work that it cannot do. `remit log --agent {case.agent}` has each reason.",
        )
